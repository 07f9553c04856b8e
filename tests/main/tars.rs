//! WebDataset shards.

use crate::conformance::conform_source;
use crate::support::pictures::folder_of;
use crate::support::shards::{gzip, samples, sharded, tar, webdataset};
use crate::support::{all, assert_error, failure, write};
use forebay::{Dataset, Error, ErrorKind, Record, Records};
use futures::executor::block_on;
use tempfile::TempDir;

fn open(shard: Vec<u8>) -> (forebay::Result<Dataset<Record>>, TempDir) {
    let folder = folder_of(&[("shard.tar".into(), shard)]);
    (Records::open(folder.path()).blocking(), folder)
}

fn refusal(name: &str, shard: &[u8]) -> Error {
    Records::open(folder_of(&[(name.into(), shard.to_vec())]).path()).blocking().unwrap_err()
}

fn outline(records: Dataset<Record>) -> Vec<String> {
    let line = |record: Record| {
        format!("{}: {}", record.key(), record.fields().collect::<Vec<_>>().join(" "))
    };
    all(records.blocking()).into_iter().map(line).collect()
}

#[test]
fn plain_and_gzipped_shards_conform_on_disk_and_in_a_bucket() {
    let samples = samples(25, 150_000);
    let mut files = sharded(&samples, 12, "tar", webdataset);
    files.extend(sharded(&samples, 12, "tar.gz", |samples| gzip(&webdataset(samples))));
    let folder = folder_of(&files);
    let open = |location| Records::open(location).images().blocking().unwrap();
    for pattern in ["*.tar", "train-{00..02}.tar.gz"] {
        conform_source(&open(forebay::Location::from(folder.path().join(pattern))), &samples);
    }
    #[cfg(feature = "_s3-server")]
    {
        let bucket = crate::support::bucket::Bucket::with(&files);
        for pattern in ["train-{00..02}.tar", "*.gz"] {
            conform_source(&open(bucket.at(pattern)), &samples);
        }
    }
}

#[test]
fn names_become_samples_as_in_webdataset() {
    let names = [
        "./",
        "./a.b/",
        "./a.b/._1.jpg",
        "./a.b/1.JPG",
        "./a.b/.DS_Store",
        "./a.b/1.seg.png",
        "README",
        "__MACOSX/2.jpg",
        "2.jpg",
        "__meta__/2.json",
        "2.cls",
    ];
    let (records, _folder) =
        open([tar(names.map(|name| (name, ""))), tar([("3.txt", "joined with cat")])].concat());
    assert_eq!(outline(records.unwrap()), ["a.b/1: jpg seg.png", "2: jpg cls", "3: txt"]);
}

