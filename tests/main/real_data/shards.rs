//! Shards against their real writers and readers.

use super::{data, python};
use crate::support::command::Shell;
use crate::support::{all, assert_mentions};
use forebay::{Record, Records};
use serde_json::Value;

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn the_photos_give_the_same_hashes_and_labels_in_every_format() {
    let (made, shell) = (python("shards.py", "photos", &data("")), Shell::new());
    let hashes = |source: &_| -> Vec<_> {
        shell
            .trace("--workload eval --batch 100", source)
            .into_iter()
            .flat_map(|line| line.hashes)
            .collect()
    };
    let labels = |source: &_| -> Vec<_> {
        all(Records::open(source)
            .images()
            .blocking()
            .unwrap()
            .par_map(|sample, _| Ok(sample.label))
            .blocking())
    };
    let expected = (hashes(&data("photos")), (0..1000).step_by(2).collect());
    let shards = ["ustar", "pax/*.tar", "gnu.tar", "gnu.tar.gz", "hub", "saved/train"]
        .map(|name| made.path().join(name));
    for source in shards.iter().chain([&data("photos.csv")]) {
        assert!((hashes(source), labels(source)) == expected, "{}", source.display());
    }
    for records in
        [Records::open(&shards[4]), Records::open(made.path().join("saved")).split("test")]
    {
        assert_eq!(records.images().blocking().unwrap().classes()[999], "class 999");
    }
}

/// Writers differ in the names that they give a map's keys and values.
fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) || b.contains_key("key") => {
            a.len() == b.len() && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => ours == theirs,
    }
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn the_format_suites_read_as_in_pyarrow_and_tarfile() {
    let (mut files, mut faults) = (0, Vec::new());
    for folder in ["formats/parquet", "formats/webdataset"].map(data) {
        let references = python("shards.py", "rows", &folder);
        for reference in std::fs::read_dir(&references).unwrap() {
            let path = reference.unwrap().path();
            let theirs: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let json = |record: forebay::Result<Record>| {
                Ok(serde_json::from_str::<Value>(&record?.to_json()?).unwrap())
            };
            let records = Records::open(folder.join(path.file_stem().unwrap())).blocking();
            let ours = records.and_then(|records| {
                records.blocking().map(json).collect::<forebay::Result<Value>>()
            });
            files += 1;
            match ours {
                Ok(ours) if theirs.is_null() || same(&ours, &theirs) => {}
                Err(error) if theirs == serde_json::json!([]) => {
                    assert_eq!(error.kind(), forebay::ErrorKind::NotFound)
                }
                Err(error) if path.ends_with("dict-page-offset-zero.parquet.json") => {
                    assert_mentions(error, &["non-standard Thrift type"])
                }
                // pyarrow overflows on its last date, which is in the year 290000.
                Ok(ours) if path.ends_with("int96_from_spark.parquet.json") => {
                    let mut expected = theirs;
                    expected[5]["a"] = 9089380393200000000i64.into();
                    assert_eq!(ours, expected);
                }
                Ok(ours) => faults.push(format!(
                    "{path:?}: {:.300} is not {:.300}",
                    ours.to_string(),
                    theirs.to_string()
                )),
                Err(error) => faults.push(format!("{path:?}: {error}")),
            }
        }
    }
    assert!(files > 60 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn parquet_files_hold_the_values_of_their_expected_csvs() {
    for name in [
        "delta_binary_packed",
        "delta_byte_array",
        "delta_encoding_optional_column",
        "delta_encoding_required_column",
    ] {
        let path = |end| data(&format!("formats/parquet/{name}{end}"));
        let expected: Vec<_> = csv::Reader::from_path(path("_expect.csv"))
            .unwrap()
            .records()
            .map(Result::unwrap)
            .collect();
        let records = all(Records::open(path(".parquet")).blocking().unwrap().blocking());
        assert_eq!(records.len(), expected.len());
        for (record, expected) in records.iter().zip(expected) {
            let text = |field| {
                record
                    .get::<Option<String>>(field)
                    .or_else(|_| record.get::<i64>(field).map(|n| Some(n.to_string())))
            };
            assert!(
                record.fields().map(|field| text(field).unwrap().unwrap_or_default()).eq(&expected),
                "{record:?}"
            );
        }
    }
}
