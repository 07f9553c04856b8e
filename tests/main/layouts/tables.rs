//! Tables keep every row and value, and only real manifests lead to other files.

use super::{Tree, labels, numbers, rows};
use crate::columnar::{parquet, table};
use crate::support::pictures::jpeg;
use crate::support::{all, assert_error, assert_mentions};
use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray, StructArray};
use forebay::ErrorKind;
use serde_json::{Value, json};
use std::sync::Arc;

fn rows_of(name: &str, text: &str) -> Value {
    rows(Tree::new().with(name, text).file(name)).unwrap()
}

#[test]
fn no_row_of_delimited_text_is_lost_or_joined() {
    for (name, text, count) in [
        ("t.csv", "word,count\nimage,3\nfile,4\n", 2),
        ("t.csv", "1.5,2\n3,4\n5,6\n", 3),
        ("t.csv", "a.wav,yes\nb.wav,no\n", 2),
        ("t.csv", "text\nText\nmore\n", 2),
        ("t.tsv", "id\ttext\n1\t\"Hello\n2\tplain\n3\tthere\"\n", 3),
    ] {
        let tree = Tree::new().with(name, text);
        assert_eq!(tree.file(name).blocking().unwrap().samples(), count, "{text}");
    }
    let texts = json!([{"text": "one; two"}, {"text": "three; four"}]);
    assert_eq!(rows_of("t.csv", "text\none; two\nthree; four\n"), texts);
}

#[test]
fn settings_override_the_header_the_delimiter_and_the_quotes() {
    let tree = Tree::new().with("t.csv", "0,1\n5,7\n").with("u.csv", "a:b\n\"1:2\"\n");
    let file = || tree.file("t.csv");
    assert_mentions(rows(file()).unwrap_err(), &["header or the first row", "Records::header"]);
    assert_eq!(rows(file().header(true)).unwrap(), json!([{"0": "5", "1": "7"}]));
    assert_eq!(rows(file().header(false)).unwrap()[0], json!({"column_1": "0", "column_2": "1"}));
    let bare = tree.file("u.csv").delimiter(':').quoting(false);
    assert_eq!(rows(bare).unwrap(), json!([{"a": "\"1", "b": "2\""}]));
}

#[test]
fn paths_and_urls_that_are_only_text_stay_text() {
    let code = json!({"path": "main.py", "content": "x = 1"});
    let tree = Tree::new().with("t.jsonl", code.to_string()).with("main.py", "other");
    assert_eq!(rows(tree.file("t.jsonl")).unwrap(), json!([code]));
    let web = json!([{"url": "https://example.org/a.jpg", "caption": "A cat"}]);
    assert_eq!(rows_of("t.csv", "url,caption\nhttps://example.org/a.jpg,A cat\n"), web);
    assert_eq!(
        rows_of("t.csv", "file,size\nsrc/a.rs,3\n"),
        json!([{"file": "src/a.rs", "size": "3"}])
    );
}

#[test]
fn manifests_name_pictures_by_id_in_lists_and_in_parquet() {
    let paths: ArrayRef = Arc::new(StringArray::from(vec!["b.jpg", "a.jpg"]));
    let by_path =
        parquet(&table([("path", paths), ("label", Arc::new(Int64Array::from(vec![1, 0])))]));
    for (name, bytes) in [
        ("t.csv", b"id,label\nb,1\na,0\n".to_vec()),
        ("t.txt", b"b.jpg 1\na.jpg 0\n".to_vec()),
        ("t.parquet", by_path),
    ] {
        let tree = Tree::new().with_pictures("a.jpg b.jpg").with(name, bytes);
        let images = all(tree.file(name).images().blocking().unwrap().blocking());
        let seen = images.iter().map(|sample| (sample.image.as_bytes().to_vec(), sample.label));
        assert!(seen.eq([(jpeg(1), 1), (jpeg(0), 0)]), "{name}");
    }
    let lines = "{\"image\":\"a.jpg\",\"x\":1}\n{\"x\":2}\n";
    let tree = Tree::new().with_pictures("a.jpg").with("t.jsonl", lines);
    assert_eq!(numbers(tree.file("t.jsonl")).unwrap(), [1, 2]);
    let error = labels(tree.file("t.jsonl").images().unlabeled()).unwrap_err();
    assert_error(&error, ErrorKind::Corrupt, &["line 2"]);
}

#[test]
fn shards_are_unified_as_pyarrow_does() {
    let integer = |n| Arc::new(Int64Array::from(vec![n])) as ArrayRef;
    let point = |fields: [(&str, i64); 2]| -> ArrayRef {
        Arc::new(
            StructArray::try_from(fields.map(|(name, n)| (name, integer(n))).to_vec()).unwrap(),
        )
    };
    let first = table([("x", integer(1)), ("at", point([("a", 1), ("b", 2)]))]);
    let second = table([
        ("at", point([("b", 4), ("a", 3)])),
        ("x", Arc::new(Float64Array::from(vec![2.5]))),
        ("__index_level_0__", integer(9)),
    ]);
    let tree = Tree::new().with("0.parquet", parquet(&first)).with("1.parquet", parquet(&second));
    let due = json!([{"x": 1.0, "at": {"a": 1, "b": 2}}, {"x": 2.5, "at": {"a": 3, "b": 4}}]);
    assert_eq!(rows(tree.records()).unwrap(), due);
}

#[test]
fn pythons_nan_is_a_number() {
    let tree = Tree::new().with("t.jsonl", r#"{"x": NaN, "y": -Infinity, "text": "NaN"}"#);
    let record = all(tree.records().blocking().unwrap().blocking()).remove(0);
    assert!(record.get::<f64>("x").unwrap().is_nan());
    assert_eq!(record.get::<f64>("y").unwrap(), f64::NEG_INFINITY);
    assert_eq!(record.get::<String>("text").unwrap(), "NaN");
}

#[test]
fn what_inflates_past_the_limit_is_refused_and_never_replaced() {
    let long: ArrayRef = Arc::new(StringArray::from(vec!["a".repeat(1 << 20)]));
    let long = table([("text", long)]);
    for (name, bytes) in [
        ("t.parquet", parquet(&long)),
        ("t.feather", crate::columnar::feather(&long)),
        ("t.csv.gz", crate::support::shards::gzip(&b"text\n".repeat(1 << 18))),
    ] {
        let tree = Tree::new().with(name, bytes);
        let records = tree.records().max_inflated_bytes(1 << 19).blocking();
        let lenient = forebay::OnCorrupt::ReplaceUpTo(9);
        let first =
            records.and_then(|records| records.on_corrupt(lenient).blocking().next().unwrap());
        assert_error(&first.unwrap_err(), ErrorKind::Limit, &[name, "max_inflated_bytes"]);
        assert!(rows(tree.records()).is_ok(), "{name}");
    }
}
