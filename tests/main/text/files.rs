//! Files of token ids.

use super::*;
use crate::conformance::conform_source;
use crate::support::{assert_error, failure};
use forebay::ErrorKind::{Config, Corrupt, Limit};
use forebay::tokens::{TokenBatch, TokenFiles, TokenType};
use futures::executor::block_on;

fn stored<const N: usize>(documents: &[Range<u32>], bytes: fn(i64) -> [u8; N]) -> Vec<u8> {
    ended(documents).concat().into_iter().flat_map(bytes).collect()
}

fn narrow(documents: &[Range<u32>]) -> Vec<u8> {
    stored(documents, |id| (id as u16).to_le_bytes())
}

fn wide(documents: &[Range<u32>]) -> Vec<u8> {
    stored(documents, |id| (id as u32).to_le_bytes())
}

fn llm_c(magic: u32, version: u32, count: usize, tokens: &[u8]) -> Vec<u8> {
    let header = [magic, version, count as u32].into_iter().chain([0; 253]);
    header.flat_map(u32::to_le_bytes).chain(tokens.iter().copied()).collect()
}

fn npy(descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), data].concat()
}

fn megatron(documents: &[Range<u32>], dtype: TokenType) -> Files {
    let (text, out) = (folder(&gzip_shards(documents, 2)), tempfile::tempdir().unwrap());
    let counts =
        block_on(corpus(text.path(), 1).write_megatron(out.path().join("new/a.v1"), dtype))
            .unwrap();
    assert_eq!(counts.tokens, ended(documents).concat().len() as u64);
    ["a.v1.bin", "a.v1.idx"]
        .map(|name| (name.into(), std::fs::read(out.path().join("new").join(name)).unwrap()))
        .into()
}

#[test]
fn every_kind_of_file_gives_the_same_rows_and_conforms() {
    let documents = documents(60, 80);
    let (expected, count) =
        (cut(&ended(&documents), 50), |own: &[Range<u32>]| ended(own).concat().len());
    let with_empty =
        [shards(&documents, 3, "bin", narrow), vec![("part-001a.bin".into(), vec![])]].concat();
    let kinds = [
        (with_empty, Some(TokenType::U16)),
        (shards(&documents, 2, "npy", wide), Some(TokenType::U32)),
        (shards(&documents, 2, "bin", |own| llm_c(20240520, 1, count(own), &narrow(own))), None),
        (shards(&documents, 2, "bin", |own| llm_c(20240801, 7, count(own), &wide(own))), None),
        (
            shards(&documents, 2, "npy", |own| {
                npy("<u2", "False", &format!("{},", count(own)), &narrow(own))
            }),
            None,
        ),
        (
            shards(&documents, 2, "npy", |own| {
                npy(">i8", "True", &format!("{},", count(own)), &stored(own, i64::to_be_bytes))
            }),
            None,
        ),
        (megatron(&documents, TokenType::U16), None),
        (megatron(&documents, TokenType::I32), None),
    ];
    for (number, (files, dtype)) in kinds.into_iter().enumerate() {
        let open = |location: Location| {
            let files = TokenFiles::open(location, 50);
            let files = if number < 6 { files.end_token(END) } else { files };
            dtype.into_iter().fold(files, TokenFiles::dtype).blocking().unwrap()
        };
        let folder = folder(&files);
        assert_same(&read(open(folder.path().into())), &expected, &format!("kind {number}"));
        if number % 6 == 0 {
            conform_source(&as_rows(open(folder.path().into())), &expected);
            #[cfg(feature = "_s3-server")]
            {
                let bucket = crate::support::bucket::Bucket::with(&files);
                conform_source(&as_rows(open(bucket.location())), &expected);
            }
        }
    }
}

#[test]
fn labels_reach_across_rows_but_not_across_documents() {
    let ids = narrow(&[1..4, 4..8]);
    let files = [
        megatron(&[1..4, 4..8], TokenType::U16),
        vec![("b.bin".into(), ids.clone()), ("c.npy".into(), npy("<u2", "False", "3, 3", &ids))],
    ];
    let folder = folder(&files.concat());
    let labels = |name: &str, set: fn(TokenFiles) -> TokenFiles| {
        let rows = set(TokenFiles::open(folder.path().join(name), 2)
            .dtype(TokenType::U16)
            .keep_remainder())
        .blocking()
        .unwrap();
        let batch =
            all(rows.batch(5).collate(TokenBatch::with_pad_id(9).shifted_labels()).blocking())
                .remove(0);
        assert_eq!(batch.input_ids.as_slice(), [1, 2, 3, 0, 4, 5, 6, 7, 0, 9]);
        batch.token_labels.as_ref().unwrap().as_slice().to_vec()
    };
    let by_documents = [2, 3, 0, -100, 5, 6, 7, 0, -100, -100];
    assert_eq!(labels("a.v1.bin", |files| files), by_documents);
    assert_eq!(labels("b.bin", |files| files.end_token(END)), by_documents);
    assert_eq!(labels("b.bin", |files| files), [2, 3, 0, 4, 5, 6, 7, 0, -100, -100]);
    assert_eq!(labels("c.npy", |files| files), [2, 3, -100, 4, 5, -100, 7, 0, -100, -100]);
}

