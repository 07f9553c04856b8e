//! Parquet and Arrow files.

use crate::conformance::conform_source;
use crate::support::bucket::Bucket;
use crate::support::pictures::folder_of;
use crate::support::shards::{Files, samples, sharded};
use crate::support::{all, assert_error, failure};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use forebay::{Dataset, ErrorKind, LabeledImage, OnCorrupt, Record, Records};
use parquet::file::properties::WriterProperties;
use std::sync::Arc;

const GROUP: usize = 4;

pub fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn groups(table: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    (0..table.num_rows())
        .step_by(GROUP)
        .map(|row| table.slice(row, GROUP.min(table.num_rows() - row)))
}

pub fn parquet(table: &RecordBatch) -> Vec<u8> {
    let settings = WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY);
    let settings = settings
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(2)
        .set_write_batch_size(2);
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), table.schema(), Some(settings.build()))
            .unwrap();
    groups(table).for_each(|group| writer.write(&group).and_then(|()| writer.flush()).unwrap());
    writer.into_inner().unwrap()
}

pub fn arrow_stream(table: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    groups(table).for_each(|group| writer.write(&group).unwrap());
    writer.into_inner().unwrap()
}

pub fn feather(table: &RecordBatch) -> Vec<u8> {
    let lz4 = IpcWriteOptions::default()
        .try_with_compression(Some(arrow_ipc::CompressionType::LZ4_FRAME));
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &table.schema(), lz4.unwrap()).unwrap();
    groups(table).for_each(|group| writer.write(&group).unwrap());
    writer.into_inner().unwrap()
}

type Writer = fn(&RecordBatch) -> Vec<u8>;
const WRITERS: [(&str, Writer); 3] =
    [("parquet", parquet), ("arrow", arrow_stream), ("feather", feather)];

/// With Hugging Face's image struct. An empty image becomes a null one.
fn pictures(samples: &[LabeledImage]) -> RecordBatch {
    let bytes = samples
        .iter()
        .map(|sample| Some(sample.image.as_bytes()).filter(|bytes| !bytes.is_empty()));
    let paths = StringArray::from(vec!["a.jpg"; samples.len()]);
    let image =
        table([("bytes", Arc::new(BinaryArray::from_iter(bytes))), ("path", Arc::new(paths))]);
    let labels = Int64Array::from_iter_values(samples.iter().map(|sample| sample.label));
    table([("image", Arc::new(StructArray::from(image))), ("label", Arc::new(labels))])
}

fn shards_of(samples: &[LabeledImage], (extension, write): (&str, Writer)) -> Files {
    sharded(samples, 11, extension, |samples| write(&pictures(samples)))
}

fn numbers(name: &str, values: &[i64]) -> RecordBatch {
    table([(name, Arc::new(Int64Array::from(values.to_vec())))])
}

fn lines(records: forebay::Result<Dataset<Record>>) -> String {
    all(records.unwrap().blocking()).iter().map(|record| record.to_json().unwrap()).collect()
}

#[test]
fn each_format_conforms_on_disk_and_in_a_bucket() {
    let samples = samples(25, 0);
    for writer in WRITERS {
        let files = shards_of(&samples, writer);
        let (folder, bucket) = (folder_of(&files), Bucket::with(&files));
        for location in [folder.path().into(), bucket.location()] {
            conform_source(&Records::open(location).images().blocking().unwrap(), &samples);
        }
    }
}

#[test]
fn lists_dictionaries_and_nulls_are_typed() {
    let table = table([
        (
            "ids",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([
                Some(vec![Some(5), Some(-6)]),
                Some(vec![]),
                None,
            ])),
        ),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter(["cat", "dog", "cat"]))),
        ("score", Arc::new(Float32Array::from(vec![Some(0.5), None, Some(f32::NAN)]))),
    ]);
    for (extension, write) in WRITERS {
        let folder = folder_of(&[(format!("t.{extension}"), write(&table))]);
        let expected = r#"{"ids":[5,-6],"kind":"cat","score":0.5}{"ids":[],"kind":"dog","score":null}{"ids":null,"kind":"cat","score":"NaN"}"#;
        assert_eq!(lines(Records::open(folder.path()).blocking()), expected);

        let records =
            all(Records::open(folder.path()).columns(["ids"]).blocking().unwrap().blocking());
        assert_eq!(
            (records[0].get::<Vec<i16>>("ids").unwrap(), records[2].key()),
            (vec![5, -6], format!("t.{extension}#2"))
        );
        assert_error(
            &records[0].get::<Vec<u32>>("ids").unwrap_err(),
            ErrorKind::Corrupt,
            &["[5,-6]", "u32"],
        );
        assert_error(
            &records[0].get::<String>("kind").unwrap_err(),
            ErrorKind::Corrupt,
            &["the fields are `ids`"],
        );
        let error = Records::open(folder.path()).columns(["id"]).blocking().unwrap_err();
        assert_error(
            &error,
            ErrorKind::Config,
            &["no field `id`; the fields are `ids`, `kind`, `score`"],
        );
    }
}

