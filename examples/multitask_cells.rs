//! Geneformer's multi-task batches: padded genes, and a label for each task.
//!
//!     cargo run --release --features arrow --example multitask_cells -- \
//!         [DATASET --dictionary FILE --tasks A,B] [--batch N] [--print] [--unlabeled]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{RngExt, SeedableRng};
use forebay::tokens::{LengthGrouped, Lengths, PaddedTokens, Tasks, TokenBatch, Vocabulary};
use forebay::{Array, Error, Records, Result, Tail};
use serde_json::{Map, Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};

const USAGE: &str =
    "multitask_cells [DATASET --dictionary FILE --tasks A,B] [--batch N] [--print] [--unlabeled]";

fn main() -> Result<()> {
    let (arguments, generated) =
        (arguments::Arguments::parse(USAGE, &[0, 1]), tempfile::tempdir()?);
    let (dataset, dictionary, names): (String, PathBuf, String) = match arguments.plain.first() {
        Some(dataset) => (
            dataset.clone(),
            arguments
                .value("--dictionary")
                .ok_or_else(|| Error::other("a dataset needs its --dictionary"))?,
            arguments.value("--tasks").unwrap_or_default(),
        ),
        None => (
            make_cells(generated.path())?,
            generated.path().join("genes.json"),
            "cell_type,donor".into(),
        ),
    };
    let (vocabulary, size) =
        (Vocabulary::load(dictionary)?, arguments.value("--batch").unwrap_or(32));
    let cells = Records::open(dataset).blocking()?.sequences("input_ids");

    // A real run would `save` the fitted tasks, and `load` them for its validation split.
    let tasks = names.split(',').filter(|name| !name.is_empty()).fold(Tasks::new(), Tasks::class);
    let tasks = if arguments.value("--unlabeled") == Some(true) {
        tasks.unlabeled()
    } else {
        tasks.fit(&cells)?
    };
    let collator = TokenBatch::new(&vocabulary)?.tasks(tasks.clone());

    if arguments.value("--print") == Some(true) {
        for batch in cells.batch(size).collate(collator).blocking() {
            if writeln!(std::io::stdout(), "{}", as_json(&*batch?)).is_err() {
                break; // The pipe is closed.
            }
        }
        return Ok(());
    }

    println!("{} cells, {} tokens in the dictionary", cells.samples(), vocabulary.len());
    tasks.names().for_each(|task| println!("{task}: {:?}", tasks.classes(task).unwrap_or(&[])));
    let grouped = LengthGrouped::new(Lengths::of(&cells)?, size).tail(Tail::Short);
    let shuffled = cells.shuffle(42);
    for (order, batches) in [
        ("shuffled", shuffled.clone().batch(size).tail(Tail::Short)),
        ("grouped by length", shuffled.sample(grouped)),
    ] {
        let (mut genes, mut places) = (0, 0);
        for batch in batches.collate(collator.clone()).blocking() {
            let mask = &batch?.attention_mask;
            (genes, places) =
                (genes + mask.as_slice().iter().sum::<i64>(), places + mask.as_slice().len());
        }
        println!(
            "{order}: {:.1}% padding",
            100.0 * (places as f64 - genes as f64) / places.max(1) as f64
        );
    }
    Ok(())
}

fn as_json(batch: &PaddedTokens) -> Value {
    let rows = |array: &Array<i64>| {
        json!((0..array.shape()[0]).map(|row| array.row(row)).collect::<Vec<_>>())
    };
    let labels = batch
        .labels
        .iter()
        .map(|(task, labels)| (task.clone(), json!(labels.integers().map(Array::as_slice))));
    json!({"input_ids": rows(&batch.input_ids), "attention_mask": rows(&batch.attention_mask), "labels": Map::from_iter(labels)})
}

/// Writes a dictionary, and a table of cells of which some lack a type. Gives the table's path.
fn make_cells(folder: &Path) -> Result<String> {
    let names = ["<pad>".into(), "<mask>".into()]
        .into_iter()
        .chain((0..500).map(|gene| format!("GENE{gene}")));
    std::fs::write(folder.join("genes.json"), Value::from_iter(names.zip(0..)).to_string())?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut cell = || {
        let genes: Vec<i32> =
            (0..rng.random_range(20..200)).map(|_| rng.random_range(2..502)).collect();
        let kind = [Some("T"), Some("B"), Some("NK"), None][rng.random_range(0..4)];
        json!({"input_ids": genes, "cell_type": kind, "donor": rng.random_range(8..12)}).to_string()
            + "\n"
    };
    let table = folder.join("cells.jsonl");
    std::fs::write(&table, (0..2000).map(|_| cell()).collect::<String>())?;
    Ok(table.display().to_string())
}
