//! Parquet files, through the `parquet` crate's decoders that leave the I/O to their caller.

use super::schema;
use crate::error::{Error, Result, guarded};
use crate::row::Rows;
use crate::source::records::index::{Part, ShardIndex};
use crate::source::records::indexer::stale;
use crate::store::{Object, Store};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use futures::future::try_join_all;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, RowSelection, RowSelectionPolicy,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions,
    ParquetMetaDataPushDecoder, ParquetStatisticsPolicy,
};
use std::ops::Range;
use std::sync::Arc;

fn failure(place: &str, cause: impl Into<ParquetError>) -> Error {
    let cause = cause.into();
    let verdict = match &cause {
        ParquetError::NYI(_) => "uses a feature that is not supported",
        ParquetError::General(text) if text.starts_with("Unexpected struct field") => {
            "is damaged, or has a field of a non-standard Thrift type, which is not supported"
        }
        _ => "cannot be decoded",
    };
    Error::corrupt(cause).context(format!("{place} {verdict}"))
}

/// 64-bit offsets, because a row group of images can pass 2 GiB; and microseconds for INT96,
/// whose dates would overflow nanoseconds in silence.
fn enlarged(field: &FieldRef, has_int96: bool) -> FieldRef {
    let enlarged = |field| enlarged(field, has_int96);
    let kind = match field.data_type() {
        DataType::Binary | DataType::BinaryView => DataType::LargeBinary,
        DataType::Utf8 | DataType::Utf8View => DataType::LargeUtf8,
        DataType::Timestamp(TimeUnit::Nanosecond, zone) if has_int96 => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(enlarged).collect()),
        DataType::List(item) => DataType::List(enlarged(item)),
        DataType::LargeList(item) => DataType::LargeList(enlarged(item)),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(kind))
}

/// Some writers leave the file's count of rows at 0, and the decoder would then read none.
fn recounted(metadata: ParquetMetaData) -> ParquetMetaData {
    let (file, groups) = (metadata.file_metadata(), metadata.row_groups());
    let rows = groups.iter().fold(0i64, |rows, group| rows.saturating_add(group.num_rows()));
    if rows == file.num_rows() {
        return metadata;
    }
    let (writer, notes) =
        (file.created_by().map(str::to_owned), file.key_value_metadata().cloned());
    let file =
        FileMetaData::new(file.version(), rows, writer, notes, file.schema_descr_ptr(), None);
    ParquetMetaData::new(file, groups.to_vec())
}

/// Blocks. Statistics are left out: they are most of a footer's memory.
fn footer(store: &Store, object: Object, pages: PageIndexPolicy) -> Result<ArrowReaderMetadata> {
    let (size, failed) = (object.size, |cause| failure("its footer", cause));
    let tail = size.saturating_sub(64 << 10)..size;
    let bytes = store.read_blocking(object, tail.clone())?;
    if bytes.ends_with(b"PARE") {
        return Err(Error::corrupt("encrypted Parquet is not supported"));
    } else if size < 12 || !bytes.ends_with(b"PAR1") {
        return Err(Error::corrupt(format!(
            "it is truncated or not Parquet: it ends at byte {size}, with no footer"
        )));
    }
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let mut decoder = (ParquetMetaDataPushDecoder::try_new(size).map_err(failed)?)
        .with_metadata_options(Some(Arc::new(options)))
        .with_column_index_policy(PageIndexPolicy::Skip)
        .with_offset_index_policy(pages);
    decoder.push_range(tail, bytes).map_err(failed)?;
    let metadata = loop {
        match decoder.try_decode().map_err(failed)? {
            DecodeResult::Data(metadata) => break Arc::new(recounted(metadata)),
            DecodeResult::Finished => return Err(Error::corrupt("its footer is empty")),
            DecodeResult::NeedsData(ranges) => {
                for range in ranges {
                    decoder
                        .push_range(range.clone(), store.read_blocking(object, range)?)
                        .map_err(failed)?;
                }
            }
        }
    };
    let plain = ArrowReaderMetadata::try_new(metadata.clone(), ArrowReaderOptions::new())
        .map_err(failed)?;
    let has_int96 =
        plain.parquet_schema().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96);
    let fields: Vec<_> =
        plain.schema().fields().iter().map(|field| enlarged(field, has_int96)).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, plain.schema().metadata().clone()));
    Ok(ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new().with_schema(schema))
        .unwrap_or(plain))
}