#[test]
fn parquet_fetches_only_the_columns_and_pages_that_it_needs() {
    let bucket = Bucket::with(&shards_of(
        &samples(11, 0)
            .into_iter()
            .map(|sample| {
                let noise =
                    crate::support::pictures::picture(100, 100, sample.label as u64).into_raw();
                LabeledImage { image: forebay::EncodedImage::new(noise), ..sample }
            })
            .collect::<Vec<_>>(),
        WRITERS[0],
    ));
    let fetched = |records: Dataset<Record>| {
        let stats = records.stats();
        all(records.blocking());
        stats.summary().fetched_bytes
    };
    assert!(
        fetched(Records::open(bucket.location()).columns(["label"]).blocking().unwrap()) < 1000
    );
    // One page holds two images of 30 kB.
    assert!(
        (30_000..65_000)
            .contains(&fetched(Records::open(bucket.location()).blocking().unwrap().subset([5])))
    );
}

#[test]
fn a_window_over_many_shards_reads_each_footer_and_group_once() {
    let shard = parquet(&numbers("n", &[1, 2, 3, 4]));
    let bucket = Bucket::with(
        &(0..200).map(|n| (format!("{n}.parquet"), shard.clone())).collect::<Vec<_>>(),
    );
    let server = crate::support::proxy::proxy(&bucket, |_| None);
    let location = crate::support::bucket::location(&server.url(), crate::support::bucket::URL);
    let records = Records::open(location).blocking().unwrap();
    server.take_requests();
    let batches = records.shuffle_blocks(forebay::BlockShuffle::new(1).lanes(2)).batch(20);
    assert_eq!(all(batches.blocking()).len(), 40);
    // At most one request in twenty is hedged, after the first ten.
    assert!(server.take_requests().len() <= 400 + 30);
}

#[test]
fn a_null_image_names_its_row_and_can_be_replaced() {
    let mut samples = samples(14, 0);
    samples[12].image = forebay::EncodedImage::new(vec![]);
    for writer in WRITERS {
        let folder = folder_of(&shards_of(&samples, writer));
        let images = Records::open(folder.path()).images().blocking().unwrap();
        assert_error(
            &failure(images.clone().blocking()),
            ErrorKind::Corrupt,
            &["row 1 of ", "train-01.", "`image`", "null"],
        );
        assert_eq!(
            all(images.on_corrupt(OnCorrupt::ReplaceUpTo(1)).shuffle_blocks(1).blocking()).len(),
            14
        );
    }
}

#[test]
fn differing_schemas_name_both_shards_and_the_column() {
    let both =
        |other: ArrayRef| table([("other", other), ("n", Arc::new(Int8Array::from(vec![2])))]);
    for (extension, write) in WRITERS {
        let shards = [
            both(Arc::new(Int64Array::from(vec![0]))),
            both(Arc::new(StringArray::from(vec!["x"]))),
            numbers("n", &[3]),
        ];
        let folder = folder_of(&[0, 1, 2].map(|n| (format!("{n}.{extension}"), write(&shards[n]))));
        let refusal =
            |pattern: &str| Records::open(folder.path().join(pattern)).blocking().unwrap_err();
        assert_error(
            &refusal("[01].*"),
            ErrorKind::Corrupt,
            &["`other` is integer in ", "/0.", "but text in ", "/1."],
        );
        assert_error(&refusal("[02].*"), ErrorKind::Corrupt, &["but missing in ", "/2."]);
        assert_eq!(
            lines(Records::open(folder.path()).columns(["n"]).blocking()),
            r#"{"n":2}{"n":2}{"n":3}"#
        );
    }
}

