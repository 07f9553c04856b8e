//! The files of each format's real writer, against its real reader. tests/python/arrays.py made both.

use super::{json, refusal};
use crate::conformance::conform_source;
use crate::support::bucket::Bucket;
use crate::support::fixtures::{frozen, in_memory, read};
use crate::support::shards::Files;
use crate::support::{all, assert_error, assert_mentions};
use forebay::{Dataset, ErrorKind, ImageBatch, Location, Records};
use serde_json::Value;

fn cases() -> Vec<(String, Option<String>, Vec<Value>)> {
    let text = String::from_utf8(read("data/arrays/expected.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn written() -> Files {
    let root = frozen("data/arrays");
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let named = |path: std::path::PathBuf| {
        (path.strip_prefix(&root).unwrap().to_str().unwrap().into(), std::fs::read(path).unwrap())
    };
    paths.filter(|path| path.is_file()).map(named).collect()
}

fn open(location: Location, split: &Option<String>) -> Dataset<Value> {
    let records = split.iter().fold(Records::open(location), Records::split);
    records.blocking().unwrap().par_map(|record, _| Ok(json(&record)))
}

#[test]
fn each_reader_equals_the_writers_own_and_conforms() {
    assert_eq!(cases().len(), 17);
    for (name, split, rows) in cases() {
        println!("{name}");
        conform_source(&open(frozen("data/arrays").join(&name).into(), &split), &rows);
    }
}

#[test]
fn a_bucket_gives_the_same_rows_and_takes_a_disks_checkpoint() {
    let bucket = Bucket::with(&written());
    for (name, split, rows) in cases() {
        let [local, remote] = [frozen("data/arrays").join(&name).into(), bucket.at(&name)]
            .map(|place| open(place, &split));
        assert_eq!(all(remote.clone().blocking()), rows, "{name}");
        let batches = |samples: &Dataset<Value>| samples.clone().shuffle(3).epochs(2).batch(1);
        let unbroken = all(batches(&local).blocking());
        let resumed = all(batches(&remote).resume(unbroken[0].checkpoint().clone()).blocking());
        assert!(
            resumed.iter().map(|batch| &**batch).eq(unbroken[1..].iter().map(|batch| &**batch)),
            "{name}"
        );
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_by_name() {
    let names = "plain.npz packed.npz fortran.npy structured.npy tensors.safetensors files.zip mds/shard.00000.mds \
                 mds-zstd/shard.00000.mds.zstd mnist/train-images-idx3-ubyte.gz cifar10/data_batch_1.bin";
    for name in names.split_whitespace() {
        let bytes = read(&format!("data/arrays/{name}"));
        for end in (0..bytes.len()).rev().step_by(bytes.len() / 40) {
            let error = refusal(Records::open(in_memory(name, &[(name, &bytes[..end])])));
            assert_error(&error, ErrorKind::Corrupt, &[name]);
        }
    }
}

#[test]
fn an_mds_shard_that_is_missing_or_replaced_is_an_error() {
    let file = |name: &str| read(&format!("data/arrays/mds/{name}"));
    let (index, shard) = (file("index.json"), file("shard.00000.mds"));
    let whole = ["index.json", "shard.00000.mds", "shard.00001.mds", "shard.00002.mds"]
        .map(|name| (format!("0/{name}"), file(name)));
    let with = |more: &[(&str, &[u8])]| {
        let files =
            whole.iter().map(|(name, bytes)| (&name[..], &bytes[..])).chain(more.iter().copied());
        refusal(Records::open(in_memory("", &Vec::from_iter(files))))
    };
    assert_error(
        &with(&[("1/index.json", &index)]),
        ErrorKind::NotFound,
        &["1/index.json lists shard.00000.mds, which is missing"],
    );
    assert_error(
        &with(&[("0/shard.00001.mds", &shard)]),
        ErrorKind::Corrupt,
        &["shard.00001.mds, which should have 783 bytes"],
    );
}

#[test]
fn a_pickled_mds_column_is_refused_unless_it_is_left_out() {
    let mut shard = read("data/arrays/mds/shard.00000.mds");
    let place = memchr::memmem::find(&shard, b"\"str\"").unwrap();
    shard[place..place + 5].copy_from_slice(b"\"pkl\"");
    let records = Records::open(in_memory("a.mds", &[("a.mds", &shard)]));
    assert_mentions(
        refusal(records.clone()),
        &["`text`", "a.mds", "pickled", "`Records::columns`"],
    );
    assert_eq!(
        all(records.columns(["label"]).blocking().unwrap().blocking())[0]
            .get::<i64>("label")
            .unwrap(),
        -2
    );
}

#[test]
fn arrays_of_pixels_are_labelled_images() {
    for (name, split, rows) in
        cases().into_iter().filter(|case| ["mnist", "cifar10"].contains(&&*case.0))
    {
        let images =
            Records::open(frozen("data/arrays").join(&name)).split(split.unwrap()).images();
        let (height, width, channels) = if name == "mnist" { (4, 5, 1) } else { (32, 32, 3) };
        let collator = ImageBatch::new(height, width, forebay::Cropping::whole())
            .channels(channels)
            .dtype::<u8>();
        let batch = all(images.blocking().unwrap().batch(rows.len()).collate(collator).blocking())
            .remove(0);
        for (number, row) in rows.iter().enumerate() {
            let levels = row["image"].to_string().replace(['[', ']'], "");
            assert!(
                levels.split(',').map(|level| level.parse::<u8>().unwrap()).eq(batch
                    .images
                    .row(number)
                    .iter()
                    .copied())
            );
            assert_eq!(batch.labels.row(number)[0], row["label"]);
        }
    }
}
