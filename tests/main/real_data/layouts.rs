//! Random layouts from the real Python writers, against the real readers.

use super::python;
use forebay::{Records, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct Expected {
    source: String,
    split: Option<String>,
    rows: Option<Vec<Map<String, Value>>>,
    pictures: Option<Vec<(usize, String)>>,
}

/// A CSV file's numbers are text until they are asked for, so all values are compared as text.
fn as_text(row: &Map<String, Value>) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let mut fields: Vec<_> = row.iter().map(|(name, value)| (name.clone(), text(value))).collect();
    fields.sort();
    fields
}

fn check(expected: Expected) -> Result<()> {
    let Expected { source, split, rows, pictures } = expected;
    let records = split.iter().fold(Records::open(&source), Records::split);
    if let Some(rows) = rows {
        let ours = records.blocking()?.blocking();
        let ours = ours.map(|row| Ok(as_text(&serde_json::from_str(&row?.to_json()?).unwrap())));
        let theirs = Vec::from_iter(rows.iter().map(as_text));
        assert_eq!(ours.collect::<Result<Vec<_>>>()?, theirs, "{source} {split:?}");
    } else {
        let images = records.images().blocking()?;
        let (classes, mut ours) = (images.classes().to_vec(), Vec::new());
        for sample in images.blocking() {
            let sample = sample?;
            let name = classes.get(sample.label as usize).cloned();
            ours.push((sample.image.size()?.width, name.unwrap_or(sample.label.to_string())));
        }
        assert_eq!(ours, pictures.unwrap(), "{source} {split:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs tests/python/requirements.txt"]
fn rows_splits_and_labels_are_those_of_the_real_readers() {
    let made = python("layouts.py", "random", "0".as_ref());
    let expected = std::fs::read(made.path().join("expected.json")).unwrap();
    let expected: Vec<Expected> = serde_json::from_slice(&expected).unwrap();
    assert!(expected.len() > 100);
    for entry in expected {
        let has_others = entry.split.as_deref().is_some_and(|split| split != "train")
            && Records::open(&entry.source).split("train").blocking().is_ok();
        if has_others && entry.rows.is_some() {
            assert!(Records::open(&entry.source).blocking().is_err(), "{} is mixed", entry.source);
        }
        check(entry).unwrap();
    }
}