#[test]
fn fields_are_typed_and_errors_list_those_that_exist() {
    let members = [
        ("0.cls", "7\n"),
        ("0.json", r#"{"size": {"w": 640}, "tags": [1, 2], "note": null}"#),
        ("0.txt", "a cat"),
    ];
    let (records, _folder) = open(tar(members));
    let record = all(records.unwrap().blocking()).remove(0);
    assert_eq!(
        (record.get::<u8>("cls").unwrap(), record.get::<f32>("json.size.w").unwrap()),
        (7, 640.0)
    );
    assert_eq!(
        (record.get::<String>("TXT").unwrap(), record.get::<Vec<i64>>("json.tags").unwrap()),
        ("a cat".into(), vec![1, 2])
    );
    assert_eq!(
        ["json.note", "png"].map(|name| record.get::<Option<i64>>(name).unwrap()),
        [None, None]
    );
    assert_eq!(
        record.to_json().unwrap(),
        r#"{"cls":{"bytes":2},"json":{"bytes":50},"txt":{"bytes":5}}"#
    );
    for (name, message) in [
        ("png", "no field `png`; the fields are `cls`, `json`, `txt`"),
        ("json.size.h", "the fields are `json.size.w`"),
        ("json.size.w", "is 640, not an integer that fits u8"),
        ("json.note", "is null"),
        ("txt.x", "`txt` is \"a cat\", not a struct"),
    ] {
        assert_error(&record.get::<u8>(name).unwrap_err(), ErrorKind::Corrupt, &[message]);
    }
}

#[test]
fn a_filter_selects_before_the_shuffle_and_columns_project() {
    let folder = folder_of(&sharded(&samples(30, 0), 10, "tar", webdataset));
    let records = || {
        Records::open(folder.path()).filter(["cls"], |record| Ok(record.get::<i64>("cls")? == 3))
    };
    let threes = records().images().blocking().unwrap().shuffle_blocks(1);
    assert_eq!(
        all(threes.blocking()).iter().map(|sample| sample.label).collect::<Vec<_>>(),
        [3; 6]
    );

    let by_key = records().filter([""; 0], |record| Ok(record.key() == "8")).columns(["cls"]);
    assert_eq!(outline(by_key.blocking().unwrap()), ["8: cls"; 3]);
    assert_error(
        &records().filter(["cls"], |_| Ok(false)).blocking().unwrap_err(),
        ErrorKind::NotFound,
        &["keeps none of the 30"],
    );
    let mistyped = Records::open(folder.path()).filter(["cls"], |record| record.get("clss"));
    assert_error(
        &mistyped.blocking().unwrap_err(),
        ErrorKind::Corrupt,
        &["no field `clss`", "train-00.tar"],
    );
}

#[test]
fn a_folder_is_what_most_of_its_files_are() {
    let samples = |names: &[&str]| {
        let folder = folder_of(
            &names.iter().map(|&name| (name.into(), tar([("1.txt", "")]))).collect::<Vec<_>>(),
        );
        Records::open(folder.path()).blocking().map(|records| records.samples())
    };
    assert_eq!(samples(&["1.jpg", "2.jpg", "3.jpg", "old.tar", "a.parquet", "b.csv"]).unwrap(), 3);
    assert_eq!(samples(&["1.tar", "2.tar", "figure.png", "b.csv"]).unwrap(), 2);
    assert_error(
        &samples(&["1.tar", "a.parquet"]).unwrap_err(),
        ErrorKind::Config,
        &["two formats"],
    );
}

#[test]
fn patterns_keep_the_order_of_their_braces_and_miss_no_shard() {
    let folder = folder_of(
        &[8, 9, 10].map(|n| (format!("in [here]/{n}.tar"), tar([(format!("{n}.txt"), "")]))),
    );
    std::fs::rename(folder.path().join("in [here]"), folder.path().join("in")).unwrap();
    let open = |pattern| Records::open(folder.path().join(pattern)).blocking();
    assert_eq!(outline(open("in/{8..10}.tar").unwrap()), ["8: txt", "9: txt", "10: txt"]);
    assert_eq!(outline(open("**/[19]*.tar").unwrap()), ["10: txt", "9: txt"]);
    assert_eq!(outline(open("in/9.tar").unwrap()), ["9: txt"]);
    assert_error(
        &open("in/{8..11}.tar").unwrap_err(),
        ErrorKind::NotFound,
        &["in/{8..11}.tar", ": 11.tar"],
    );
    assert_error(&open("in/{8..11.tar").unwrap_err(), ErrorKind::Config, &["not closed"]);

    std::fs::rename(folder.path().join("in"), folder.path().join("in [here]")).unwrap();
    assert_eq!(open("in [here]").unwrap().samples(), 3);
    assert_eq!(open("in [here]/*.tar").unwrap().samples(), 3);
}

#[test]
fn a_shard_cut_anywhere_is_refused_with_the_place() {
    let shard = tar([("0.txt", [b'a'; 700]), ("1.txt", [b'b'; 700])]);
    for end in (0..=3072).step_by(128) {
        let place = if end == 0 { "empty" } else { "byte " };
        assert_error(&refusal("cut.tar", &shard[..end]), ErrorKind::Corrupt, &["cut.tar", place]);
    }
    assert_error(
        &refusal("cut.tar", &shard[..2200]),
        ErrorKind::Corrupt,
        &["ends at byte 2200, within 1.txt"],
    );
    let zipped = gzip(&shard);
    for end in 0..zipped.len() {
        assert_error(
            &refusal("cut.tgz", &zipped[..end]),
            ErrorKind::Corrupt,
            &["cut.tgz", "truncated"],
        );
    }
    assert_error(&refusal("page.tar", &b"<html>".repeat(200)), ErrorKind::Corrupt, &["not a tar"]);
}

#[test]
fn members_that_would_be_lost_or_split_are_refused() {
    let apart = tar(["1.jpg", "2.jpg", "1.cls"].map(|name| (name, "")));
    assert_error(
        &refusal("a.tar", &apart),
        ErrorKind::Corrupt,
        &["1.cls, at byte 1024", "--sort=name"],
    );
    assert_error(
        &refusal("a.tar", &tar([("1.jpg", ""), ("1.JPG", "")])),
        ErrorKind::Corrupt,
        &["1.JPG", "twice"],
    );

    let (mut linked, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_entry_type(tar::EntryType::Link);
    header.set_size(0);
    linked.append_link(&mut header, "2.jpg", "1.jpg").unwrap();
    assert_error(
        &refusal("a.tar", &linked.into_inner().unwrap()),
        ErrorKind::Corrupt,
        &["2.jpg", "a link"],
    );
}

#[test]
fn a_sample_with_no_image_or_two_is_named() {
    let images = |members: &[&str]| {
        let folder = folder_of(&[("a.tar".into(), tar(members.iter().map(|name| (name, "1"))))]);
        failure(Records::open(folder.path()).images().blocking().unwrap().blocking())
    };
    assert_error(
        &images(&["1.jpg", "1.cls", "2.cls"]),
        ErrorKind::Corrupt,
        &["sample 1 (2 in ", "a.tar", "no image"],
    );
    assert_error(
        &images(&["1.jpg", "1.png"]),
        ErrorKind::Config,
        &["\"jpg\", \"png\"", "image_field"],
    );
}

#[test]
fn a_rewritten_shard_is_indexed_again_and_a_stale_copy_is_caught() {
    let (old, new) = (tar([("a.txt", ""), ("b.txt", "")]), tar([("a.txt", ""), ("c.txt", "")]));
    let (_, folder) = open(old);
    assert_eq!(block_on(Records::open(folder.path()).publish_index()).unwrap().samples, 2);
    std::thread::sleep(std::time::Duration::from_millis(30)); // A file's time may have a coarse grain.
    write(folder.path(), "shard.tar", &new);
    assert_eq!(outline(Records::open(folder.path()).blocking().unwrap()), ["a: txt", "c: txt"]);

    // Elsewhere only the size can vouch for the index, until a sample is read.
    let index = std::fs::read(folder.path().join(".forebay/shards")).unwrap();
    let copy = folder_of(&[("shard.tar".into(), new), (".forebay/shards".into(), index.clone())]);
    let error = failure(Records::open(copy.path()).blocking().unwrap().blocking());
    assert_error(&error, ErrorKind::Index, &["shard.tar", "stale", "byte 512", "forebay index"]);

    write(copy.path(), ".forebay/shards", &index[..index.len() - 9]);
    assert_eq!(outline(Records::open(copy.path()).blocking().unwrap()), ["a: txt", "c: txt"]);
}

#[test]
fn the_index_format_and_the_fingerprint_are_frozen() {
    // It leaves out the first sample, which shows that it is used.
    let header = br#"{"shard":{"origin":null,"name":"shard.tar","size":2048,"version":0},"columns":[],"parts":1}"#;
    let part = [512u64, 512, 1 | 1 << 32].map(u64::to_le_bytes);
    let mut index = [
        &b"FBAYSHRD\x01\0\0\0"[..],
        &(header.len() as u64).to_le_bytes(),
        header,
        part.as_flattened(),
        b"b",
    ]
    .concat();
    index.extend(xxhash_rust::xxh3::xxh3_64(&index).to_le_bytes());
    let folder = folder_of(&[
        ("shard.tar".into(), tar([("a.txt", ""), ("b.txt", "")])),
        (".forebay/shards".into(), index),
    ]);
    let records = Records::open(folder.path()).blocking().unwrap();
    assert_eq!(outline(records.clone()), ["b: txt"]);
    let checkpoint =
        serde_json::to_value(all(records.batch(1).blocking())[0].checkpoint()).unwrap();
    assert_eq!(checkpoint["fingerprint"], "1577d15903b18f65");
}
