//! What a footer says about reading a part of a column chunk.

use parquet::basic::{Encoding, PageType};
use parquet::file::metadata::ColumnChunkMetaData;

/// A smaller chunk costs less to read than to walk. Stored checkpoints depend on it.
const MIN_CHUNK_BYTES: i64 = 2 << 20;

/// Whether a chunk's page headers are walked.
pub(super) fn is_large(chunk: &ColumnChunkMetaData) -> bool {
    chunk.compressed_size() >= MIN_CHUNK_BYTES
}

/// About what share of a chunk is read twice if it is read in two pieces, by the footer alone.
pub(super) fn grain(chunk: &ColumnChunkMetaData) -> f64 {
    let is_walked = is_large(chunk) && chunk.column_descr().max_rep_level() == 0;
    let (mut plain, mut indirect, mut has_rows) = (0.0, 0.0, false);
    for stats in chunk.page_encoding_stats().into_iter().flatten() {
        has_rows |= stats.page_type == PageType::DATA_PAGE_V2 && is_large(chunk);
        match (stats.page_type, stats.encoding) {
            (PageType::DICTIONARY_PAGE, _) => {}
            (_, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY) => {
                indirect += f64::from(stats.count)
            }
            _ => plain += f64::from(stats.count),
        }
    }
    if !is_walked && !has_rows && chunk.offset_index_offset().is_none() || plain + indirect < 1.0 {
        return 1.0;
    }
    let dictionary = chunk
        .dictionary_page_offset()
        .map_or(0, |start| chunk.data_page_offset().saturating_sub(start));
    let dictionary = (dictionary as f64 / chunk.compressed_size().max(1) as f64).clamp(0.0, 1.0);
    // Once a dictionary is full, the later pages do without it.
    match plain >= 1.0 {
        true => dictionary.powi(2) + (1.0 - dictionary).powi(2) / plain,
        false => dictionary + (1.0 - dictionary) / indirect.max(1.0),
    }
}
