//! Dictionaries and cells as Python writes them.

use super::{data, python};
use crate::support::assert_error;
use forebay::ErrorKind;
use forebay::tokens::Vocabulary;
use std::collections::HashMap;

const DICTIONARY: &str = "formats/geneformer/token_dictionary.pkl";

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn pickles_hold_what_python_reads_from_them() {
    let made = python("cells.py", "pickles", &data(DICTIONARY));
    let names =
        (2..6).flat_map(|protocol| ["str", "str_"].map(|key| format!("{protocol} {key}.pkl")));
    let files = names.map(|name| (made.path().join(name), "ids.json", 3003));
    for (file, json, len) in files.chain([(data(DICTIONARY), "real.json", 25_426)]) {
        let due: HashMap<String, i64> =
            serde_json::from_slice(&std::fs::read(made.path().join(json)).unwrap()).unwrap();
        let vocabulary = Vocabulary::load(file).unwrap();
        assert!(vocabulary.len() == len && vocabulary.iter().all(|(token, id)| due[token] == id));
    }
    let medians = Vocabulary::load(data("formats/geneformer/gene_median_dictionary.pkl"));
    assert_error(
        &medians.unwrap_err(),
        ErrorKind::Corrupt,
        &["gene_median", "ENSG", "a float for its id"],
    );
}

#[cfg(feature = "parquet")]
#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn cells_from_hugging_face_give_their_rows_and_labels() {
    use forebay::Records;
    use forebay::tokens::{Lengths, Tasks, TokenBatch};

    let (made, vocabulary) =
        (python("cells.py", "cells", &data("")), Vocabulary::load(data(DICTIONARY)).unwrap());
    let rows: serde_json::Value =
        serde_json::from_slice(&std::fs::read(made.path().join("rows.json")).unwrap()).unwrap();
    for name in ["int32", "int16", "cells.parquet"] {
        let records = Records::open(made.path().join(name)).blocking().unwrap();
        let cells = records.clone().sequences("input_ids");
        assert_eq!(
            Lengths::of(&cells).unwrap().as_slice(),
            Lengths::of_field(&records, "length").unwrap().as_slice()
        );
        let tasks = Tasks::new().class("cell_type").class("stage").fit(&cells).unwrap();
        let collator = TokenBatch::new(&vocabulary).unwrap().tasks(tasks);
        let batches =
            crate::support::all(cells.shuffle_blocks(1).batch(50).collate(collator).blocking());
        assert_eq!(batches.len(), 50);
        for (batch, row) in batches.iter().flat_map(|batch| (0..50).map(move |row| (batch, row))) {
            let (due, len) = (
                &rows[batch.row_ids.row(row)[0] as usize],
                batch.attention_mask.row(row).iter().sum::<i64>(),
            );
            assert_eq!(
                due["input_ids"],
                serde_json::json!(batch.input_ids.row(row)[..len as usize])
            );
            let label = |task: &str| batch.labels[task].integers().unwrap().row(row)[0] as usize;
            assert_eq!(
                ["B", "NK", "T"].get(label("cell_type")).copied(),
                due["cell_type"].as_str()
            );
            assert_eq!([2, 10, 33][label("stage")], due["stage"]);
        }
    }
}
