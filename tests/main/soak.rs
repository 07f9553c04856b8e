//! Long runs against a bucket that misbehaves, one of them killed again and again.

use crate::support::bucket::{Bucket, URL};
use crate::support::command::{Line, PROGRAM, Shell, parse_lines};
use crate::support::pictures::{awkward_files, folder_of};
use crate::support::proxy::{Fault, SLOW_DOWN, proxy};
use crate::support::shards::{samples, sharded, webdataset};
use crate::support::{Rng, rng};
use forebay::Checkpoint;
use forebay::rand::RngExt;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const BATCH: usize = 12;
const FAULTS: [Fault; 6] = [
    SLOW_DOWN,
    Fault::Status(500, "InternalError"),
    Fault::Reset,
    Fault::CutBody,
    Fault::StalledBody,
    Fault::Silence,
];

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Running {
    fn lines(mut command: Command) -> (Self, impl Iterator<Item = Line>) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        (Self(child), lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()))
    }

    fn resident_kb(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
}

struct Job<'a> {
    shell: &'a Shell,
    /// A copy, which a build in the meantime does not replace.
    program: &'a Path,
    local: PathBuf,
    remote: String,
    shuffle: &'a str,
    until: Instant,
}

impl Job<'_> {
    fn trace(&self, source: impl AsRef<std::ffi::OsStr>) -> Command {
        let flags =
            format!("--batch {BATCH} --epochs 1000000 --threads 1 --idle-timeout 1 --shuffle");
        let mut command = self.shell.program(self.program);
        command.arg("trace").arg(source).args(flags.split(' ')).arg(self.shuffle);
        command
    }

    fn unbroken(&self) {
        let (_reference, mut expected) = Running::lines(self.trace(&self.local));
        let ((process, mut lines), mut sizes) = (Running::lines(self.trace(&self.remote)), vec![]);
        while Instant::now() < self.until {
            assert_eq!(lines.next().unwrap(), expected.next().unwrap());
            sizes.push(process.resident_kb());
        }
        let quarters: Vec<_> = sizes
            .chunks_exact(sizes.len() / 4)
            .map(|part| part.iter().sum::<u64>() / part.len() as u64)
            .collect();
        println!(
            "{}, never killed: {} steps; mean kB by quarter {quarters:?}",
            self.remote,
            sizes.len()
        );
        assert!(quarters[3] < quarters[1] + quarters[1] / 10, "its memory grows");
    }

    fn killed(&self, mut rng: Rng) {
        let ((_reference, mut more), folder) =
            (Running::lines(self.trace(&self.local)), tempfile::tempdir().unwrap());
        let file = |rank: usize, kind: &str| folder.path().join(format!("{rank}.{kind}"));
        let (mut expected, mut lowest, mut kills) = (vec![], None::<Checkpoint>, 0);
        while Instant::now() < self.until {
            let (world, first) =
                (rng.random_range(1..=4), lowest.as_ref().map_or(0, Checkpoint::step));
            let start = |rank: usize| {
                let _ = fs::remove_file(file(rank, "ckpt"));
                lowest.iter().for_each(|lowest| lowest.save(file(rank, "ckpt")).unwrap());
                let mut command = self.trace(&self.remote);
                command.args([format!("--rank={rank}"), format!("--world={world}")]);
                command.arg("--checkpoint").arg(file(rank, "ckpt"));
                Running(command.stdout(File::create(file(rank, "out")).unwrap()).spawn().unwrap())
            };
            for mut rank in (0..world).map(start).collect::<Vec<_>>() {
                std::thread::sleep(Duration::from_millis(
                    rng.random_range(0..20_000 / world as u64),
                ));
                assert!(rank.0.try_wait().unwrap().is_none(), "a rank has ended by itself");
            }
            let saved =
                (0..world).map(|rank| Checkpoint::load_if_exists(file(rank, "ckpt")).unwrap());
            (lowest, kills) = (
                saved.min_by_key(|saved| saved.as_ref().map(Checkpoint::step)).unwrap(),
                kills + world,
            );

            for rank in 0..world {
                let text = fs::read_to_string(file(rank, "out")).unwrap();
                let lines = parse_lines(&text[..text.rfind('\n').unwrap_or(0)]);
                let end = first + lines.len() as u64;
                assert!(end >= lowest.as_ref().map_or(0, Checkpoint::step), "a step is skipped");
                expected.extend(more.by_ref().take((end as usize).saturating_sub(expected.len())));
                let rows = rank * BATCH / world..(rank + 1) * BATCH / world;
                for (line, whole) in lines.iter().zip(&expected[first as usize..]) {
                    let (keys, hashes) =
                        (whole.keys[rows.clone()].into(), whole.hashes[rows.clone()].into());
                    let labels = line.labels.clone();
                    assert_eq!(*line, Line { keys, hashes, labels, ..*whole });
                }
            }
        }
        println!(
            "{}: {} steps, with {kills} processes killed",
            self.remote,
            lowest.unwrap().step()
        );
    }
}

#[test]
#[ignore = "takes 20 minutes"]
fn every_step_is_the_unbroken_runs_and_memory_stays_flat() {
    let sets = [
        ("files", "full", awkward_files(200)),
        ("shards", "blocks", sharded(&samples(200, 30_000), 50, "tar", webdataset)),
    ];
    let named = sets.iter().flat_map(|(set, _, files)| {
        files.iter().map(move |(name, bytes)| (format!("{set}/{name}"), bytes.clone()))
    });
    let files: Vec<_> = named.collect();
    let (folder, bucket) = (folder_of(&files), Bucket::with(&files));

    static COUNTS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
    let draws = Mutex::new(rng(0));
    let server = proxy(&bucket, move |_| {
        let drawn = draws.lock().unwrap().random_range(0..20 * FAULTS.len());
        COUNTS[usize::from(drawn < FAULTS.len())].fetch_add(1, Relaxed);
        std::thread::sleep(Duration::from_millis(drawn as u64));
        FAULTS.get(drawn).copied()
    });
    let shell = &Shell::for_bucket(&server.url());
    let (program, until) =
        (&shell.home.path().join("forebay"), Instant::now() + Duration::from_secs(1200));
    fs::copy(PROGRAM, program).unwrap();
    let jobs = sets.map(|(set, shuffle, _)| {
        let (local, remote) = (folder.path().join(set), format!("{URL}/{set}"));
        Job { shell, program, local, remote, shuffle, until }
    });
    std::thread::scope(|scope| {
        for (seed, job) in (1..).zip(&jobs) {
            scope.spawn(|| job.unbroken());
            scope.spawn(move || job.killed(rng(seed)));
        }
    });
    println!("{:?} requests were answered, and {:?} met a fault", COUNTS[0], COUNTS[1]);
}
