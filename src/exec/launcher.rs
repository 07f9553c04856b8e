//! Reads a process's rank from the variables that launchers set.

use crate::error::{Error, Result};
use crate::plan::Rank;
use crate::warning::warn;
use std::iter::repeat_n;
use std::path::Path;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The variables of one launcher. Where there are several names, the first one set counts.
struct Launcher {
    rank: &'static str,
    world: &'static [&'static str],
    local: &'static str,
    local_world: &'static [&'static str],
}

const TORCHRUN: Launcher = Launcher {
    rank: "RANK",
    world: &["WORLD_SIZE"],
    local: "LOCAL_RANK",
    // DeepSpeed sets the second.
    local_world: &["LOCAL_WORLD_SIZE", "LOCAL_SIZE"],
};
const OPEN_MPI: Launcher = Launcher {
    rank: "OMPI_COMM_WORLD_RANK",
    world: &["OMPI_COMM_WORLD_SIZE"],
    local: "OMPI_COMM_WORLD_LOCAL_RANK",
    local_world: &["OMPI_COMM_WORLD_LOCAL_SIZE"],
};
const MPICH: Launcher = Launcher {
    rank: "PMI_RANK",
    world: &["PMI_SIZE"],
    local: "MPI_LOCALRANKID",
    local_world: &["MPI_LOCALNRANKS"],
};
const SLURM: Launcher = Launcher {
    rank: "SLURM_PROCID",
    world: &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS"],
    local: "SLURM_LOCALID",
    local_world: &[],
};

/// What one launcher's variables say.
struct Claim {
    rank: usize,
    world: usize,
    local: Option<usize>,
    local_world: Option<usize>,
    /// The variables as they are set, for messages.
    text: String,
}

