//! Bad text gives one error that names the file and the place.

use super::*;
use crate::support::shards::tar;
use crate::support::{assert_error, warnings};
use forebay::ErrorKind::{Config, Corrupt, Limit, NotFound};
use forebay::tokens::Documents;

fn refusal(name: &str, bytes: impl AsRef<[u8]>, set: impl Fn(Corpus) -> Corpus) -> forebay::Error {
    let folder = folder(&[(name.into(), bytes.as_ref().into())]);
    set(corpus(folder.path(), 2)).blocking().unwrap_err()
}

const BAD_LINES: [(&[u8], &str); 8] = [
    (b"{\"text\": \"1..3", "not a JSON object"),
    (b"[\"1..3\"]", "not a JSON object"),
    (b"{\"text\": \"1..3\"} {}", "trailing characters"),
    (b"{\"body\": \"1..3\"}", "no field `text`; the fields are `body`"),
    (b"{\"text\": null}", "is null, not text"),
    (b"{\"text\": \"caf\xe9\"}", "not UTF-8"),
    (b"{\"text\": \"\\ud83d\"}", "not a JSON object"),
    (b"{\"text\": \"word\"}", "\"word\" is no range"),
];

#[test]
fn a_bad_line_is_named() {
    for (line, cause) in BAD_LINES {
        let text = [b"{\"text\": \"1..9\"}\r\n\r\n", line, b"\r\n{\"text\": \"1..9\"}"].concat();
        assert_error(
            &refusal("a.jsonl.gz", gzip(&text), |c| c),
            Corrupt,
            &["a.jsonl.gz: line 3: ", cause, "skip_bad_documents"],
        );
    }
    assert_error(
        &refusal("a.txt", b"1..3\n\0", |c| c.documents(Documents::Lines)),
        Corrupt,
        &["a.txt: line 2", "zero byte"],
    );
    assert_error(
        &refusal("a.txt", b"version https://git-lfs.github.com/spec/v1", |c| c),
        Corrupt,
        &["a.txt", "Git LFS"],
    );
    assert_error(
        &refusal("a.tar", tar([("0.txt", "1..3"), ("1.cls", "4")]), |c| c),
        Corrupt,
        &["a.tar: record 1", "`txt`"],
    );
    assert_error(
        &refusal("a.json", "[{\"body\": \"1..9\"}]", |c| c),
        Config,
        &["no field `text`", "`body`", "Corpus::field"],
    );
}

#[test]
fn bad_lines_are_passed_over_on_request_and_counted() {
    warnings::listen();
    let documents = documents(240, 900);
    let spoilt = |own: &[Range<u32>]| {
        let parts = own.chunks(15).zip(BAD_LINES);
        parts
            .flat_map(|(part, (line, _))| [json_lines(part).as_bytes(), line, b"\n"].concat())
            .collect()
    };
    let (clean, spoilt) =
        (folder(&plain_shards(&documents, 2)), folder(&shards(&documents, 2, "jsonl", spoilt)));
    let skipping = corpus(spoilt.path(), 300).skip_bad_documents();
    let counts = futures::executor::block_on(skipping.publish_index()).unwrap();
    assert_eq!((counts.skipped, counts.documents), (16, ended(&documents).len() as u64));
    let [found, expected] = [skipping, corpus(clean.path(), 300)]
        .map(|corpus| read(corpus.blocking().unwrap().shuffle(1)));
    assert_same(&found, &expected, "without the bad lines");
    assert_eq!(warnings::lines_with("passing over 16 of").len(), 1);
    // The index is there now, but the request is each reader's own.
    assert_error(
        &corpus(spoilt.path(), 300).blocking().unwrap_err(),
        Corrupt,
        &["part-000.jsonl: line 16", "skip_bad"],
    );
}

#[test]
fn a_cut_shard_is_an_error_even_where_bad_lines_are_passed_over() {
    let text = json_lines(&documents(3000, 9));
    let whole = [
        ("a.jsonl.gz", gzip(text.as_bytes())),
        #[cfg(feature = "compression")]
        ("a.jsonl.zst", zstd::encode_all(text.as_bytes(), 1).unwrap()),
    ];
    for (name, bytes) in whole {
        for len in [bytes.len() / 2, bytes.len() - 1] {
            assert_error(
                &refusal(name, &bytes[..len], Corpus::skip_bad_documents),
                Corrupt,
                &[name, "truncated", "bytes of content"],
            );
        }
        assert_error(&refusal(name, [], Corpus::skip_bad_documents), Corrupt, &[name, "empty"]);
    }
    assert_error(
        &refusal("a.jsonl", &text[..text.len() - 4], |c| c),
        Corrupt,
        &["a.jsonl: line 3000"],
    );
}

