//! Memory, threads, tasks and descriptors. Each test runs in a process of its own.

use crate::support::bucket::Bucket;
use crate::support::pictures::{awkward_files, folder_of};
use crate::support::{all, eventually};
use forebay::{Dataset, ImageBatch, ImageFolder, PipelineExt, Stack};
use futures::{FutureExt, StreamExt};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

static HEAP: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Runs the calling test again in a child process, where this runs `test`.
pub fn alone(test: impl FnOnce()) {
    if std::env::var_os("FOREBAY_TEST_ALONE").is_some() {
        return test();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env("FOREBAY_TEST_ALONE", "1");
    let output = child.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

/// Runs `work` as on a disk that is full once a file has so many `bytes`. It affects the whole process.
pub fn with_files_limited_to<T>(bytes: u64, work: impl FnOnce() -> T) -> T {
    // SAFETY: the calls only read the struct, and install no handler.
    let limit = |rlim_cur| unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        let limit = libc::rlimit { rlim_cur, rlim_max: libc::RLIM_INFINITY };
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    };
    limit(bytes);
    let output = work();
    limit(libc::RLIM_INFINITY);
    output
}

/// The heap's size, once it has stopped changing.
pub fn settled_heap() -> usize {
    let mut last = 0;
    eventually("the heap settled", || {
        std::thread::sleep(Duration::from_millis(150));
        let now = HEAP.load(Relaxed);
        std::mem::replace(&mut last, now) == now
    });
    last
}

#[test]
fn memory_is_flat_over_100_epochs() {
    alone(|| {
        let folder = folder_of(&awkward_files(64));
        let photos = ImageFolder::open(folder.path()).blocking().unwrap().shuffle(1).repeat();
        let mut batches =
            photos.batch(8).collate(ImageBatch::train(32)).threads(2).prefetch(2).blocking();
        let [early, late] = [10, 90].map(|epochs| {
            batches.by_ref().take(8 * epochs).for_each(|batch| drop(batch.unwrap()));
            settled_heap()
        });
        // The pool may have one batch of 98 kB more. Leaking 24 bytes a sample would show.
        assert!(late < early + 130_000, "{early} bytes, then {late}");
    });
}

#[test]
fn a_consumer_that_stops_reading_leaves_the_budget_unbroken() {
    alone(|| {
        let files: Vec<_> = (0..20).map(|n| (format!("{n}.jpg"), vec![0; 500_000])).collect();
        let bucket = Bucket::with(&files);
        let remote = ImageFolder::open(bucket.location()).blocking().unwrap().repeat();
        let before = settled_heap();
        let batches = remote.batch(2).prefetch(1000).memory_budget(8_000_000);
        let (stats, mut batches) = (batches.stats(), batches.blocking());
        batches.next().unwrap().unwrap();
        eventually("the budget was full", || stats.summary().fetched_bytes >= 9_000_000);
        // Beside the budget there are the buffers of 16 connections, at both of their ends.
        let grown = settled_heap() - before;
        assert!(grown < 8_000_000 + 16 * 1_000_000, "{grown}");
        assert_eq!(stats.summary().peak_held_bytes, 8_000_000);
        drop(batches);

        let before = settled_heap();
        let arrays = Dataset::from_vec(vec![[0u8; 10_000]; 100]).repeat().batch(100).collate(Stack);
        let mut arrays = arrays.prefetch(1000).memory_budget(8_000_000).blocking();
        arrays.next().unwrap().unwrap();
        // The samples themselves, and the batch that went back to the pool, are 1 MB each.
        let grown = settled_heap() - before;
        assert!((8_000_000..10_500_000).contains(&grown), "{grown}");
    });
}

#[test]
fn a_thousand_dropped_streams_leave_nothing_behind() {
    alone(|| {
        let files = awkward_files(8);
        let (folder, bucket) = (folder_of(&files), Bucket::with(&files));
        let runtime =
            Dataset::from_async_fn(1, |_| async { Ok(tokio::runtime::Handle::current()) });
        let runtime = all(runtime.blocking()).remove(0).metrics();
        let census = || {
            let entries = |path| std::fs::read_dir(path).unwrap().flatten();
            let name =
                |thread: std::fs::DirEntry| std::fs::read_to_string(thread.path().join("comm"));
            let threads = entries("/proc/self/task")
                .flat_map(name)
                .filter(|name| name.starts_with("forebay"));
            [threads.count(), runtime.num_alive_tasks(), entries("/proc/self/fd").count()]
        };
        let (heap, before) = (settled_heap(), census());

        for round in 0..1000 {
            let mut stream = match round % 4 {
                0 => futures::stream::repeat(1i64)
                    .pipeline()
                    .collate(2, Stack)
                    .par_map(|_, _| Ok(()))
                    .boxed(),
                1 => Dataset::<()>::from_async_fn(9, |n| async move {
                    if n > 4 {
                        std::future::pending::<()>().await;
                    }
                    Ok(())
                })
                .boxed(),
                _ => {
                    let location =
                        if round % 20 == 2 { bucket.location() } else { folder.path().into() };
                    let photos = ImageFolder::open(location).blocking().unwrap().repeat();
                    photos
                        .batch(2)
                        .collate(ImageBatch::train(8))
                        .map(|batch| batch.map(drop))
                        .boxed()
                }
            };
            match round % 3 {
                0 => drop(stream.next().now_or_never()),
                _ => futures::executor::block_on(stream.next()).unwrap().unwrap(),
            }
        }
        eventually("all had ended", || {
            census().iter().zip(before).all(|(now, before)| *now <= before)
        });
        let grown = settled_heap().saturating_sub(heap);
        assert!(grown < 200_000, "{grown}");
    });
}
