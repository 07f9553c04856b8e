//! Real tokenizers against `tokenizers` and `transformers` in Python, and Megatron's own reader.
//! `FOREBAY_TEST_TOKENIZERS` names the folder that `tests/python/text.py fetch` has filled.

use super::assert_same;
use crate::real_data::python;
use crate::support::all;
use forebay::Records;
use forebay::tokens::{Chat, Packing, TokenFiles, TokenType, Tokenize, Tokenizer};
use serde::Deserialize;
use std::path::{Path, PathBuf};

fn tokenizers() -> PathBuf {
    std::env::var_os("FOREBAY_TEST_TOKENIZERS").expect("FOREBAY_TEST_TOKENIZERS is set").into()
}

fn json<T: serde::de::DeserializeOwned>(path: impl AsRef<Path>) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The folders that the script has written, one for each case.
fn cases(out: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(out).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir()).collect()
}

#[test]
#[ignore = "needs real tokenizers, and Python's"]
fn tokenizers_ids_are_equal_on_real_text_and_awkward_strings() {
    let out = python("text.py", "ids", &tokenizers());
    let (texts, cases): (Vec<String>, _) = (json(out.path().join("texts.json")), cases(out.path()));
    assert!(cases.len() >= 6 && texts.len() > 1000);
    let mut faults = Vec::new();
    for case in cases {
        let tokenizer = Tokenizer::load(case.join("tokenizer.json")).unwrap();
        let expected: Vec<Vec<u32>> = json(case.join("ids.json"));
        for (text, expected) in texts.iter().zip(&expected) {
            let mut ids = Vec::new();
            tokenizer.encode(text, &mut ids).unwrap();
            if ids != *expected {
                let place = ids.iter().zip(expected).take_while(|(a, b)| a == b).count();
                let [ids, expected] =
                    [&ids, expected].map(|all| Vec::from_iter(all.iter().skip(place).take(6)));
                faults.push(format!(
                    "{:?}: {:?}: {ids:?}, not {expected:?}",
                    case.file_name(),
                    String::from_iter(text.chars().take(60))
                ));
            }
        }
        let corpus = Records::open(out.path().join("texts.jsonl.gz"))
            .text(tokenizer)
            .packing(Packing::Split(512));
        let rows = super::read(corpus.keep_remainder().blocking().unwrap());
        if !rows.concat().concat().into_iter().eq(expected.concat().into_iter().map(i64::from)) {
            faults.push(format!("{case:?}: the rows differ"));
        }
    }
    assert!(faults.is_empty(), "{} faults: {:#?}", faults.len(), &faults[..faults.len().min(40)]);
}

#[derive(Deserialize)]
struct Rendered {
    input_ids: Vec<i64>,
    assistant_masks: Vec<u8>,
}

#[test]
#[ignore = "needs real tokenizers, and transformers"]
fn tokenizers_chat_ids_and_masks_equal_those_of_transformers() {
    let out = python("text.py", "chats", &tokenizers());
    assert!(cases(out.path()).len() >= 8);
    for case in cases(out.path()) {
        let tokenizer = Tokenizer::load(case.join("tokenizer.json")).unwrap();
        let chat = Chat::load(&tokenizer, case.join("tokenizer_config.json")).unwrap();
        let expected: Vec<Rendered> = json(case.join("expected.json"));
        let sequences =
            all(Records::open(case.join("chats.jsonl")).blocking().unwrap().chats(chat).blocking());
        assert_eq!(sequences.len(), expected.len());
        for (sequence, Rendered { input_ids, assistant_masks }) in
            sequences.into_iter().zip(expected)
        {
            let ids = sequence.tokens.to_vec();
            let what = format!(
                "{case:?}: {:?}",
                tokenizer.decode(&Vec::from_iter(ids.iter().map(|&id| id as u32)))
            );
            assert_same(&ids, &input_ids, &what);
            let labels = input_ids
                .iter()
                .zip(assistant_masks)
                .map(|(&id, mask)| if mask == 1 { id } else { -100 });
            assert_same(&sequence.token_labels.unwrap().to_vec(), &Vec::from_iter(labels), &what);
        }
    }
}

#[test]
#[ignore = "needs megatron-core"]
fn megatron_reads_what_is_written_and_writes_what_is_read() {
    let documents = super::documents(100, 300);
    let (text, ended) =
        (super::folder(&super::gzip_shards(&documents, 3)), super::ended(&documents));
    for dtype in [TokenType::U16, TokenType::I32] {
        let prefix = text.path().join("out/ours");
        futures::executor::block_on(
            super::corpus(text.path().join("*.gz"), 1).write_megatron(&prefix, dtype),
        )
        .unwrap();
        let out = python("text.py", "megatron", &prefix);
        assert_eq!(json::<Vec<Vec<i64>>>(out.path().join("documents.json")), ended);
        for extension in ["bin", "idx"] {
            let [ours, theirs] = [&prefix, &out.path().join("same")]
                .map(|prefix| std::fs::read(prefix.with_extension(extension)).unwrap());
            assert!(ours == theirs, "the {extension} files differ");
        }
        let rows = TokenFiles::open(out.path().join("sentences.bin"), 64).blocking().unwrap();
        assert_same(&super::read(rows), &super::cut(&ended, 64), "documents of several sequences");
    }
}
