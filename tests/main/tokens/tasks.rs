//! Labels for several tasks.

use super::{collated, rows};
use crate::support::{assert_error, write};
use forebay::tokens::{Fields, Sequence, Tasks, TokenBatch};
use forebay::{Dataset, ErrorKind, Records};
use tempfile::TempDir;

const CELLS: &str = r#"{"genes": [5, 6], "row": 40, "kind": "T", "dose": 10, "age": 1.5, "marks": [1, 0], "more": {"x": [0.5]}}
{"genes": [7], "row": 41, "kind": "B", "dose": 2, "age": 3, "marks": null, "more": {}}
{"genes": [], "row": 42, "kind": "NK", "dose": null, "marks": [null, true], "more": null}
{"genes": [8], "row": 43, "kind": "B", "dose": 2.0, "age": -0.25, "marks": [7, 8], "more": {"x": [2]}}"#;

fn table(name: &str, text: &str) -> (TempDir, Dataset<Sequence>) {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), name, text);
    let records = Records::open(folder.path().join(name)).blocking().unwrap();
    (folder, records.sequences(Fields::new("genes").id("row")))
}

fn declared() -> Tasks {
    Tasks::new()
        .class("kind")
        .class("dose")
        .integer("row")
        .float("age")
        .integers("marks", 2)
        .floats("more.x", 1)
}

fn with(tasks: Tasks) -> TokenBatch {
    TokenBatch::with_pad_id(0).tasks(tasks)
}

#[test]
fn each_kind_of_label_stays_with_its_row_and_a_missing_one_is_ignored() {
    let (_folder, cells) = table("cells.jsonl", CELLS);
    let batch = collated(cells.clone(), with(declared().fit(&cells.shuffle(1).epochs(3)).unwrap()))
        .unwrap();
    let integers = |task: &str| batch.labels[task].integers().unwrap();
    let floats = |task: &str| batch.labels[task].floats().unwrap();
    assert_eq!(
        [integers("kind").as_slice(), integers("dose").as_slice()],
        [[2, 0, 1, 0], [1, 0, -100, 0]]
    );
    assert_eq!([integers("row").as_slice(), batch.row_ids.as_slice()], [[40, 41, 42, 43]; 2]);
    assert_eq!(rows(integers("marks")), [[1, 0], [-100, -100], [-100, 1], [7, 8]]);
    assert_eq!(
        [floats("age").as_slice(), floats("more.x").as_slice()],
        [[1.5, 3.0, -100.0, -0.25], [0.5, -100.0, -100.0, 2.0]]
    );
    assert_eq!([floats("age").shape(), floats("more.x").shape()], [&[4][..], &[4, 1]]);
}

#[test]
fn tasks_come_from_their_declaration_and_not_from_the_first_row() {
    let one = || Sequence::new(vec![1]);
    let samples = [
        one().label("extra", 1),
        one().label("a", 4).label("b", None::<f32>),
        one().label("b", 0.5).label("a", f64::NAN),
    ];
    let batch = collated(
        samples.into_iter().collect(),
        with(Tasks::new().integer("a").float("b").ignore(-1, 9.0)),
    )
    .unwrap();
    assert!(batch.labels.keys().eq(["a", "b"]));
    assert_eq!(batch.labels["a"].integers().unwrap().as_slice(), [-1, 4, -1]);
    assert_eq!(batch.labels["b"].floats().unwrap().as_slice(), [9.0, 9.0, 0.5]);
}

#[test]
fn unlabelled_data_gives_empty_labels_for_each_task() {
    let (_folder, cells) = table("cells.jsonl", r#"{"genes": [5], "row": 0}"#);
    let batch = collated(cells, with(declared().unlabeled())).unwrap();
    assert_eq!((batch.labels.len(), batch.input_ids.as_slice()), (6, &[5][..]));
    assert_eq!(
        [
            batch.labels["marks"].integers().unwrap().shape(),
            batch.labels["age"].floats().unwrap().shape()
        ],
        [[0]; 2]
    );
}

#[test]
fn saved_classes_serve_a_split_that_lacks_some_and_refuse_a_new_one() {
    let (folder, cells) = table("cells.jsonl", CELLS);
    let path = folder.path().join("tasks.json");
    Tasks::new()
        .class("kind")
        .class("dose")
        .ignore(-1, f32::NAN)
        .fit(&cells)
        .unwrap()
        .save(&path)
        .unwrap();
    let tasks = Tasks::load(&path).unwrap();
    assert_eq!(tasks.classes("dose").unwrap(), ["2", "10"]);

    let (_other, validation) =
        table("more.csv", "genes,row,kind,dose\n[1],0,T,10\n[2],1,,2\n[3],2,mast,2\n");
    let batch =
        collated(validation.clone().subset(0..2), with(tasks.clone().fit(&validation).unwrap()))
            .unwrap();
    assert_eq!(
        ["kind", "dose"].map(|task| batch.labels[task].integers().unwrap().as_slice()),
        [[2, -1], [1, 0]]
    );
    assert_error(
        &collated(validation, with(tasks)).unwrap_err(),
        ErrorKind::Corrupt,
        &["sample 2", "more.csv", "`kind` is \"mast\""],
    );

    write(folder.path(), "tasks.json", r#"{"forebay_tasks": 2}"#);
    assert_error(&Tasks::load(&path).unwrap_err(), ErrorKind::Config, &["tasks.json", "version 2"]);
}

#[test]
fn bad_tasks_name_their_column() {
    let (_folder, cells) = table("cells.jsonl", CELLS);
    for (tasks, kind, message) in [
        (Tasks::new().integer("sex"), ErrorKind::Config, "no field `sex`; the fields are"),
        (Tasks::new().class("kind"), ErrorKind::Config, "`kind` has no classes yet"),
        (Tasks::new().integer("age"), ErrorKind::Corrupt, "`age` is 1.5, not an integer"),
        (Tasks::new().floats("marks", 3), ErrorKind::Corrupt, "`marks` is [1,0], not a list of 3"),
        (Tasks::new().float("age").integer("age"), ErrorKind::Config, "`age` is declared twice"),
        (Tasks::new().class_of("kind", ["B", "B"]), ErrorKind::Config, "a class twice"),
    ] {
        assert_error(&collated(cells.clone(), with(tasks)).unwrap_err(), kind, &[message]);
    }
    assert_error(
        &Tasks::new().class("knid").fit(&cells).unwrap_err(),
        ErrorKind::Config,
        &["no field `knid`"],
    );
    assert_error(
        &Tasks::new().class("more.y").fit(&cells).unwrap_err(),
        ErrorKind::Config,
        &["no sample has a label"],
    );
    let (_folder, wrong) = table("cells.jsonl", r#"{"input_ids": [5], "row": 0}"#);
    assert_error(
        &collated(wrong, with(Tasks::new())).unwrap_err(),
        ErrorKind::Config,
        &["no field `genes`"],
    );
}
