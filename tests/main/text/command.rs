//! The command on text.

use super::chat::tokenizer_json;
use super::*;
use crate::support::assert_mentions;
use crate::support::command::{Shell, join};

const TEXT: &str = "--workload text --tokenizer t.json --end-token </s> --length 5";

/// A shell whose folder has the tokenizer and `data`, and the ids of all the documents.
fn shell() -> (Shell, Vec<i64>) {
    let (shell, mut rng, mut ids) = (Shell::new(), rng(0), Vec::new());
    write(shell.home.path(), "t.json", tokenizer_json().to_string());
    for shard in 0..3 {
        let mut lines = String::new();
        for _ in 0..60 {
            let own: Vec<usize> =
                (0..rng.random_range(0..20)).map(|_| rng.random_range(0..3)).collect();
            lines += &format!(
                "{{\"text\": \"{}\"}}\n",
                String::from_iter(own.iter().map(|&word| ["a ", "b ", "c "][word]))
            );
            ids.extend(
                own.iter().map(|&word| word as i64 + 4).chain((!own.is_empty()).then_some(1)),
            );
        }
        write(shell.home.path(), &format!("data/{shard}.jsonl.gz"), gzip(lines.as_bytes()));
    }
    (shell, ids)
}

#[test]
fn trace_saves_the_documents_in_order_and_tokenize_writes_the_same() {
    let (shell, ids) = shell();
    let lines = shell.trace(&format!("{TEXT} --shuffle none --batch 100 --save out"), "data");
    let saved = |step| std::fs::read(shell.home.path().join(format!("out/{step}.npy"))).unwrap();
    assert_mentions(String::from_utf8_lossy(&saved(0)[..128]), &["'<i8'", "(100, 5)"]);
    let found: Vec<i64> = (0..lines.len())
        .flat_map(|step| bytemuck::pod_collect_to_vec::<u8, i64>(&saved(step)[128..]))
        .collect();
    assert_eq!(found, ids[..ids.len() / 5 * 5]);

    let wrote =
        shell.run("tokenize --tokenizer t.json --end-token </s> --out ids/all", "data").succeeds();
    assert_mentions(wrote, &[&format!("wrote {} tokens", ids.len()), "ids/all.bin"]);
    let again = shell.trace("--workload tokens --length 5 --shuffle none --batch 100", "ids");
    assert!(again.iter().map(|line| &line.hashes).eq(lines.iter().map(|line| &line.hashes)));
}

#[test]
fn a_trace_of_text_resumes_on_other_ranks() {
    let (shell, _) = shell();
    let flags = format!("{TEXT} --batch 12 --lanes 4 --epochs 2 --seed 3");
    let whole = shell.trace(&flags, "data");
    let ranks = |world: usize, more: &str| {
        let rank = |rank| {
            let _ = std::fs::copy(shell.home.path().join("saved"), shell.home.path().join("own"));
            shell.trace(&format!("{flags} --rank {rank} --world {world} {more}"), "data")
        };
        join(&Vec::from_iter((0..world).map(rank)))
    };
    assert_eq!(ranks(2, "--steps 9"), whole[..9]);
    shell.trace(&format!("{flags} --steps 9 --checkpoint saved"), "data");
    assert_eq!(ranks(5, "--checkpoint own"), whole[9..]);

    write(shell.home.path(), "t.json", tokenizer_json().to_string().replace("\"c\":6", "\"c\":7"));
    shell
        .run(&format!("trace {flags} --checkpoint saved"), "data")
        .fails(1, &["saved: ", "the tokenizer was"]);
}

#[test]
fn index_shows_progress_and_bench_counts_tokens() {
    let (shell, ids) = shell();
    let indexed = shell.run(&format!("index {TEXT} --shuffle blocks"), "data");
    assert_mentions(&indexed.err, &["indexing: 0%", "indexing: 100%"]);
    assert_mentions(indexed.succeeds(), &[&format!("indexed {} tokens", ids.len()), "3 shards"]);
    let share = |rank| {
        shell.run(&format!("index {TEXT} --publish --rank {rank} --world 2"), "data").succeeds()
    };
    assert_mentions(
        share(1) + &share(0),
        &["when the other shares are done", "the whole index is published"],
    );

    let figures = shell.run(&format!("bench {TEXT} --epochs 1 --json"), "data").succeeds();
    let figures: serde_json::Value = serde_json::from_str(&figures).unwrap();
    assert_eq!(figures["samples"], ids.len() / 5 / 64 * 64);
    assert_eq!(
        figures["tokens_per_s"].as_f64(),
        figures["samples_per_s"].as_f64().map(|rows| 5.0 * rows)
    );
}

#[test]
fn mistakes_name_their_flags() {
    let (shell, _) = shell();
    let trace = |flags: &str| shell.run(&format!("trace --batch 2 {flags}"), "data");
    trace("--tokenizer t.json").fails(2, &["--tokenizer needs --workload text"]);
    trace(&TEXT.replace("--length 5", "")).fails(2, &["--length is needed"]);
    trace(&TEXT.replace("</s>", "<eos>")).fails(2, &["t.json has no token \"<eos>\""]);
    trace(&format!("{TEXT} --shuffle full")).fails(2, &["--shuffle blocks or none"]);
    trace(&format!("{TEXT} --text-field body"))
        .fails(1, &["0.jsonl.gz: line 1", "no field `body`", "--text-field"]);

    write(shell.home.path(), "data/3.jsonl", "{\"text\": \"a\"}\nnull");
    trace(TEXT).fails(1, &["3.jsonl: line 2", "--skip-bad-documents"]);
    let skipped = trace(&format!("{TEXT} --skip-bad-documents"));
    assert_mentions(&skipped.err, &["passing over 1 of", "3.jsonl: line 2"]);
    skipped.succeeds();
}

#[test]
fn an_id_for_a_token_and_a_folder_for_a_prefix_are_refused() {
    let (shell, _) = shell();
    let tokenize = |flags| shell.run(&format!("tokenize --tokenizer t.json {flags}"), "data");
    tokenize("--end-token 1 --out ids/all").fails(2, &["the id 1 is \"</s>\""]);
    tokenize("--end-token </s> --out ids/").fails(2, &["names a folder"]);
}