#[test]
fn a_cut_file_is_refused_and_a_damaged_one_never_crashes() {
    for (extension, write) in WRITERS {
        let (name, whole) = (format!("bad.{extension}"), write(&numbers("n", &[1, 2, 3, 4, 5, 6])));
        for end in (0..whole.len()).step_by(8) {
            let error = Records::open(folder_of(&[(name.clone(), whole[..end].to_vec())]).path())
                .blocking()
                .unwrap_err();
            assert_error(&error, ErrorKind::Corrupt, &[&name, "truncated", &format!("byte {end}")]);
        }
        for place in (0..whole.len()).step_by(3) {
            let mut damaged = whole.clone();
            damaged[place] ^= 0x55;
            let folder = folder_of(&[(name.clone(), damaged)]);
            let read = |records: Dataset<Record>| {
                records.blocking().take(9).try_for_each(|record| record?.to_json().map(drop))
            };
            if let Err(error) = Records::open(folder.path()).blocking().and_then(read) {
                assert!(error.kind() != ErrorKind::Panic, "{name}, byte {place}: {error}");
            }
        }
    }
}

#[test]
fn splits_are_chosen_and_never_mixed() {
    let state =
        |file: &str| format!(r#"{{"_data_files": [{{"filename": "{file}"}}]}}"#).into_bytes();
    let saved = folder_of(&[
        ("dataset_dict.json".into(), br#"{"splits": ["train", "odd"]}"#.to_vec()),
        ("train/state.json".into(), state("data.arrow")),
        ("train/dataset_info.json".into(), b"{}".to_vec()),
        ("train/data.arrow".into(), arrow_stream(&numbers("n", &[1]))),
        ("train/cache-1f.arrow".into(), arrow_stream(&numbers("n", &[9]))),
        ("odd/state.json".into(), state("gone.arrow")),
    ]);
    let hub = folder_of(&[
        ("README.md".into(), vec![]),
        ("data/train-00000-of-00001.parquet".into(), parquet(&numbers("n", &[1]))),
        ("data/odd-00000-of-00001.parquet".into(), parquet(&numbers("n", &[2]))),
    ]);
    for folder in [&saved, &hub] {
        let records = || Records::open(folder.path());
        assert_eq!(lines(records().split("train").blocking()), r#"{"n":1}"#);
        assert_error(
            &records().blocking().unwrap_err(),
            ErrorKind::Config,
            &["`train`", "`odd`", "Records::split"],
        );
        assert_error(
            &records().split("test").blocking().unwrap_err(),
            ErrorKind::Config,
            &["no split `test`"],
        );
    }
    let both = hub.path().join("data/{train,odd}-00000-of-00001.parquet");
    assert_eq!(lines(Records::open(both).blocking()), r#"{"n":1}{"n":2}"#);
    assert_eq!(lines(Records::open(saved.path().join("train")).blocking()), r#"{"n":1}"#);
    let error = Records::open(saved.path()).split("odd").blocking().unwrap_err();
    assert_error(&error, ErrorKind::NotFound, &["odd/gone.arrow is missing"]);
}

#[test]
fn token_lists_of_any_width_are_read_and_a_null_within_one_is_corrupt() {
    let lists =
        [Some(vec![Some(5), Some(-6)]), Some(vec![]), Some(vec![Some(7)]), Some(vec![None])];
    let wide = lists
        .iter()
        .map(|list| Some(list.as_ref()?.iter().map(|id| id.map(i32::from)).collect::<Vec<_>>()));
    let both = table([
        ("narrow", Arc::new(ListArray::from_iter_primitive::<Int8Type, _, _>(lists.clone()))),
        ("wide", Arc::new(LargeListArray::from_iter_primitive::<Int32Type, _, _>(wide))),
    ]);
    for ((extension, write), name) in WRITERS.into_iter().zip(["narrow", "wide", "narrow"]) {
        let folder = folder_of(&[(format!("ids.{extension}"), write(&both))]);
        let sequences = Records::open(folder.path()).blocking().unwrap().sequences(name);
        let tokens = sequences.par_map(|sequence, _| Ok(sequence.tokens.to_vec()));
        assert_eq!(all(tokens.clone().blocking().take(3)), [vec![5, -6], vec![], vec![7]]);
        assert_error(&failure(tokens.blocking()), ErrorKind::Corrupt, &["row 3", name, "[null]"]);
    }
}
