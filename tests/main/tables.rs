//! What opening a large dataset works out is built once for a host, and is never stale.

use crate::resources::{alone, with_files_limited_to};
use crate::support::bucket::{URL, location};
use crate::support::command::{Shell, join, parse_lines};
use crate::support::http::{Reply, Request, Server};
use crate::support::keys::{Objects, answer_in_pages};
use crate::support::{all, assert_mentions, eventually, write};
use forebay::detection::Coco;
use forebay::tokens::{Lengths, Packing, Sequence};
use forebay::{Dataset, ImageFolder, Records};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

const PICTURE: &[u8] = b"P5 2 2 255 abcd";
const ROWS: u64 = 12_000;
const TRACE: &str = "trace --batch 8 --steps 2";

/// Over 4 MiB. Row `n` names the picture `n`, of the class that `names[n % 2]` is.
fn manifest(names: [&str; 2]) -> String {
    let row = |n| format!("all/{n}.pgm,{},{}é\r\n", names[n as usize % 2], "x".repeat(400));
    ["path,label,note\r\n".into()].into_iter().chain((0..ROWS).map(row)).collect()
}

fn objects() -> Objects {
    let pictures = (0..ROWS).map(|n| (format!("train/all/{n}.pgm"), PICTURE.into()));
    pictures.chain([("train/list.csv".into(), manifest(["dog", "cat"]).into())]).collect()
}

fn is_download(request: &Request) -> bool {
    request.method() == "GET" && request.target().ends_with("list.csv")
}

/// Each row's key and label.
fn rows(path: &Path) -> Vec<String> {
    let records = Records::open(path).columns(["label"]).blocking().unwrap();
    all(records
        .par_map(|row, _| Ok(format!("{} {}", row.key(), row.get::<String>("label")?)))
        .blocking())
}

fn expected(names: [&str; 2]) -> Vec<String> {
    (0..ROWS).map(|n| format!("all/{n}.pgm {}", names[n as usize % 2])).collect()
}

/// Runs `test` in a process whose cache folder is the one that it is given.
fn with_own_cache(test: impl FnOnce(&Path)) {
    alone(|| {
        let cache = tempfile::tempdir().unwrap();
        // SAFETY: the only other thread is the harness's, which waits.
        unsafe { std::env::set_var("FOREBAY_CACHE_DIR", cache.path()) };
        test(cache.path());
    });
}

fn tables(cache: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(cache.join("tables-v1")).min_depth(2).sort_by_file_name();
    files.into_iter().flatten().map(|entry| entry.into_path()).collect()
}

#[test]
fn a_table_follows_its_file_and_survives_damage() {
    with_own_cache(|cache| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("list.csv");
        write(folder.path(), "list.csv", manifest(["dog", "cat"]));
        assert!(rows(&path) == expected(["dog", "cat"]) && rows(&path) == expected(["dog", "cat"]));
        let first = tables(cache);
        assert!(!first.is_empty());

        for table in &first {
            let mut bytes = std::fs::read(table).unwrap();
            let place = memchr::memmem::find(&bytes, b"1.pgm").unwrap();
            bytes[place] = b'7';
            std::fs::write(table, bytes).unwrap();
        }
        assert!(rows(&path) == expected(["dog", "cat"]));

        // As `cp -p` or `rsync -t` may leave it: the same size and the same time.
        let modified = path.metadata().unwrap().modified().unwrap();
        write(folder.path(), "list.csv", manifest(["cat", "dog"]));
        File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        assert!(rows(&path) == expected(["cat", "dog"]));

        let text = manifest(["elk", "fox"]);
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [utf16, encoding_rs::WINDOWS_1252.encode(&text).0.into()] {
            write(folder.path(), "list.csv", saved);
            assert!(rows(&path) == expected(["elk", "fox"]));
        }
        eventually("the old tables had made way", || {
            write(folder.path(), "list.csv", &text);
            rows(&path).len() == ROWS as usize && tables(cache).len() == first.len()
        });
    });
}