#[test]
fn a_document_past_the_limit_is_refused_before_it_is_read_whole() {
    let limited = |corpus: Corpus| corpus.max_document_bytes(1000).skip_bad_documents();
    // The file is cut far behind the limit, so reading the whole line would give another error.
    let endless =
        gzip(format!("{{\"text\": \"1..3\"}}\n{{\"text\": \"{}", " ".repeat(8 << 20)).as_bytes());
    for name in ["a.jsonl.gz", "a.txt.gz"] {
        let error = refusal(name, &endless[..endless.len() - 100], limited);
        assert_error(
            &error,
            Limit,
            &[name, ": line ", "limit of 1000 bytes", "max_document_bytes"],
        );
    }
    let long = format!("1..3{}", " ".repeat(2000));
    assert_error(
        &refusal("a.tar", tar([("7.txt", long.repeat(100))]), limited),
        Limit,
        &["a.tar: record 7"],
    );
    assert_error(
        &refusal("a.json", format!("[{{\"text\": \"{long}\"}}]"), limited),
        Limit,
        &["a.json: record"],
    );
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let line = "{\"text\": \"1..9\"}";
    assert_error(&refusal("a.csv", "id,text\n1,1..9", |c| c), Config, &["trimmed", "JSON Lines"]);
    assert_error(
        &refusal("a.jsonl", line, |c| c.packing(Packing::Split(0))),
        Config,
        &["at least 1 token"],
    );
    assert_error(
        &refusal("a.jsonl", line, |c| c.packing(Packing::Split(10))),
        NotFound,
        &["9 tokens", "row of 10"],
    );
    assert_error(
        &refusal("a.jsonl", line, |c| c.documents(Documents::Lines)),
        Config,
        &["only to plain text"],
    );
    assert_error(&refusal("a.jsonl", line, |c| c.threads(0)), Config, &["threads"]);
    let folder = folder(&[("train.jsonl".into(), line.into()), ("test.jsonl".into(), line.into())]);
    let refuse = |records: Records| {
        records.text(Counting::default()).packing(Packing::Split(2)).blocking().unwrap_err()
    };
    assert_error(&refuse(Records::open(folder.path())), Config, &["splits"]);
    assert_error(
        &refuse(Records::open(folder.path()).filter(["text"], |_| Ok(false))),
        Config,
        &["filter"],
    );
    let unpacked = Records::open(folder.path()).split("train").text(Counting::default());
    assert_error(&unpacked.blocking().unwrap_err(), Config, &["Corpus::packing"]);
}

#[test]
fn a_file_that_ends_within_a_line_is_not_passed_over() {
    for end in [&b"{\"text\": \"1.."[..], b"\0\0\0\0"] {
        let text = [b"{\"text\": \"1..9\"}\n", end].concat();
        let error = refusal("a.jsonl", text, Corpus::skip_bad_documents);
        assert_error(&error, Corrupt, &["a.jsonl", "line 2", "seems to be cut"]);
    }
}

#[test]
fn text_that_is_left_out_is_named() {
    warnings::listen();
    let line = "{\"text\": \"1..9\"}";
    for [(taken, content), (left, _)] in
        [[("a.jsonl", line), ("beside.txt", "")], [("a.txt", "1..9"), ("beside.md", "")]]
    {
        let folder = folder(&[(taken.into(), content.into()), (left.into(), "1..3".into())]);
        assert_eq!(corpus(folder.path(), 2).blocking().unwrap().samples(), 4);
        assert_eq!(warnings::lines_with(&format!("leaving out {left}")).len(), 1);
    }
}

#[test]
fn a_tars_members_are_read_as_the_same_files_are() {
    /// Each byte is an id.
    struct Raw;

    impl forebay::tokens::Tokenize for Raw {
        fn encode(&self, text: &str, ids: &mut Vec<u32>) -> forebay::Result<()> {
            ids.extend(text.bytes().map(u32::from));
            Ok(())
        }

        fn fingerprint(&self) -> u64 {
            1
        }
    }

    let files: [(_, &[u8]); 3] =
        [("0.txt", b"a\r\nb"), ("1.txt", b"\xef\xbb\xbfc"), ("2.txt", b"\xff\xfed\0e\0")];
    let apart = files.map(|(name, bytes)| (name.to_owned(), bytes.to_vec())).to_vec();
    for files in [apart, vec![("a.tar".into(), tar(files))]] {
        let folder = folder(&files);
        let rows = Records::open(folder.path()).text(Raw).packing(Packing::Split(6)).blocking();
        assert_eq!(read(rows.unwrap())[0].concat(), b"a\nbcde".map(i64::from));
    }
    let error = refusal("a.tar", tar([("0.txt", b"caf\xe9")]), |c| c);
    assert_error(&error, Corrupt, &["record 0", "not UTF-8"]);
}
