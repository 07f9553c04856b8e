//! Which files and splits are read.

use super::{Tree, labels, numbers};
use crate::support::pictures::jpeg;
use crate::support::shards::{gzip, tar};
use crate::support::{assert_error, assert_mentions};
use forebay::ErrorKind;
use std::io::Write;

#[test]
fn splits_are_never_mixed_whatever_they_are_called() {
    for [train, test] in [
        ["train.parquet", "eval.parquet"],
        ["Train/0.parquet", "Test/0.parquet"],
        ["train2017/0.parquet", "test2017/0.parquet"],
        ["train_data/0.parquet", "test_data/0.parquet"],
        ["default/partial-train/0.parquet", "default/partial-test/0.parquet"],
        ["split=train/0.parquet", "split=test/0.parquet"],
        ["c4-train.00000-of-00001.parquet", "c4-test.00000-of-00001.parquet"],
        ["data/train-00000-of-00001.parquet", "data/test-00000-of-00001.parquet"],
    ] {
        let tree = Tree::new().with_numbers(train, &[1, 2]).with_numbers(test, &[9]);
        let refusal = numbers(tree.records()).unwrap_err();
        assert_error(&refusal, ErrorKind::Config, &["splits", "`train`", "Records::split"]);
        assert_eq!(numbers(tree.records().split("train")).unwrap(), [1, 2], "{train}");
        assert_eq!(numbers(tree.records().split("test")).unwrap(), [9], "{test}");
        assert_eq!(numbers(tree.records().all_splits()).unwrap().len(), 3);
        assert_mentions(numbers(tree.records().split("other")).unwrap_err(), &["no split `other`"]);
    }
    let words =
        Tree::new().with_numbers("contest.parquet", &[1]).with_numbers("strain.parquet", &[2]);
    assert_eq!(numbers(words.records()).unwrap(), [1, 2]);
}

#[test]
fn a_card_names_the_configurations() {
    let card = "---\nconfigs:\n- config_name: en\n  data_files: en/*\n- config_name: fr\n  data_files:\n  \
                - split: train\n    path: fr/a*\n  - split: test\n    path: fr/b*\n---\n";
    let tree = Tree::new().with("README.md", card).with_numbers("en/a.parquet", &[1]);
    let tree = tree.with_numbers("fr/a.parquet", &[2]).with_numbers("fr/b.parquet", &[3]);
    let refusal = numbers(tree.records().split("train")).unwrap_err();
    assert_mentions(refusal, &["`en`", "`fr`", "Records::config"]);
    assert_eq!(numbers(tree.records().config("en")).unwrap(), [1]);
    assert_eq!(numbers(tree.records().config("fr").split("test")).unwrap(), [3]);
    assert_mentions(numbers(tree.records().config("de")).unwrap_err(), &["`de`"]);
}

#[test]
fn the_splits_of_pictures_number_their_classes_alike() {
    let tree = Tree::new().with_pictures("train/cat/0.jpg train/dog/1.jpg val/dog/2.jpg");
    assert_eq!(labels(tree.records().split("train").images()).unwrap(), [0, 1]);
    assert_eq!(labels(tree.records().split("validation").images()).unwrap(), [1]);
}

#[test]
fn what_writers_leave_beside_the_data_is_passed_over() {
    for extra in ["_temporary/0/part-0.parquet", "_copy.parquet", "cache-0f3a.arrow"] {
        let tree = Tree::new().with_numbers("part-0.parquet", &[1]).with_numbers(extra, &[2]);
        let tree = tree.with("_SUCCESS", "").with_pictures("logo.jpg");
        assert_eq!(numbers(tree.records()).unwrap(), [1], "{extra}");
    }
    let tree = Tree::new().with_numbers("a.parquet", &[1]).with_numbers("_b.parquet", &[2]);
    assert_eq!(numbers(tree.records().include_hidden()).unwrap(), [2, 1]);

    let shard = tar([("0.jpg", &jpeg(0)[..]), ("0.cls", b"7")]);
    let downloaded = Tree::new().with("00000.tar", shard).with_numbers("00000.parquet", &[1]);
    assert_eq!(labels(downloaded.with("00000_stats.json", "{}").records().images()).unwrap(), [7]);
}

fn compressed(bytes: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let mut xz = lzma_rust2::XzWriter::new(vec![], Default::default()).unwrap();
    let mut bz = bzip2::write::BzEncoder::new(vec![], Default::default());
    xz.write_all(bytes).and_then(|()| bz.write_all(bytes)).unwrap();
    [
        ("gz", gzip(bytes)),
        ("zst", zstd::encode_all(bytes, 1).unwrap()),
        ("xz", xz.finish().unwrap()),
        ("bz2", bz.finish().unwrap()),
    ]
}

#[test]
fn the_bytes_decide_the_format_and_the_compression() {
    let shard = |x: &str| tar([("0.x", x)]);
    for (format, first, second) in [
        ("jsonl", b"{\"x\":1}\n".to_vec(), b"{\"x\":2}\n".to_vec()),
        ("json", b"[{\"x\":1}]".to_vec(), b"[\n{\"x\":2}\n]".to_vec()),
        ("csv", b"x\n1\n".to_vec(), b"x\n2\n".to_vec()),
        ("tar", shard("1"), shard("2")),
    ] {
        for (suffix, bytes) in compressed(&second) {
            for name in [format!("b.{format}.{suffix}"), format!("b.{format}")] {
                let tree = Tree::new().with(&format!("a.{format}"), &first).with(&name, &bytes);
                assert_eq!(numbers(tree.records()).unwrap(), [1, 2], "{name} in {suffix}");
                let tree = tree.with(&name, &bytes[..bytes.len() - 5]);
                assert_error(&numbers(tree.records()).unwrap_err(), ErrorKind::Corrupt, &[&name]);
            }
        }
    }
    let tree = Tree::new().with_numbers("2024_0001_ab", &[1]).with_numbers("2024_0002_cd", &[2]);
    assert_eq!(numbers(tree.records()).unwrap(), [1, 2]);
}

#[test]
fn samples_below_a_dot_folder_are_kept() {
    let members = [(".cache/0.x", "1"), (".git/0.x", "8"), ("a/._1.x", "9"), ("a/1.x", "2")];
    assert_eq!(numbers(Tree::new().with("0.tar", tar(members)).records()).unwrap(), [1, 2]);
}

#[test]
fn a_sparse_member_of_a_pax_archive_is_refused() {
    let mut archive = tar::Builder::new(vec![]);
    archive.append_pax_extensions([("GNU.sparse.major", &b"1"[..])]).unwrap();
    let mut header = tar::Header::new_ustar();
    header.set_size(1);
    archive.append_data(&mut header, "0.x", &b"1"[..]).unwrap();
    let tree = Tree::new().with("0.tar", archive.into_inner().unwrap());
    assert_mentions(numbers(tree.records()).unwrap_err(), &["0.tar", "sparse"]);
}
