//! Jobs under real launchers, on loopback: killed, and resumed on fewer ranks.

use crate::support::command::{Line, PROGRAM, Shell, join, parse_lines};
use crate::support::eventually;
use crate::support::pictures::{awkward_files, folder_of};
use forebay::Checkpoint;
use std::process::{Command, Stdio};

const FLAGS: &str = "--batch 7 --seed 5 --epochs 25";

/// `launch` starts so many copies of a program, each with its number in the variable `rank`.
fn kill_and_resume(shell: &Shell, rank: &str, launch: impl Fn(usize) -> Command) {
    let (folder, home) = (folder_of(&awkward_files(30)), shell.home.path());
    let expected = shell.trace(FLAGS, folder.path());
    let start = |ranks, run: &str| {
        let trace = format!("\"$1\" trace \"$2\" {FLAGS} --checkpoint {run}.${rank}.ckpt");
        let script = format!("echo $$ > {run}.${rank}.pid; exec {trace} > {run}.${rank}.out");
        let mut command = launch(ranks);
        // In a file, because torchrun would expand the dollars of an argument.
        crate::support::write(home, "job.sh", script);
        command.args(["sh", "job.sh", PROGRAM]).arg(folder.path());
        command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .expect("the launcher is installed")
    };
    let file = |run: &str, rank: usize, kind: &str| home.join(format!("{run}.{rank}.{kind}"));
    let lines = |run, rank| parse_lines(&std::fs::read_to_string(file(run, rank, "out")).unwrap());
    let saved = |rank| Checkpoint::load_if_exists(file("first", rank, "ckpt")).unwrap();

    // The death of one rank makes the launcher end the others, each at a step of its own.
    let first = start(3, "first");
    eventually("every rank saved", || {
        (0..3).all(|rank| saved(rank).is_some_and(|c| c.step() >= 3))
    });
    let pid = std::fs::read_to_string(file("first", 1, "pid")).unwrap();
    // SAFETY: the call takes no pointer, and the process is one of this test's.
    assert_eq!(unsafe { libc::kill(pid.trim().parse().unwrap(), libc::SIGKILL) }, 0);
    assert!(!first.wait_with_output().unwrap().status.success());

    let lowest = (0..3).filter_map(saved).min_by_key(Checkpoint::step).unwrap();
    let done = lowest.step() as usize;
    let before: Vec<Vec<Line>> = (0..3).map(|rank| lines("first", rank)[..done].to_vec()).collect();
    assert!(done < expected.len() && join(&before) == expected[..done]);

    (0..2).for_each(|rank| lowest.save(file("second", rank, "ckpt")).unwrap());
    let second = start(2, "second").wait_with_output().unwrap();
    assert!(second.status.success(), "{}", String::from_utf8_lossy(&second.stderr));
    assert!(join(&[lines("second", 0), lines("second", 1)]) == expected[done..]);
}

#[test]
#[ignore = "needs Open MPI's mpirun"]
fn mpirun() {
    let shell = Shell::new();
    kill_and_resume(&shell, "OMPI_COMM_WORLD_RANK", |ranks| {
        let mut mpirun = shell.program("mpirun");
        // SAFETY: the call takes no argument.
        mpirun.args((unsafe { libc::geteuid() } == 0).then_some("--allow-run-as-root"));
        mpirun.args([
            "--oversubscribe",
            "--host",
            "localhost",
            "--mca",
            "oob_tcp_if_include",
            "lo",
        ]);
        mpirun.args(["--mca", "plm_rsh_agent", "false", "-n", &ranks.to_string()]);
        mpirun
    });
}

#[test]
#[ignore = "needs PyTorch's torchrun"]
fn torchrun() {
    let shell = Shell::new();
    kill_and_resume(&shell, "RANK", |ranks| {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut torchrun = shell.program("torchrun");
        torchrun.args(["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", "--no-python"]);
        torchrun.args([format!("--master-port={port}"), format!("--nproc-per-node={ranks}")]);
        torchrun
    });
}
