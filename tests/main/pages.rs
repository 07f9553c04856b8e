//! Reading parts of Parquet row groups, and what forebay says about repeated reads.

use crate::columnar::table;
use crate::support::fixtures::in_memory;
use crate::support::{all, rng, warnings};
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BinaryArray, Int64Array, ListArray, StructArray};
use forebay::rand::Rng;
use forebay::{BlockShuffle, Dataset, Rank, Record, Records};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use std::sync::Arc;

const GROUP_ROWS: u64 = 400;
const ROWS: u64 = 3 * GROUP_ROWS;

/// 20 kB that do not compress, or a null.
fn blob(row: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; 20_000];
    rng(row).fill_bytes(&mut bytes);
    (row % 37 != 5).then_some(bytes)
}

/// Row groups of 8 MB in pages of about 100 kB, with no page index. The first rows of each are in its dictionary.
fn file(version: WriterVersion, has_lists: bool) -> Vec<u8> {
    let bytes: ArrayRef = Arc::new(BinaryArray::from_iter((0..ROWS).map(blob)));
    let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..ROWS as i64));
    let image = StructArray::try_from(vec![("bytes", bytes), ("number", numbers)]).unwrap();
    let list = |row: u64| {
        Some((0..if has_lists { 1500 } else { 1 }).map(move |n| Some(list_item(row, n))))
    };
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>((0..ROWS).map(list));
    let table = table([("image", Arc::new(image) as ArrayRef), ("tokens", Arc::new(lists))]);
    let properties = WriterProperties::builder()
        .set_writer_version(version)
        .set_compression(Compression::SNAPPY)
        .set_write_batch_size(5)
        .set_data_page_size_limit(90_000)
        .set_dictionary_page_size_limit(300_000)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(vec![], table.schema(), Some(properties.build()))
            .unwrap();
    for first in (0..ROWS).step_by(GROUP_ROWS as usize) {
        writer
            .write(&table.slice(first as usize, GROUP_ROWS as usize))
            .and_then(|()| writer.flush())
            .unwrap();
    }
    writer.into_inner().unwrap()
}

fn list_item(row: u64, place: u64) -> i64 {
    (row << 16 | place).wrapping_mul(0x9e37_79b9_7f4a_7c15) as i64
}

/// Checks every row of an epoch on so many ranks. Gives the bytes fetched, and each rank's rows.
fn epoch(records: &Dataset<Record>, world: usize, batch: usize) -> (f64, Vec<Vec<u64>>) {
    let check = |record: Record, row: &mut forebay::Row| {
        let index = row.index();
        assert_eq!(
            record.get::<Option<forebay::bytes::Bytes>>("image.bytes")?.map(Vec::from),
            blob(index)
        );
        assert_eq!(record.get::<u64>("image.number")?, index);
        let tokens = record.get::<Vec<i64>>("tokens")?;
        assert!(
            !tokens.is_empty()
                && tokens.iter().zip(0..).all(|(&token, n)| token == list_item(index, n))
        );
        Ok(index)
    };
    let (mut fetched, mut ranks) = (0, Vec::new());
    for rank in 0..world {
        let batches =
            records.clone().par_map(check).rank(Rank::new(rank, world).unwrap()).batch(batch);
        let stats = batches.stats();
        ranks.push(
            all(batches.blocking()).iter().flat_map(|batch| batch.to_vec()).collect::<Vec<_>>(),
        );
        fetched += stats.summary().fetched_bytes;
    }
    let mut seen = ranks.concat();
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..ROWS));
    (fetched as f64, ranks)
}

fn open(bytes: &[u8]) -> Records {
    Records::open(in_memory("", &[("a.parquet", bytes)]))
}

#[test]
fn parts_of_groups_are_read_by_their_pages_without_a_page_index() {
    for (version, has_lists) in
        [(WriterVersion::PARQUET_1_0, false), (WriterVersion::PARQUET_2_0, true)]
    {
        let bytes = file(version, has_lists);
        let (records, size) = (open(&bytes).blocking().unwrap(), bytes.len() as f64);
        let (fetched, _) =
            epoch(&records.clone().shuffle_blocks(BlockShuffle::new(1).lanes(8)), 8, 8);
        assert!(fetched < 1.25 * size, "{version:?}: {}", fetched / size);
        // Reading a whole group for each row would fetch 400 times the file.
        let (fetched, _) = epoch(&records.shuffle(1), 1, 4);
        assert!(fetched < 40.0 * size, "{version:?}: {}", fetched / size);
    }
}

#[test]
fn lists_that_may_cross_pages_are_read_whole_and_rightly() {
    let records = open(&file(WriterVersion::PARQUET_1_0, true)).blocking().unwrap();
    epoch(&records.shuffle_blocks(BlockShuffle::new(1).lanes(8)), 4, 8);
}

#[test]
fn blocks_of_pages_mix_better_in_one_order_for_any_ranks() {
    let bytes = file(WriterVersion::PARQUET_1_0, false);
    let shuffle = BlockShuffle::new(1).lanes(4).window_bytes(9 << 20);
    let [groups, pages] = [open(&bytes), open(&bytes).page_blocks()]
        .map(|records| records.blocking().unwrap().shuffle_blocks(shuffle));
    let ((fetched, four), (_, one)) = (epoch(&pages, 4, 4), epoch(&pages, 1, 4));
    assert!(fetched < 1.1 * bytes.len() as f64, "{}", fetched / bytes.len() as f64);
    assert!((0..ROWS as usize).all(|row| one[0][row] == four[row % 4][row / 4]));
    // A lane of whole groups has at most two runs of neighbouring rows.
    let runs = |rows: &Vec<u64>| rows.iter().filter(|&&row| !rows.contains(&(row + 1))).count();
    assert!(four.iter().map(runs).sum::<usize>() > 12);

    let checkpoint = pages.batch(4).blocking().next().unwrap().unwrap().checkpoint().clone();
    let refusal = groups.batch(4).resume(checkpoint).blocking().next().unwrap().unwrap_err();
    assert_eq!(refusal.kind(), forebay::ErrorKind::Checkpoint);
}

#[test]
fn repeated_reads_are_foretold_and_the_advice_ends_them() {
    warnings::listen();
    let bytes = file(WriterVersion::PARQUET_1_0, false);
    let records = open(&bytes).blocking().unwrap();
    let number_after = |line: &str, words: &str| -> f64 {
        let rest = line.split_once(words).unwrap().1;
        rest[..rest.find([' ', ')']).unwrap()].parse().unwrap()
    };
    for (world, batch) in [(6, 12), (7, 10)] {
        let factor = |shuffle| {
            epoch(&records.clone().shuffle_blocks(shuffle), world, batch).0 / bytes.len() as f64
        };
        let measured = factor(BlockShuffle::new(1).lanes(3));
        let warning = warnings::lines_with(&format!("{world} ranks share 3 lanes")).remove(0);
        assert!(
            (number_after(&warning, "about ") / measured - 1.0).abs() < 0.1,
            "{measured}: {warning}"
        );
        assert!(
            factor(BlockShuffle::new(1).lanes(number_after(&warning, "lanes(") as usize)) < 1.25
        );
    }
    records.shuffle(1).batch(3).blocking().next().unwrap().unwrap();
    assert!(!warnings::lines_with("one by one from groups of 7 MB").is_empty());
}