fn refusal(files: &[(&str, &[u8])], set: fn(TokenFiles) -> TokenFiles) -> forebay::Error {
    let folder =
        folder(&Vec::from_iter(files.iter().map(|file| (file.0.to_owned(), file.1.to_vec()))));
    set(TokenFiles::open(folder.path(), 2)).blocking().unwrap_err()
}

#[test]
fn an_index_that_disagrees_with_its_tokens_is_named() {
    let files = megatron(&[1..4, 4..8, 8..9], TokenType::U16);
    let (bin, idx) = (&files[0].1[..], &files[1].1[..]);
    let changed = |place: usize, byte: u8| [&idx[..place], &[byte], &idx[place + 1..]].concat();
    for (bin, idx, cause) in [
        (&bin[..16], idx.to_vec(), "sequence 1 ends at byte 18, but the `.bin` has 16 bytes"),
        (&[bin, bin].concat(), idx.to_vec(), "end at byte 22, but the `.bin` has 44 bytes"),
        (bin, idx[..60].to_vec(), "truncated: it ends at byte 60"),
        (bin, changed(17, 4), "sequence 1 has 5 tokens from byte 8"),
        (bin, changed(17, 7), "code 7"),
        (bin, changed(9, 2), "version 2"),
        (bin, changed(78, 9), "document 1 begins with sequence 9 of 3"),
    ] {
        assert_error(
            &refusal(&[("a.bin", bin), ("a.idx", &idx)], |files| files),
            Corrupt,
            &["a.bin", "a.idx", cause],
        );
    }
}

#[test]
fn files_that_are_cut_or_ambiguous_are_refused() {
    let ids = narrow(&[1..4, 4..8]);
    let (plain, as_u32): (fn(_) -> _, fn(TokenFiles) -> _) =
        (|files| files, |files| files.dtype(TokenType::U32));
    for (name, bytes, set, kind, cause) in [
        ("a.bin", ids.clone(), plain, Config, "16 or 32 bits"),
        ("a.bin", ids.clone(), as_u32, Corrupt, "18 bytes are not a whole number of u32"),
        ("a.bin", llm_c(20240520, 1, 10, &ids), plain, Corrupt, "promises 10 tokens"),
        ("a.bin", llm_c(20240520, 1, 9, &ids), as_u32, Config, "its ids are u16"),
        (
            "a.bin",
            llm_c(20240520, 1, 9, &ids),
            |files| files.end_token(70_000),
            Config,
            "cannot hold the end token",
        ),
        ("a.bin", b"version https://git-lfs.github.com/spec/".to_vec(), as_u32, Corrupt, "Git LFS"),
        ("a.npy", ids.clone(), plain, Corrupt, "no valid `.npy` header"),
        ("a.npy", npy("<u2", "False", "10,", &ids), plain, Corrupt, "promises 10 tokens"),
        ("a.npy", npy("<f2", "False", "9,", &ids), plain, Corrupt, "integers"),
        ("a.npy", npy("<u2", "True", "3, 3", &ids), plain, Corrupt, "Fortran"),
    ] {
        assert_error(&refusal(&[(name, &bytes)], set), kind, &[name, cause]);
    }
    assert_error(
        &refusal(&[("train.bin", &ids), ("val.bin", &ids)], plain),
        Config,
        &["train.bin and val.bin", "splits"],
    );
}

#[test]
fn an_id_that_is_too_large_for_its_type_is_named() {
    let (text, out) =
        (folder(&plain_shards(&[1..3, 65_530..65_537], 1)), tempfile::tempdir().unwrap());
    let written = block_on(
        corpus(text.path(), 1)
            .skip_bad_documents()
            .write_megatron(out.path().join("a"), TokenType::U16),
    );
    assert_error(
        &written.unwrap_err(),
        Limit,
        &["part-000.jsonl: line 2", "id 65536", "up to 65535"],
    );
    assert_eq!(std::fs::read_dir(out.path()).unwrap().count(), 0);

    write(out.path(), "a.bin", wide(&[1..3, 3_000_000_000..3_000_000_001]));
    let rows = TokenFiles::open(out.path(), 2).dtype(TokenType::U32).blocking().unwrap();
    let error =
        failure(rows.batch(2).collate(TokenBatch::with_pad_id(0).dtype::<i32>()).blocking());
    assert_error(&error, Corrupt, &["token 2 of", "a.bin", "3000000000", "too large for i32"]);
}
