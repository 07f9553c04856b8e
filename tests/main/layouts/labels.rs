//! Labels are found where they are, and never invented.

use super::{Tree, labels};
use crate::columnar::{parquet, table};
use crate::support::pictures::jpeg;
use crate::support::shards::tar;
use crate::support::{assert_error, assert_mentions};
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Int64Array, RecordBatch, StringArray};
use forebay::{ErrorKind, ImageFolder};
use std::sync::Arc;

/// A tar of three pictures, each with one of `values` as its member `field`, unless that is empty.
fn shard(field: &str, values: [&str; 3]) -> Tree {
    let sample = |(value, n): (&str, u64)| {
        [(format!("{n}.jpg"), jpeg(n)), (format!("{n}.{field}"), value.into())]
    };
    let members = values.into_iter().zip(0..).flat_map(sample);
    Tree::new().with("0.tar", tar(members.filter(|member| !member.1.is_empty())))
}

fn pictures(count: u64) -> (&'static str, ArrayRef) {
    ("image", Arc::new(BinaryArray::from_iter_values((0..count).map(jpeg))))
}

fn manifest(text: &str) -> Tree {
    Tree::new().with_pictures("a.jpg b.jpg c.jpg").with("list.csv", text)
}

#[test]
fn a_metadata_file_labels_its_folder() {
    let lines = r#"{"file_name":"b.jpg","label":"dog"}
{"file_name":"a.jpg","label":"cat"}"#;
    for (name, text) in
        [("metadata.csv", "file_name,label\nb.jpg,dog\na.jpg,cat\n"), ("metadata.jsonl", lines)]
    {
        let tree = Tree::new().with_pictures("a.jpg b.jpg").with(name, text);
        assert_eq!(labels(tree.records().images()).unwrap(), [1, 0]);
        assert_eq!(ImageFolder::open(tree.root()).blocking().unwrap().classes(), ["cat", "dog"]);
    }
}

#[test]
fn a_tar_has_its_labels_in_members_in_json_or_in_folders() {
    let json = [r#"{"label":4}"#, r#"{"label":0}"#, r#"{"label":4}"#];
    for (tree, due) in [
        (shard("output.cls", ["4", "0", "4"]), [4, 0, 4]),
        (shard("json", json), [4, 0, 4]),
        (shard("cls", ["dog", "cat\n", "dog"]), [1, 0, 1]),
        (shard("txt", ["A dog.", "A cat.", "A dog."]), [0, 0, 0]),
    ] {
        assert_eq!(labels(tree.records().images()).unwrap(), due);
    }
    let members = ["all/dog/0.jpg", "all/cat/1.jpg", "all/dog/2.jpg"].map(|name| (name, jpeg(0)));
    let tree = Tree::new().with("0.tar", tar(members));
    assert_eq!(labels(tree.records().images()).unwrap(), [1, 0, 1]);
}

#[test]
fn a_sample_with_no_label_is_corrupt() {
    let column = Arc::new(Int64Array::from(vec![Some(3), None, Some(5)]));
    for tree in [
        shard("cls", ["3", "", "5"]),
        shard("cls", ["", "3", "5"]),
        Tree::new().with("0.parquet", parquet(&table([pictures(3), ("label", column)]))),
    ] {
        let error = labels(tree.records().images()).unwrap_err();
        assert_error(&error, ErrorKind::Corrupt, &["no label"]);
    }
}

#[test]
fn a_table_has_its_labels_in_partitions_or_in_any_likely_column() {
    let part = parquet(&table([pictures(1)]));
    let tree = Tree::new().with("label=7/0.parquet", &part).with("label=10/0.parquet", &part);
    assert_eq!(labels(tree.records().images()).unwrap(), [10, 7]);
    assert_eq!(labels(tree.records().hive_partitioning(false).images()).unwrap(), [0, 0]);

    let columns: [(_, ArrayRef); 2] = [
        ("species", Arc::new(StringArray::from(vec!["owl", "emu", "owl"]))),
        ("label", Arc::new(BooleanArray::from(vec![true, false, true]))),
    ];
    for column in columns {
        let tree = Tree::new().with("0.parquet", parquet(&table([pictures(3), column])));
        assert_eq!(labels(tree.records().images()).unwrap(), [1, 0, 1]);
    }
}

#[test]
fn no_label_is_made_of_an_index_ids_captions_or_fractions() {
    for text in [
        ",path\n0,a.jpg\n1,b.jpg\n2,c.jpg\n",
        "id,path\n17,a.jpg\n4,b.jpg\n9,c.jpg\n",
        "path,caption\na.jpg,A cat.\nb.jpg,A dog.\nc.jpg,A cat.\n",
        "path,mos\na.jpg,2.5\nb.jpg,10.5\nc.jpg,2.5\n",
    ] {
        assert_eq!(labels(manifest(text).file("list.csv").images()).unwrap(), [0; 3], "{text}");
    }
    let tree = manifest("path,label\na.jpg,2.5\nb.jpg,10.5\nc.jpg,2.5\n");
    let images = || tree.file("list.csv").images();
    assert_mentions(labels(images()).unwrap_err(), &["fractions", "labels_as_names"]);
    assert_eq!(labels(images().labels_as_names()).unwrap(), [1, 0, 1]);
}

#[test]
fn shards_classes_are_matched_by_name() {
    let shard = |names: [&str; 2]| {
        let rows = table([pictures(2), ("label", Arc::new(Int64Array::from(vec![0, 1])))]);
        let features = serde_json::json!({"label": {"_type": "ClassLabel", "names": names}});
        let stated = serde_json::json!({"info": {"features": features}}).to_string();
        let schema = (*rows.schema()).clone().with_metadata([("huggingface", stated)]);
        parquet(&RecordBatch::try_new(schema.into(), rows.columns().to_vec()).unwrap())
    };
    let tree = Tree::new().with("0.parquet", shard(["cat", "dog"]));
    let tree = tree.with("1.parquet", shard(["dog", "fox"]));
    let images = || tree.records().images();
    assert_eq!(images().blocking().unwrap().classes(), ["cat", "dog", "fox"]);
    assert_eq!(labels(images()).unwrap(), [0, 1, 1, 2]);
    assert_eq!(labels(images().classes(["fox", "dog", "cat"])).unwrap(), [2, 1, 1, 0]);
    assert_eq!(labels(images().labels_as_numbers()).unwrap(), [0, 1, 0, 1]);
}

#[test]
fn a_setting_that_matches_nothing_is_an_error() {
    for tree in [
        shard("cls", ["1", "2", "3"]),
        Tree::new().with_pictures("cat/0.jpg dog/1.jpg"),
        Tree::new().with("0.parquet", parquet(&table([pictures(1)]))),
        Tree::new().with_pictures("a.jpg").with("metadata.csv", "file_name,label\na.jpg,1\n"),
    ] {
        for images in [
            tree.records().images().label_field("nonsense"),
            tree.records().images().image_field("nonsense"),
            tree.records().split("nonsense").images(),
            tree.records().config("nonsense").images(),
            tree.records().format("nonsense").images(),
        ] {
            assert_mentions(images.blocking().unwrap_err(), &["nonsense"]);
        }
        assert!(tree.records().path_column("nonsense").images().blocking().is_err());
    }
}