fn number(var: Lookup, names: &[&'static str]) -> Result<Option<(&'static str, usize)>> {
    let Some((name, text)) = names.iter().find_map(|&name| Some((name, var(name)?))) else {
        return Ok(None);
    };
    let invalid = |_| Error::config(format!("{name}={text} is not a whole number from 0 up"));
    Ok(Some((name, text.trim().parse().map_err(invalid)?)))
}

impl Launcher {
    /// `outer_world` is the size that a launcher further out has given the job.
    fn claim(&self, var: Lookup, outer_world: Option<usize>) -> Result<Option<Claim>> {
        let half = |set, unset| Err(Error::config(format!("{set} is set, but {unset} is not")));
        let (rank, (world_name, world)) =
            match (number(var, &[self.rank])?, number(var, self.world)?) {
                (Some((_, rank)), Some(world)) => (rank, world),
                (None, None | Some((_, 1))) => return Ok(None),
                // Job scripts export the size once for all tasks, and leave the rank to `srun`.
                (None, Some((_, world))) if Some(world) == outer_world => return Ok(None),
                (Some(_), None) => return half(self.rank, self.world[0]),
                (None, Some((name, _))) => return half(name, self.rank),
            };
        Ok(Some(Claim {
            rank,
            world,
            local: number(var, &[self.local])?.map(|(_, local)| local),
            local_world: number(var, self.local_world)?.map(|(_, count)| count),
            text: format!("{}={rank} {world_name}={world}", self.rank),
        }))
    }
}

fn slurm(var: Lookup) -> Result<Option<Claim>> {
    // A batch script and an interactive shell see the job's variables, yet are one process each.
    let launched = match number(var, &["SLURM_STEP_ID", "SLURM_STEPID"]) {
        Ok(Some((_, step))) => step < 0xffff_fff0,
        Ok(None) => var("ENVIRONMENT").as_deref() != Some("BATCH"),
        Err(_) => false,
    };
    if !launched || var(SLURM.rank).is_none() {
        return Ok(None);
    }
    let node = number(var, &["SLURM_NODEID"])?.map_or(0, |(_, node)| node);
    let layouts = ["SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE", "SLURM_NTASKS_PER_NODE"];
    let local_world = layouts.iter().find_map(|name| tasks_on_node(&var(name)?, node));
    let claim = SLURM.claim(var, None)?;
    Ok(claim.map(|claim| Claim { local_world: local_world.map(|n| n.min(claim.world)), ..claim }))
}

/// Whether this process was typed into the shell of `srun --pty bash`, which only task 0 gets.
///
/// The variable alone does not say so: `srun --pty train` runs every task, and a step that is
/// started from such a shell inherits it.
fn is_in_pty_shell(var: Lookup) -> bool {
    let is_shell = |task| match std::fs::read(format!("/proc/{task}/cmdline")) {
        Ok(command) => is_interactive_shell(&String::from_utf8_lossy(&command)),
        // A container may hide the task. Only one that was started with `--pty` has a terminal.
        Err(_) => std::fs::File::open("/dev/tty").is_ok(),
    };
    var("SLURM_PTY_PORT").is_some()
        && var(SLURM.rank).as_deref() == Some("0")
        && var("SLURM_TASK_PID").is_none_or(is_shell)
}

/// Each of the command's words ends in a zero byte.
fn is_interactive_shell(command: &str) -> bool {
    const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"];
    let mut words = command.split_terminator('\0');
    let program = words.next().and_then(|path| Path::new(path).file_name()?.to_str());
    // A login shell's name begins with a hyphen.
    program.is_some_and(|name| SHELLS.contains(&name.trim_start_matches('-')))
        && words.all(|word| word.starts_with('-'))
}

/// Reads Slurm's `4(x2),3`, which means 4, 4, 3.
fn tasks_on_node(layout: &str, node: usize) -> Option<usize> {
    let run = |part: &str| {
        let (tasks, nodes) = part.trim_end_matches(')').split_once("(x").unwrap_or((part, "1"));
        Some(repeat_n(tasks.parse().ok()?, nodes.parse().ok()?))
    };
    layout.split(',').map_while(run).flatten().nth(node).or_else(|| layout.parse().ok())
}

fn contradiction(one: &Claim, other: &Claim) -> Error {
    Error::config(format!(
        "the launcher variables contradict each other: {}, but {}",
        one.text, other.text
    ))
    .help("unset those that are left over from another launch")
}

fn detect(var: Lookup) -> Result<Rank> {
    let same = |a: &Claim, b: &Claim| (a.rank, a.world) == (b.rank, b.world);
    let mut mpi = match (OPEN_MPI.claim(var, None)?, MPICH.claim(var, None)?) {
        (Some(open), Some(mpich)) if !same(&open, &mpich) => {
            return Err(contradiction(&open, &mpich));
        }
        (open, mpich) => open.or(mpich),
    };
    // Each launcher may have been started by the next one, whose variables it then inherits.
    let mut chosen = slurm(var)?;
    let mut may_be_bound = true;
    let torchrun =
        TORCHRUN.claim(var, mpi.as_ref().or(chosen.as_ref()).map(|outer| outer.world))?;
    if let Some(tasks) = chosen.take_if(|tasks| tasks.world > 1 && is_in_pty_shell(var)) {
        // Slurm's PMI plugins give the shell their variables too.
        mpi.take_if(|mpi| same(mpi, &tasks) && var(OPEN_MPI.rank).or(var(MPICH.local)).is_none());
        if mpi.is_none() && torchrun.is_none() {
            warn(format!(
                "this is the shell of `srun --pty`, so the process runs alone, not as one of {} tasks",
                tasks.world
            ));
        }
    }
    for (inner, is_mpi) in [(mpi, true), (torchrun, false)] {
        let Some(mut inner) = inner else { continue };
        may_be_bound = is_mpi;
        match chosen {
            Some(outer) if same(&inner, &outer) => {
                inner.local = inner.local.or(outer.local);
                inner.local_world = inner.local_world.or(outer.local_world);
                may_be_bound = true;
            }
            // mpirun starts one daemon a host through Slurm, so those numbers say nothing.
            Some(_) if is_mpi || var("TORCHELASTIC_RUN_ID").is_some() => {}
            Some(outer) => {
                let each =
                    inner.world.checked_div(outer.world).filter(|n| n * outer.world == inner.world);
                if each.and_then(|each| inner.rank.checked_div(each)) != Some(outer.rank) {
                    return Err(contradiction(&inner, &outer));
                }
            }
            None => {}
        }
        chosen = Some(inner);
    }
    let Some(claim) = chosen else { return Ok(Rank::default()) };
    let local = claim.local.unwrap_or(0);
    let local_world = claim.local_world.unwrap_or(local.saturating_add(1));
    let on_host = |rank: Rank| match local_world <= claim.world {
        true => rank.on_host(local, local_world),
        false => Err(Error::config(format!(
            "{local_world} ranks on this host are more than the {} in all",
            claim.world
        ))),
    };
    let mut rank = Rank::new(claim.rank, claim.world)
        .and_then(on_host)
        .map_err(|error| error.context(format!("the launcher variables ({})", claim.text)))?;
    rank.may_be_bound = may_be_bound;
    Ok(rank)
}

impl Rank {
    /// The rank that the launcher gave this process; rank 0 of 1 if there is no launcher.
    ///
    /// It reads the variables of torchrun, DeepSpeed, Open MPI, MPICH and Slurm's `srun`. Where one launcher
    /// started another, the inner one counts. Variables that are malformed, half set or
    /// contradictory are an error.
    pub fn from_env() -> Result<Self> {
        detect(&|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<[usize; 4]> {
        let pairs: Vec<_> =
            variables.split_whitespace().filter_map(|p| p.split_once('=')).collect();
        let rank =
            detect(&|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))?;
        Ok([rank.index(), rank.world(), rank.local(), rank.local_world()])
    }

    const SRUN: &str = "SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_LOCALID=0";

    #[test]
    fn any_variables_give_a_sound_rank_or_an_error() {
        let values = [
            "0",
            "1",
            "2",
            "4",
            "",
            "-1",
            "2(x",
            "0(x2),3",
            "2(x18446744073709551615)",
            "18446744073709551615",
        ];
        let mut sound = 0;
        for case in 0..50_000 {
            let var = |name: &str| {
                let drawn = xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), case) as usize;
                values.get(drawn % (values.len() << (case % 4))).map(|&value| value.to_owned())
            };
            if let Ok(rank) = detect(&var) {
                assert!(
                    rank.index() < rank.world() && rank.local() < rank.local_world(),
                    "{rank:?}"
                );
                sound += usize::from(rank.world() > 1);
            }
        }
        assert!(sound > 100, "{sound}");
    }

    #[test]
    fn each_launcher_is_understood() {
        for (variables, expected) in [
            ("", [0, 1, 0, 1]),
            ("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_WORLD_SIZE=4", [5, 8, 1, 4]),
            ("RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 LOCAL_SIZE=4", [5, 8, 1, 4]),
            (&format!("{SRUN} WORLD_SIZE=2"), [1, 2, 0, 1]),
            ("PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=4", [5, 8, 1, 4]),
            (
                "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1 \
                 OMPI_COMM_WORLD_LOCAL_SIZE=4",
                [5, 8, 1, 4],
            ),
            (
                "SLURM_PROCID=9 SLURM_NTASKS=11 SLURM_LOCALID=1 SLURM_NODEID=2 \
                 SLURM_STEP_TASKS_PER_NODE=4(x2),3",
                [9, 11, 1, 3],
            ),
        ] {
            assert_eq!(read(variables).unwrap(), expected, "{variables}");
        }
    }

    #[test]
    fn a_slurm_script_or_shell_without_srun_is_one_process() {
        for place in ["ENVIRONMENT=BATCH", "SLURM_STEP_ID=4294967290"] {
            assert_eq!(
                read(&format!("{place} SLURM_PROCID=0 SLURM_NTASKS=8")).unwrap(),
                [0, 1, 0, 1]
            );
        }
        assert_eq!(read("SLURM_NTASKS=8").unwrap(), [0, 1, 0, 1]);
    }

    #[test]
    fn the_shell_of_srun_pty_is_one_process_but_a_step_that_it_starts_is_not() {
        let step = "SLURM_PTY_PORT=41000 SLURM_STEP_ID=0 SLURM_NTASKS=8";
        let own_task = format!("SLURM_PROCID=0 SLURM_TASK_PID={}", std::process::id());
        for (rest, expected) in [
            ("SLURM_PROCID=0", [0, 1]),
            ("SLURM_PROCID=0 PMI_RANK=0 PMI_SIZE=8", [0, 1]),
            ("SLURM_PROCID=0 RANK=1 WORLD_SIZE=2", [1, 2]),
            ("SLURM_PROCID=3", [3, 8]),
            #[cfg(target_os = "linux")]
            (&own_task, [0, 8]),
        ] {
            assert_eq!(read(&format!("{step} {rest}")).unwrap()[..2], expected, "{rest}");
        }
        let commands = ["/usr/bin/bash\0", "-zsh\0", "bash\0-il\0", "bash\0run.sh\0", "python\0"];
        assert_eq!(commands.map(is_interactive_shell), [true, true, true, false, false]);
    }

    #[test]
    fn the_inner_of_nested_launchers_counts() {
        for (inner, expected) in [
            ("RANK=13 WORLD_SIZE=16 LOCAL_RANK=5 LOCAL_WORLD_SIZE=8", [13, 16, 5, 8]),
            (
                "TORCHELASTIC_RUN_ID=a RANK=2 WORLD_SIZE=16 LOCAL_RANK=2 LOCAL_WORLD_SIZE=8",
                [2, 16, 2, 8],
            ),
            ("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=7", [2, 7, 0, 1]),
        ] {
            assert_eq!(read(&format!("{SRUN} {inner}")).unwrap(), expected, "{inner}");
        }
        let pmi2 = "PMI_RANK=3 PMI_SIZE=4 SLURM_PROCID=3 SLURM_NTASKS=4 SLURM_LOCALID=1 SLURM_TASKS_PER_NODE=2(x2)";
        assert_eq!(read(pmi2).unwrap(), [3, 4, 1, 2]);
    }

    #[test]
    fn bad_variables_are_named() {
        for (variables, expected) in [
            ("RANK=1", "RANK is set, but WORLD_SIZE is not"),
            ("WORLD_SIZE=4", "WORLD_SIZE is set, but RANK is not"),
            (&format!("{SRUN} WORLD_SIZE=16"), "WORLD_SIZE is set, but RANK is not"),
            ("RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=4", "more than the 2 in all"),
            ("RANK=-1 WORLD_SIZE=4", "RANK=-1 is not"),
            ("RANK=4 WORLD_SIZE=4", "rank 4 is out of range"),
            ("RANK=0 WORLD_SIZE=0", "at least 1"),
            ("RANK=0 WORLD_SIZE=4 LOCAL_RANK=2 LOCAL_WORLD_SIZE=2", "local rank 2 is out of range"),
            (
                "RANK=0 WORLD_SIZE=2 PMI_RANK=1 PMI_SIZE=4",
                "RANK=0 WORLD_SIZE=2, but PMI_RANK=1 PMI_SIZE=4",
            ),
            (&format!("{SRUN} RANK=0 WORLD_SIZE=2"), "contradict"),
            (&format!("{SRUN} RANK=0 WORLD_SIZE=1"), "contradict"),
        ] {
            let message = read(variables).unwrap_err().to_string();
            assert!(message.contains(expected), "{variables}: {message}");
        }
    }
}
