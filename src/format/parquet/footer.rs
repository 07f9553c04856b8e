//! A Parquet file's footer, and the index that is made from it.

use super::chunks::grain;
use super::pages::PageHeader;
use crate::error::{Error, ErrorKind, Result, library_call};
use crate::format::columnar;
use crate::format::index::{Details, Parts, ShardIndex};
use crate::store::{Object, Store};
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::DecodeResult;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions,
    ParquetMetaDataPushDecoder, ParquetStatisticsPolicy,
};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) fn failure(place: &str, cause: impl Into<ParquetError>) -> Error {
    let cause = cause.into();
    let verdict = match &cause {
        ParquetError::NYI(_) => "uses a feature that is not supported",
        // The crate has no variant for this.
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

/// The footer, and a hash of the file's last 64 KiB. It blocks.
///
/// Statistics are most of a footer's memory, so only those of `sizes` can be kept.
pub(super) fn footer(
    store: &Store,
    object: Object,
    pages: PageIndexPolicy,
    sizes: ParquetStatisticsPolicy,
) -> Result<(ArrowReaderMetadata, u64)> {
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
    let hash = xxhash_rust::xxh3::xxh3_64(&bytes);
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_as_mask(pages != PageIndexPolicy::Skip)
        .with_size_stats_policy(sizes);
    let mut decoder = (ParquetMetaDataPushDecoder::try_new(size).map_err(failed)?)
        .with_metadata_options(Some(Arc::new(options)))
        .with_column_index_policy(PageIndexPolicy::Skip)
        .with_offset_index_policy(pages);
    decoder.push_range(tail, bytes).map_err(failed)?;
    let metadata = loop {
        match library_call("Parquet", || decoder.try_decode())?.map_err(failed)? {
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
    let with_options = |options| {
        library_call("Parquet", || ArrowReaderMetadata::try_new(metadata.clone(), options))
    };
    let plain = with_options(ArrowReaderOptions::new())?.map_err(failed)?;
    let has_int96 =
        plain.parquet_schema().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96);
    let fields: Vec<_> =
        plain.schema().fields().iter().map(|field| enlarged(field, has_int96)).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, plain.schema().metadata().clone()));
    Ok((with_options(ArrowReaderOptions::new().with_schema(schema))?.unwrap_or(plain), hash))
}

/// The mean length of the values in a column chunk's dictionary, or 0 if it has none.
fn dictionary_value_len(store: &Store, object: Object, chunk: &ColumnChunkMetaData) -> Result<u64> {
    let Some(start) = chunk.dictionary_page_offset().and_then(|start| u64::try_from(start).ok())
    else {
        return Ok(0);
    };
    let bytes =
        store.read_blocking(object, start.min(object.size)..object.size.min(start + 128))?;
    let header = PageHeader::parse(&bytes).filter(|header| header.dictionary_len > 0);
    Ok(header.map_or(0, |header| header.uncompressed / header.dictionary_len))
}

/// A part's length is its row group's size once decompressed, but still encoded.
pub(super) fn index(store: &Store, object: Object) -> Result<ShardIndex> {
    let read = |sizes| footer(store, object, PageIndexPolicy::Skip, sizes);
    // Some writers have put fields of their own where the sizes now belong.
    let (footer, content) = match read(ParquetStatisticsPolicy::KeepAll) {
        Err(error) if error.kind() == ErrorKind::Corrupt => read(ParquetStatisticsPolicy::SkipAll),
        other => other,
    }?;
    let (mut parts, schema) = (Parts::default(), footer.parquet_schema());
    let mut details = Details {
        content,
        classes: columnar::class_names_hash(footer.schema()),
        ..Details::default()
    };
    let mut column_sizes = vec![[0u64; 2]; schema.root_schema().get_fields().len()];
    let (mut value_lens, mut reread, mut stored) = (HashMap::new(), 0.0, 0.0);
    for group in footer.metadata().row_groups() {
        let mut group_sizes = [0u64; 2];
        for (leaf, chunk) in group.columns().iter().enumerate() {
            let [encoded, values] =
                [chunk.uncompressed_size(), chunk.num_values()].map(|n| n.max(0) as u64);
            reread += grain(chunk) * chunk.compressed_size() as f64;
            stored += chunk.compressed_size() as f64;
            // A byte array has an offset of 8 bytes. Older writers do not state its length.
            let decoded = match (chunk.column_type(), chunk.unencoded_byte_array_data_bytes()) {
                (Type::BYTE_ARRAY, Some(bytes)) => {
                    values.saturating_mul(8).saturating_add(bytes.max(0) as u64)
                }
                (Type::BYTE_ARRAY, None) => {
                    let len = match value_lens.get(&leaf) {
                        Some(&len) => len,
                        None => *value_lens
                            .entry(leaf)
                            .or_insert(dictionary_value_len(store, object, chunk)?),
                    };
                    values.saturating_mul(8 + len)
                }
                (Type::BOOLEAN, _) => values / 8,
                (Type::INT32 | Type::FLOAT, _) => values.saturating_mul(4),
                (Type::FIXED_LEN_BYTE_ARRAY, _) => {
                    values.saturating_mul(chunk.column_descr().type_length().max(0) as u64)
                }
                _ => values.saturating_mul(8),
            };
            for sizes in [&mut group_sizes, &mut column_sizes[schema.get_column_root_idx(leaf)]] {
                *sizes = [
                    sizes[0].saturating_add(encoded),
                    sizes[1].saturating_add(decoded.max(encoded)),
                ];
            }
        }
        let start =
            group.columns().first().map_or(0, |column| column.data_page_offset().max(0) as u64);
        parts.push(start..start.saturating_add(group_sizes[0]), group.num_rows(), b"")?;
        details.decoded.push(group_sizes[1]);
    }
    details.grain = Some(((1e6 * reread / stored) as u32).min(1_000_000));
    parts.finish(columnar::columns(footer.schema(), |place| column_sizes[place]), details)
}