#[test]
fn a_full_cache_disk_changes_no_row() {
    with_own_cache(|cache| {
        let folder = tempfile::tempdir().unwrap();
        let extra = manifest(["dog", "cat"]).replace('x', "xxx");
        write(folder.path(), "list.csv", extra);
        // The first 4 MiB of a buffer fit, and the next do not.
        let read = with_files_limited_to(5 << 20, || rows(&folder.path().join("list.csv")));
        assert!(read == expected(["dog", "cat"]));
        assert!(tables(cache).iter().all(|table| table.metadata().unwrap().len() < 5 << 20));
    });
}

#[test]
fn eight_cold_ranks_list_and_parse_once_and_a_later_run_does_neither() {
    let (objects, arrived) = (objects(), AtomicU64::new(0));
    let server = Server::start(move |request| {
        arrived.fetch_add(request.target().ends_with(".forebay/listing").into(), SeqCst);
        if request.target().contains("list-type") && !request.target().contains("token") {
            eventually("all had come to the listing", || arrived.load(SeqCst) >= 8);
            std::thread::sleep(Duration::from_millis(700));
        }
        answer_in_pages(&objects, request, 20_000)
    });
    let (shell, source) = (Shell::for_bucket(&server.url()), format!("{URL}/list.csv"));
    let start = |rank| {
        let mut command = shell.command(&format!("{TRACE} --rank {rank} --world 8"), &source);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let ranks: Vec<_> = (0..8).map(start).collect();
    let lines = |rank: std::process::Child| {
        parse_lines(str::from_utf8(&rank.wait_with_output().unwrap().stdout).unwrap())
    };
    let together = join(&ranks.into_iter().map(lines).collect::<Vec<_>>());
    let counts = || {
        let requests = server.take_requests();
        let listings = requests.iter().filter(|request| request.target().contains("list-type"));
        (requests.iter().filter(|request| is_download(request)).count(), listings.count())
    };
    let (downloads, listings) = counts();
    let label = |key: &String| 1 - key[4..key.len() - 4].parse::<i64>().unwrap() % 2;
    assert!(together.iter().all(|line| line.labels == Some(line.keys.iter().map(label).collect())));

    let other_host = Shell::for_bucket(&server.url());
    assert_eq!(parse_lines(&other_host.run(TRACE, &source).succeeds()), together);
    assert_eq!((downloads, listings), counts());

    shell.run("index --format images", URL).succeeds();
    counts();
    assert_eq!(parse_lines(&shell.run(TRACE, &source).succeeds()), together);
    assert_eq!(counts(), (0, 0));
}

#[test]
fn a_suspended_builder_is_reported_and_passed() {
    let (objects, asked) = (objects(), Arc::new(AtomicU64::new(0)));
    let count = asked.clone();
    let server = Server::start(move |request| {
        match is_download(request) && count.fetch_add(1, SeqCst) == 0 {
            true => Reply::Hang(vec![]),
            false => answer_in_pages(&objects, request, 20_000),
        }
    });
    let (shell, source) = (Shell::for_bucket(&server.url()), format!("{URL}/list.csv"));
    let mut builder = shell.command(TRACE, &source).stdout(Stdio::null()).spawn().unwrap();
    eventually("it was building", || asked.load(SeqCst) > 0);
    // SAFETY: the call takes no pointer, and the process is this test's.
    assert_eq!(unsafe { libc::kill(builder.id() as i32, libc::SIGSTOP) }, 0);
    let outcome = shell.run(TRACE, &source);
    builder.kill().and_then(|()| builder.wait()).unwrap();
    assert_mentions(&outcome.err, &["indexing s3://photos/train", "suspended"]);
    assert_eq!(parse_lines(&outcome.succeeds()).len(), 2);
}

#[test]
fn published_tables_spare_other_hosts_the_manifest_the_filter_and_the_lengths() {
    with_own_cache(|cache| {
        let objects = std::sync::RwLock::new(objects());
        let server = Server::start(move |request| match request.method() {
            "PUT" => {
                objects
                    .write()
                    .unwrap()
                    .insert(request.target()["/photos/".len()..].into(), request.body.clone());
                Reply::with(200, "etag: \"1\"\r\n", "")
            }
            _ => answer_in_pages(&objects.read().unwrap(), request, 20_000),
        });
        let (place, calls) =
            (location(&server.url(), &format!("{URL}/list.csv")), Arc::new(AtomicU64::new(0)));
        // Gives how often the filter and the measuring ran.
        let open = |place: forebay::Location, tag: &str| {
            let count = calls.clone();
            let records = Records::open(place).columns(["label"]).filter(["label"], move |row| {
                count.fetch_add(1, SeqCst);
                Ok(row.get::<String>("label")? == "cat")
            });
            let (cats, mut measured) = (records.filter_tag(tag).blocking().unwrap(), false);
            let lengths = Lengths::saved(&cats, "v1", || {
                measured = true;
                Ok(Lengths::new(0..ROWS as u32 / 2).capped(7))
            });
            assert!(
                lengths
                    .unwrap()
                    .as_slice()
                    .iter()
                    .copied()
                    .eq((0..ROWS as u32 / 2).map(|n| n.min(7)))
            );
            let keys = all(cats.par_map(|row, _| Ok(row.key().to_string())).blocking());
            assert!(keys.into_iter().eq((1..ROWS).step_by(2).map(|n| format!("all/{n}.pgm"))));
            (calls.swap(0, SeqCst), measured)
        };
        assert_eq!(open(place.clone(), "cats"), (ROWS, true));
        assert_eq!(open(place.clone().publish_tables(), "cats"), (0, false));

        std::fs::remove_dir_all(cache.join("tables-v1")).unwrap();
        server.take_requests();
        assert_eq!(open(place.clone(), "cats"), (0, false));
        assert!(!server.take_requests().iter().any(is_download));
        assert_eq!(open(place, "another closure"), (ROWS, false));
    });
}

#[test]
fn saved_lengths_belong_to_their_samples_and_mapped_packs_hold_each_token_once() {
    with_own_cache(|cache| {
        const COUNT: u64 = 250_000;
        let len = |n: u64| 1 + n * 7919 % 5;
        let sequences =
            || Dataset::from_fn(COUNT, move |n| Ok(Sequence::new(vec![n as i32; len(n) as usize])));
        let saved = |dataset: Dataset<Sequence>| {
            Lengths::saved(&dataset, "v1", || Lengths::of(&dataset)).unwrap()
        };
        for first in [0, 3, 0] {
            let expected = [len(first) as u32, len(first + 1) as u32];
            assert_eq!(saved(sequences().subset([first, first + 1])).as_slice(), expected);
        }

        let (lengths, before) = (saved(sequences()), tables(cache).len());
        let packed = |seed| {
            let packs = sequences().shuffle(seed).pack(lengths.clone(), Packing::BestFit(4096));
            let batches = packs.batch(1).collate(forebay::tokens::TokenBatch::with_pad_id(1 << 20));
            let tokens = |batch: &[i64]| {
                Vec::from_iter(batch.iter().copied().filter(|&token| token != 1 << 20))
            };
            let mut rows: Vec<_> = all(batches.blocking())
                .iter()
                .map(|batch| tokens(batch.input_ids.as_slice()))
                .collect();
            rows.sort_unstable();
            rows
        };
        let rows = packed(1);
        assert_eq!(tables(cache).len(), before + 1);
        assert!(packed(1) == rows && packed(2) != rows);
        let mut built = rows.concat();
        built.sort_unstable();
        assert!(built.into_iter().eq((0..COUNT).flat_map(|n| vec![n as i64; len(n) as usize])));
    });
}

#[test]
fn a_large_folder_and_its_annotations_are_mapped_and_stay_current() {
    with_own_cache(|cache| {
        let folder = tempfile::tempdir().unwrap();
        let (root, name) = (folder.path().join("photos"), |n: u64| format!("{}/{n:05}.pgm", n % 3));
        (0..ROWS).for_each(|n| write(&root, &name(n), PICTURE));
        let labeled = || {
            let batches = ImageFolder::open(&root).blocking().unwrap().batch(1000).blocking();
            let rows = |batch: &forebay::Batch<Vec<forebay::LabeledImage>>| {
                Vec::from_iter(batch.keys().zip(batch.iter().map(|sample| sample.label)))
            };
            all(batches).iter().flat_map(rows).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> = (0..ROWS).map(|n| (name(n), n as i64 % 3)).collect();
        expected.sort();
        assert!(labeled() == expected && labeled() == expected && !tables(cache).is_empty());
        futures::executor::block_on(forebay::Location::from(&root).cache_listing()).unwrap();
        assert!(labeled() == expected && labeled() == expected);
        write(&root, "3/new.pgm", PICTURE);
        expected.push(("3/new.pgm".into(), 3));
        assert!(labeled() == expected);

        for width in [1, 1, 2] {
            let images = (0..ROWS).map(|n| format!(r#"{{"id":{n},"file_name":"{}"}}"#, name(n)));
            let object = |n| {
                format!(
                    r#"{{"image_id":{},"category_id":{},"bbox":[0,0,{width},1]}}"#,
                    n % ROWS,
                    n / ROWS
                )
            };
            let [images, objects] =
                [images.collect::<Vec<_>>(), (0..2 * ROWS).rev().map(object).collect()]
                    .map(|all| all.join(","));
            let json = format!(
                r#"{{"annotations":[{objects}],"images":[{images}],"categories":[{{"id":0}},{{"id":1}}]}}"#
            );
            let path = folder.path().join("objects.json");
            if std::fs::read_to_string(&path).ok().as_ref() != Some(&json) {
                std::fs::write(&path, json).unwrap();
            }
            let last = Coco::open(&root, &path).blocking().unwrap().subset([ROWS - 1]);
            let sample = all(last.blocking()).remove(0);
            assert_eq!(sample.labels.values().as_slice(), [1, 0]);
            assert_eq!(sample.boxes.boxes()[0], [0.0, 0.0, width as f32, 1.0]);
        }
    });
}

#[test]
fn two_fields_of_one_table_do_not_share_saved_lengths() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "pairs.jsonl", r#"{"source":[1,2,3],"target":[4]}"#);
    let records = Records::open(folder.path()).blocking().unwrap();
    for (field, len) in [("source", 3), ("target", 1)] {
        let sequences = records.clone().sequences(field);
        let lengths = Lengths::saved(&sequences, "v1", || Lengths::of(&sequences)).unwrap();
        assert_eq!(lengths.as_slice(), [len]);
    }
}

#[test]
fn a_tagged_filter_follows_the_relabelled_shard_of_a_copy() {
    let shard = |labels: [&str; 2]| {
        crate::support::shards::tar([("a.cls", labels[0]), ("b.cls", labels[1])])
    };
    let original = tempfile::tempdir().unwrap();
    write(original.path(), "0.tar", shard(["1", "0"]));
    futures::executor::block_on(Records::open(original.path()).publish_index()).unwrap();
    let copy = |name| (format!("train/{name}"), std::fs::read(original.path().join(name)).unwrap());
    let objects = Arc::new(std::sync::RwLock::new(Objects::from(
        ["0.tar", ".forebay/listing", ".forebay/shards"].map(copy),
    )));
    let served = objects.clone();
    let server =
        Server::start(move |request| answer_in_pages(&served.read().unwrap(), request, 10));
    for (labels, kept) in [(["1", "0"], "a"), (["0", "1"], "b")] {
        objects.write().unwrap().insert("train/0.tar".into(), shard(labels));
        let ones = Records::open(location(&server.url(), URL))
            .filter(["cls"], |row| Ok(row.get::<i64>("cls")? == 1));
        let records = ones.filter_tag("ones").blocking().unwrap();
        assert_eq!(all(records.par_map(|row, _| Ok(row.key().to_string())).blocking()), [kept]);
    }
}

#[test]
fn frozen_tables_still_answer() {
    with_own_cache(|cache| {
        let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen");
        for table in tables(&frozen) {
            write(
                cache,
                table.strip_prefix(&frozen).unwrap().to_str().unwrap(),
                std::fs::read(&table).unwrap(),
            );
        }
        let measure = || Err(forebay::Error::other("it was measured again"));
        let lengths = Lengths::saved(&Dataset::from_fn(4, Ok), "frozen", measure).unwrap();
        assert_eq!(lengths.as_slice(), [3, 1, 4, 1]);
    });
}
