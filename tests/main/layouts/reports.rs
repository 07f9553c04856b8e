//! What the user is told: descriptions, warnings, and the refusal of a checkpoint.

use super::Tree;
use crate::support::assert_mentions;
use crate::support::command::Shell;
use crate::support::pictures::jpeg;
use crate::support::shards::tar;
use serde_json::{Value, json};

fn shard(labels: [&str; 3]) -> Vec<u8> {
    let sample = |(label, n): (&str, u64)| {
        [(format!("{n}.jpg"), jpeg(n)), (format!("{n}.cls"), label.into())]
    };
    tar(labels.into_iter().zip(0..).flat_map(sample).filter(|member| !member.1.is_empty()))
}

#[test]
fn describe_names_the_files_the_splits_and_the_classes() {
    let tree = Tree::new().with("train.tar", shard(["dog", "", "dog"]));
    let tree = tree.with("test.tar", shard(["cat"; 3])).with("_old.tar", shard(["cat"; 3]));
    let text = Shell::new().run("describe --json", tree.root()).succeeds();
    let found: Value = serde_json::from_str(&text).unwrap();
    for (key, due) in [
        ("format", json!("tar")),
        ("splits", json!(["test", "train"])),
        ("split", json!("train")),
        ("image", json!("jpg")),
        ("label", json!("cls")),
        ("classes", json!([{"label": 0, "name": "dog", "count": 2}])),
        ("missing_labels", json!(1)),
    ] {
        assert_eq!(found[key], due, "{key}");
    }
    assert_eq!(found["files"]["names"], json!(["train.tar"]));
    assert_mentions(&found["passed_over"], &["_old.tar", "begins with `_`", "test.tar"]);
    assert_mentions(Shell::new().run("describe", tree.root()).succeeds(), &["0 dog: 2"]);
}

#[test]
fn a_warning_comes_once_until_it_is_answered_or_silenced() {
    let tree = Tree::new().with_pictures("a.jpg b.jpg");
    let warnings = |shell: Shell, flags: &str| {
        let outcome = shell.run(&format!("trace --batch 1 {flags}"), tree.root());
        assert_eq!(outcome.status, 0, "{}", outcome.err);
        outcome.err.matches("every label is 0").count()
    };
    assert_eq!(warnings(Shell::new(), ""), 1);
    assert_eq!(warnings(Shell::new(), "--unlabeled"), 0);
    assert_eq!(warnings(Shell::new().set("FOREBAY_WARNINGS", "off"), ""), 0);
    assert_eq!(Shell::new().trace("--batch 2", tree.root())[0].labels, None);
}

#[test]
fn scan_reports_missing_labels_and_reads_plain_records() {
    let tree = Tree::new().with("0.tar", shard(["1", "", "2"])).with_numbers("x.parquet", &[1, 2]);
    let outcome = Shell::new().run("scan", tree.path("0.tar"));
    outcome.fails(1, &["1 of 3 samples are bad"]);
    assert_mentions(outcome.out, &["no label"]);
    let outcome = Shell::new().run("scan", tree.path("x.parquet"));
    assert_mentions(&outcome.err, &["all 2 samples are sound"]);
}

#[test]
fn a_resume_notices_labels_that_were_rewritten_at_the_same_size() {
    let (tree, shell) = (Tree::new().with("0.tar", shard(["1", "2", "3"])), Shell::new());
    let flags = "--workload eval --batch 1 --steps 1 --checkpoint state";
    assert_eq!(shell.trace(flags, tree.root())[0].labels, Some(vec![1]));
    let tree = tree.with("0.tar", shard(["1", "2", "3"]));
    assert_eq!(shell.trace(flags, tree.root())[0].labels, Some(vec![2]));
    let tree = tree.with("0.tar", shard(["3", "2", "1"]));
    shell.run(&format!("trace {flags}"), tree.root()).fails(1, &["another run", "content"]);
}

#[test]
fn a_picture_that_is_touched_after_indexing_is_still_read() {
    let (tree, shell) = (Tree::new().with_pictures("cat/0.jpg dog/1.jpg"), Shell::new());
    let before = shell.trace("--batch 2", tree.root());
    shell.run("index", tree.root()).succeeds();
    let file = std::fs::File::options().write(true).open(tree.path("dog/1.jpg")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(shell.trace("--batch 2", tree.root()), before);
}

#[test]
fn classes_that_look_alike_are_pointed_out() {
    for (other, count) in [("Café", 1), ("cafe\u{301}", 1), ("café.", 1), ("tea", 0)] {
        let tree = Tree::new().with("0.tar", shard(["café", other, "café"]));
        let outcome = Shell::new().run("trace --batch 3", tree.root());
        assert_eq!(outcome.err.matches("are two classes").count(), count, "{other}");
    }
}