/// Blocks. A part's length is its row group's size once decompressed.
pub(in crate::source::records) fn index(store: &Store, object: Object) -> Result<ShardIndex> {
    let (footer, mut index) =
        (footer(store, object, PageIndexPolicy::Skip)?, ShardIndex::default());
    let mut column_bytes = vec![0u64; footer.parquet_schema().root_schema().get_fields().len()];
    for group in footer.metadata().row_groups() {
        let mut bytes = 0u64;
        for (leaf, column) in group.columns().iter().enumerate() {
            let (root, size) = (
                footer.parquet_schema().get_column_root_idx(leaf),
                column.uncompressed_size().max(0) as u64,
            );
            (column_bytes[root], bytes) =
                (column_bytes[root].saturating_add(size), bytes.saturating_add(size));
        }
        let start =
            group.columns().first().map_or(0, |column| column.data_page_offset().max(0) as u64);
        index.push(start..start.saturating_add(bytes), group.num_rows(), b"")?;
    }
    index.columns = schema::columns(footer.schema(), |place| column_bytes[place]);
    Ok(index)
}

pub(super) struct Shard {
    footer: ArrowReaderMetadata,
    columns: ProjectionMask,
}

impl Shard {
    /// Blocks.
    pub fn open(store: &Store, object: Object, parts: &[Part], names: &[String]) -> Result<Self> {
        let footer = footer(store, object, PageIndexPolicy::Optional)?;
        let rows = footer.metadata().row_groups().iter().map(|group| group.num_rows());
        if !rows.eq(parts.iter().map(|part| i64::from(part.rows))) {
            return Err(stale("the footer has other row groups"));
        }
        let columns =
            ProjectionMask::roots(footer.parquet_schema(), schema::places(footer.schema(), names));
        Ok(Self { footer, columns })
    }

    pub fn schema(&self) -> &Schema {
        self.footer.schema()
    }

    /// Reads the rows in `runs` of one row group. If the file has a page index, only their pages
    /// are fetched.
    pub async fn read(
        &self,
        store: &Store,
        object: Object<'_>,
        group: usize,
        runs: Vec<Range<usize>>,
        rows: &Rows,
    ) -> Result<RecordBatch> {
        let place = format!("row group {group}");
        let (total, count) = (
            self.footer.metadata().row_group(group).num_rows() as usize,
            runs.iter().map(Range::len).sum(),
        );
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(self.footer.clone())
            .with_projection(self.columns.clone())
            .with_row_groups(vec![group])
            .with_batch_size(count);
        if count < total {
            let selection = RowSelection::from_consecutive_ranges(runs.into_iter(), total);
            builder = builder
                .with_row_selection(selection)
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        let mut decoder = builder.build().map_err(|cause| failure(&place, cause))?;
        let reader = loop {
            match guarded("decode", || {
                decoder.try_next_reader().map_err(|cause| failure(&place, cause))
            })? {
                DecodeResult::Data(reader) => break reader,
                DecodeResult::Finished => {
                    return Err(Error::corrupt(format!("{place} has no rows")));
                }
                DecodeResult::NeedsData(ranges) => {
                    let ranges = merged(ranges);
                    let reads = ranges
                        .iter()
                        .map(|range| store.read(object, range.clone(), rows.run().meter()));
                    let bytes = try_join_all(reads).await?;
                    decoder.push_ranges(ranges, bytes).map_err(|cause| failure(&place, cause))?;
                }
            }
        };
        rows.decode(move || {
            let schema = arrow_array::RecordBatchReader::schema(&reader);
            let mut batches: Vec<_> =
                reader.collect::<Result<_, _>>().map_err(|cause| failure(&place, cause))?;
            match batches.len() {
                1 => Ok(batches.remove(0)),
                _ => arrow_select::concat::concat_batches(&schema, &batches)
                    .map_err(|cause| failure(&place, cause)),
            }
        })
        .await
    }
}

/// Joins the ranges that have only small gaps between them, so that each group takes few requests.
fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let near = next.start <= last.end.saturating_add(8 << 10);
        if near {
            last.end = last.end.max(next.end);
        }
        near
    });
    ranges
}
