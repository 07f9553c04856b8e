//! The same documents give the same rows, however and wherever they are stored.

use super::*;
use crate::support::shards::tar;
use forebay::BlockShuffle;
use forebay::tokens::Documents;

type Writer = fn(&[Range<u32>]) -> Vec<u8>;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn lines(documents: &[Range<u32>], ending: &str) -> String {
    documents.iter().map(|document| text_of(document) + ending).collect()
}

fn webdataset(documents: &[Range<u32>]) -> Vec<u8> {
    let members =
        |(n, document)| [(format!("{n}.cls"), "1".into()), (format!("{n}.txt"), text_of(document))];
    tar(documents.iter().enumerate().flat_map(members))
}

#[cfg(feature = "parquet")]
fn table(documents: &[Range<u32>]) -> arrow_array::RecordBatch {
    let column = |value: fn(&Range<u32>) -> String| {
        std::sync::Arc::new(arrow_array::StringArray::from_iter_values(documents.iter().map(value)))
            as _
    };
    arrow_array::RecordBatch::try_from_iter([
        ("path", column(|_| "a.py".into())),
        ("text", column(text_of)),
    ])
    .unwrap()
}

fn formats() -> Vec<(&'static str, Writer)> {
    vec![
        ("jsonl", |own| json_lines(own).into()),
        ("json.gz", |own| {
            own.chunks(50).flat_map(|part| gzip(json_lines(part).as_bytes())).collect()
        }),
        #[cfg(feature = "compression")]
        ("jsonl.zst", |own| zstd::encode_all(json_lines(own).as_bytes(), 1).unwrap()),
        ("ndjson", |own| utf16(&json_lines(own).replace('\n', "\r\n"))),
        ("json", |own| format!("[\n{}]", json_lines(own).trim().replace('\n', ",\n")).into()),
        ("tar", webdataset),
        ("tar.gz", |own| gzip(&webdataset(own))),
        #[cfg(feature = "parquet")]
        ("parquet", |own| {
            let groups = parquet::file::properties::WriterProperties::builder()
                .set_max_row_group_row_count(Some(37));
            let mut writer = parquet::arrow::ArrowWriter::try_new(
                vec![],
                table(own).schema(),
                Some(groups.build()),
            )
            .unwrap();
            writer.write(&table(own)).and_then(|()| writer.into_inner()).unwrap()
        }),
        #[cfg(feature = "parquet")]
        ("arrow", |own| {
            let mut writer =
                arrow_ipc::writer::StreamWriter::try_new(vec![], &table(own).schema()).unwrap();
            own.chunks(23).for_each(|part| writer.write(&table(part)).unwrap());
            writer.into_inner().unwrap()
        }),
    ]
}

fn shuffled(corpus: Corpus) -> Vec<Row> {
    read(
        corpus
            .keep_remainder()
            .blocking()
            .unwrap()
            .shuffle_blocks(BlockShuffle::new(1).lanes(3).window_bytes(1)),
    )
}

#[test]
fn every_format_gives_the_same_rows_from_a_disk_and_from_a_bucket() {
    let documents = documents(300, 900);
    let (expected, mut every) = (cut(&ended(&documents), 700), ended(&documents).concat());
    every.sort_unstable();
    for (extension, write) in formats() {
        let files = shards(&documents, 2, extension, write);
        let folder = folder(&files);
        assert_same(&read(corpus(folder.path(), 700).blocking().unwrap()), &expected, extension);
        let local = shuffled(corpus(folder.path(), 700));
        let mut ids = local.concat().concat();
        ids.sort_unstable();
        assert_same(&ids, &every, extension);
        #[cfg(feature = "_s3-server")]
        {
            let bucket = crate::support::bucket::Bucket::with(&files);
            assert_same(&shuffled(corpus(bucket.location(), 700)), &local, extension);
        }
    }
}

#[test]
fn json_lines_as_people_save_them_shuffle_as_clean_ones_do() {
    let documents = documents(200, 900);
    let clean = shuffled(corpus(folder(&plain_shards(&documents, 2)).path(), 700));
    let variants: [fn(String) -> String; 8] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', " \n\n\t\n\u{feff}") + "\u{1a}",
        |text| text.trim_end().into(),
        |text| text.replace("[1,", "[NaN,"),
        |text| text.replace("..", "\\u002e."),
        |text| text.replace("], \"text", "], \"Text"),
        // One line ends just where a read does.
        |text| format!("{}\r\n{text}", " ".repeat((256 << 10) - 1)),
    ];
    for (number, variant) in variants.into_iter().enumerate() {
        let folder = folder(&shards(&documents, 2, "jsonl", |own| variant(json_lines(own)).into()));
        assert_same(&shuffled(corpus(folder.path(), 700)), &clean, &format!("variant {number}"));
    }
}

