//! What a job on a cluster needs: state in a bucket, shared limits and slow file systems.

use crate::resources::alone;
use crate::support::bucket::{Bucket, URL};
use crate::support::command::Shell;
use crate::support::pictures::{awkward_files, folder_of, jpeg};
use crate::support::proxy::{SLOW_DOWN, proxy};
use crate::support::shards::{samples, webdataset};
use crate::support::{all, assert_error, eventually};
use forebay::tokens::Tasks;
use forebay::{Checkpoint, Dataset, ErrorKind, ImageFolder, Location, Rank, Stack};
use futures::executor::block_on;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

fn checkpoint(step: usize) -> Checkpoint {
    Dataset::from_fn(100, Ok).batch(2).blocking().nth(step).unwrap().unwrap().checkpoint().clone()
}

#[test]
fn checkpoints_and_tasks_are_saved_in_a_bucket() {
    let bucket = Bucket::with(&[]);
    let place = bucket.at("run [1]/data.ckpt");
    assert!(Checkpoint::load_from(place.clone()).unwrap().is_none());
    for step in [3, 4] {
        checkpoint(step).save_to(place.clone()).unwrap();
        assert_eq!(Checkpoint::load_from(place.clone()).unwrap().unwrap().step(), step as u64 + 1);
    }
    let refused = Checkpoint::load_from(place.access_key("other", "key")).unwrap_err();
    assert_error(&refused, ErrorKind::Denied, &["s3://photos/train/run [1]/data.ckpt"]);

    let tasks = Tasks::new().integer("kind");
    tasks.save_to(bucket.at("tasks.json")).unwrap();
    assert_eq!(
        format!("{:?}", Tasks::load(bucket.at("tasks.json")).unwrap()),
        format!("{tasks:?}")
    );
}

#[test]
fn a_new_node_resumes_from_a_checkpoints_url() {
    let bucket = Bucket::with(&awkward_files(12));
    let node = || Shell::for_bucket(&bucket.endpoint());
    let (expected, flags) =
        (node().trace("--batch 2", URL), "--batch 2 --steps 2 --checkpoint s3://photos/data.ckpt");

    // The first release saved such a URL as a local path.
    let first = node();
    first.trace("--batch 2 --steps 2 --checkpoint s3:/photos/data.ckpt", URL);
    assert_eq!(first.trace(flags, URL), expected[2..4]);
    let second = node();
    assert_eq!(second.trace(flags, URL), expected[4..6]);
    assert!(!second.home.path().join("s3:").exists());
}