#[test]
fn a_field_may_be_nested() {
    let member = |ids| format!("{{\"page\": {{\"body\": \"{ids}\"}}}}");
    let folder = folder(&[
        ("a.jsonl".into(), member("1..4").into()),
        ("b.tar".into(), tar([("0.json", member("5..8"))])),
    ]);
    let row =
        |name, field| read(corpus(folder.path().join(name), 4).field(field).blocking().unwrap());
    assert_eq!(row("a.jsonl", "page.body"), [[[1, 2, 3, 0]]]);
    assert_eq!(row("b.tar", "json.page.body"), [[[5, 6, 7, 0]]]);
}

#[test]
fn plain_text_has_files_paragraphs_or_lines_as_documents() {
    let text = "1..3\n3..4\n \n\n4..6\n";
    for bytes in
        [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), gzip(&utf16(text))]
    {
        let folder = folder(&[
            ("a.txt".into(), bytes),
            ("b.txt".into(), "9..10".into()),
            ("c.txt".into(), vec![]),
        ]);
        let row = |documents| {
            read(
                corpus(folder.path(), 99).documents(documents).keep_remainder().blocking().unwrap(),
            )
            .concat()
        };
        assert_eq!(row(Documents::Files), [&[1, 2, 3, 4, 5, 0][..], &[9, 0]]);
        assert_eq!(row(Documents::Paragraphs), [&[1, 2, 3, 0][..], &[4, 5, 0], &[9, 0]]);
        assert_eq!(row(Documents::Lines), [&[1, 2, 0][..], &[3, 0], &[4, 5, 0], &[9, 0]]);
    }
    let documents = documents(200, 900);
    let expected = shuffled(corpus(folder(&plain_shards(&documents, 2)).path(), 700));
    for (unit, ending) in [(Documents::Lines, "\r\n"), (Documents::Paragraphs, "\n\n")] {
        let folder = folder(&shards(&documents, 2, "py", |own| lines(own, ending).into()));
        let text = Records::open(folder.path()).format("text").text(Counting::default());
        assert_same(
            &shuffled(text.end_token(END).packing(Packing::Split(700)).documents(unit)),
            &expected,
            ending,
        );
    }
}

#[test]
fn the_tokenizer_gets_plain_text_with_line_feeds() {
    let folder = folder(&[("a.txt".into(), "\u{feff}1..3\r\n3..4\r4..5 \n".into())]);
    let check = |document: &mut forebay::tokens::Document| {
        assert_eq!(document.text, "1..3\n3..4\n4..5 \n");
        Ok(())
    };
    assert_eq!(
        read(corpus(folder.path(), 5).rewrite("", 0, check).blocking().unwrap()),
        [[[1, 2, 3, 4, 0]]]
    );
}

#[cfg(feature = "_s3-server")]
#[test]
fn the_ranks_together_fetch_compressed_shards_about_once() {
    use crate::support::bucket::{Bucket, URL, location};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    let bucket = Bucket::with(&gzip_shards(&documents(4000, 1000), 48));
    let reads = std::sync::Arc::new(AtomicU64::new(0));
    let counter = reads.clone();
    let proxy = crate::support::proxy::proxy(&bucket, move |request| {
        counter.fetch_add(
            (request.head.starts_with("GET") && request.head.contains(".gz ")).into(),
            Relaxed,
        );
        None
    });
    let rows = corpus(location(&proxy.url(), URL), 512).blocking().unwrap();
    assert!(reads.swap(0, Relaxed) <= 50, "indexing is one pass");
    let settings = BlockShuffle::new(1).window_bytes(1);
    for rank in (0..4).map(|index| forebay::Rank::new(index, 4).unwrap()) {
        all(rows.clone().shuffle_blocks(settings).rank(rank).batch(64).blocking());
    }
    assert!((48..=57).contains(&reads.load(Relaxed)), "{reads:?}");
}