#[test]
fn a_users_source_lists_and_reads_ranges_with_retries() {
    let files = [("b/1.bin".to_owned(), b"0123456789".to_vec()), ("a.bin".into(), b"abc".into())];
    let (bucket, folder, count) = (Bucket::with(&files), folder_of(&files), AtomicU64::new(0));
    let flaky = proxy(&bucket, move |_| (count.fetch_add(1, SeqCst) % 2 == 0).then_some(SLOW_DOWN));
    let fingerprints = [bucket.location().endpoint(flaky.url()), Location::from(folder.path())]
        .map(|place| {
            let files = block_on(place.files()).unwrap();
            assert_eq!((files.len(), files.name(0), files.size(1)), (2, "a.bin".into(), 10));
            assert_eq!(block_on(files.read(1, 3..6)).unwrap(), "345");
            assert_error(
                &block_on(files.read(0, 2..4)).unwrap_err(),
                ErrorKind::Corrupt,
                &["a.bin", "has 3"],
            );
            files.fingerprint()
        });
    assert_eq!(fingerprints[0], fingerprints[1]);
    assert_eq!(block_on(bucket.at("absent").files()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn the_ranks_of_a_model_parallel_group_get_the_same_batches_on_their_own_gpus() {
    let batches = |rank| {
        all(Dataset::from_fn(40, Ok)
            .shuffle(1)
            .rank(rank)
            .batch(4)
            .blocking()
            .map(|batch| Ok(batch?.into_inner())))
    };
    for process in 0..8 {
        let launched = Rank::new(process, 8).unwrap().on_host(process, 8).unwrap();
        let rank = launched.data_parallel(process / 4, 2).unwrap();
        assert_eq!(rank, Rank::new(process / 4, 2).unwrap().on_host(process, 8).unwrap());
        assert_eq!(
            (rank.local(), batches(rank)),
            (process, batches(Rank::new(process / 4, 2).unwrap()))
        );
    }
}

#[test]
fn reading_runs_ahead_of_batches_that_fill_the_budget() {
    // Two batches may be filled at once, and each takes 2 MB of 5. The samples of one take 0.1 MB.
    let begun = Arc::new(AtomicU64::new(0));
    let count = begun.clone();
    let slow = Dataset::from_async_fn(1000, move |_| {
        count.fetch_add(1, SeqCst);
        async {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            Ok(())
        }
    });
    let batches = slow.par_map(|(), _| Ok(vec![0u8; 2_000_000])).batch(1).collate(Stack);
    let batches = batches.prefetch(2).sample_bytes(100_000).memory_budget(5_000_000);
    let (stats, mut lead) = (batches.stats(), 0);
    for (batch, step) in batches.blocking().zip(1..60) {
        batch.unwrap();
        lead = lead.max(begun.load(SeqCst) - step);
    }
    assert!((5..=10).contains(&lead), "{lead}");
    assert!(stats.summary().peak_held_bytes <= 5_000_000);
}

#[test]
fn four_buckets_leave_descriptors_for_a_checkpoint() {
    alone(|| {
        let limit = libc::rlimit { rlim_cur: 256, rlim_max: 256 };
        // SAFETY: the call only reads the struct.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        let bucket =
            Bucket::with(&(0..200).map(|n| (format!("a/{n}.jpg"), vec![0])).collect::<Vec<_>>());
        let counts = Arc::new([0, 0].map(AtomicU64::new));
        let seen = counts.clone();
        // It holds each request for a while, without a descriptor beyond the connection's.
        let slow = proxy(&bucket, move |request| {
            seen[1].fetch_max(seen[0].fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(100));
            seen[0].fetch_sub(1, SeqCst);
            crate::support::proxy::is_sample(request).then_some(SLOW_DOWN)
        });
        let part = || ImageFolder::open(bucket.location().endpoint(slow.url())).blocking().unwrap();
        let mut streams = [part(), part(), part(), part()].map(|part| part.batch(200));
        streams.iter_mut().for_each(|stream| {
            drop(futures::FutureExt::now_or_never(futures::StreamExt::next(stream)))
        });
        eventually("the share was in use", || counts[1].load(SeqCst) >= 32);
        let folder = tempfile::tempdir().unwrap();
        for step in 0..20 {
            checkpoint(step).save(folder.path().join("data.ckpt")).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert!(counts[1].load(SeqCst) <= 64, "{counts:?}");
    });
}

#[test]
fn a_slow_file_system_is_read_ahead() {
    let (shell, mut rows) = (Shell::new(), String::from("path,label\n"));
    let mut files: Vec<_> =
        (0..200).map(|n| (format!("photos/{}/{n}.jpg", n % 2), jpeg(n))).collect();
    rows.extend(files.iter().map(|file| format!("{},1\n", file.0)));
    files
        .extend([("list.csv".into(), rows.into()), ("a.tar".into(), webdataset(&samples(200, 0)))]);
    let (folder, shim) = (folder_of(&files), shell.home.path().join("slow_disk.so"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/slow_disk.c");
    assert!(
        shell
            .program("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&shim, &source])
            .status()
            .unwrap()
            .success()
    );

    let slow = Shell::new()
        .set("LD_PRELOAD", shim.to_str().unwrap())
        .set("SLOW_DISK", folder.path().to_str().unwrap());
    for name in ["photos", "list.csv", "a.tar"] {
        let [warm, delayed] = [&shell, &slow]
            .map(|shell| shell.run("trace --batch 25 --threads 2", folder.path().join(name)));
        let at_once: usize = delayed.err.split_whitespace().last().unwrap().parse().unwrap();
        assert!(at_once > 4, "{name}: {at_once}");
        assert_eq!(delayed.succeeds(), warm.succeeds());
    }
}
