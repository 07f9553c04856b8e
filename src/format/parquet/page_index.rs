//! An index of the pages of large column chunks, made by walking their headers. Most writers leave
//! Parquet's own out, and a row group could then only be read whole.

use super::chunks::is_large;
use super::footer::failure;
use super::pages::PageHeader;
use crate::array::SharedSlice;
use crate::error::{Result, library_call};
use crate::stats::Meter;
use crate::store::{Object, Store, TableKey, TableWriter};
use bytemuck::{Pod, Zeroable};
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::ParquetError;
use parquet::file::metadata::page_index::PageIndexBuilder;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::offset_index::{OffsetIndexMetaData, PageLocation};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// A smaller dictionary is read again for each block of pages. Stored checkpoints depend on it.
const MAX_REREAD_DICTIONARY: u64 = 64 << 10;
/// A chunk of smaller pages would take too many requests. Stored checkpoints depend on it.
const MIN_MEAN_PAGE_BYTES: u64 = 16 << 10;

/// A data page.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Page {
    start: u64,
    first_row: u64,
    len: u32,
    uses_dictionary: u32,
}

/// The pages of one shard, by row group and leaf column.
pub(super) struct PageIndex(HashMap<(usize, usize), SharedSlice<Page>>);

fn chunk_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    let start =
        u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset())).ok()?;
    Some(start..start.checked_add(chunk.compressed_size().try_into().ok()?)?)
}

/// `None` unless each page is known to begin a row, and the pages add up to the chunk's bytes and
/// `rows`. Any damage is left for the decoder to report.
async fn walk(
    (store, object): (&Store, Object<'_>),
    chunk: &ColumnChunkMetaData,
    rows: i64,
    meter: &Meter,
) -> Result<Option<Vec<Page>>> {
    let Some(range) = chunk_range(chunk).filter(|range| range.end <= object.size) else {
        return Ok(None);
    };
    let is_flat = chunk.column_descr().max_rep_level() == 0;
    let (mut pages, mut start, mut first_row, mut wanted) =
        (Vec::new(), range.start, 0u64, 1 << 10);
    while start < range.end {
        let end = range.end.min(start + wanted);
        let Some(header) =
            PageHeader::parse(&store.read_uncached(object, start..end, meter).await?)
        else {
            // Its statistics may hold whole values.
            if end == range.end || wanted >= 4 << 20 {
                return Ok(None);
            }
            wanted *= 8;
            continue;
        };
        if !(header.is_dictionary && start == range.start) {
            // A list may go on from one page of version 1 into the next.
            let count = header.rows.or(header.values.filter(|_| is_flat));
            let is_slow = pages.len() as u64 > 16 + (start - range.start) / MIN_MEAN_PAGE_BYTES;
            let (Some(count @ 1..), Ok(len), false) =
                (count, i32::try_from(header.page_len()), is_slow)
            else {
                return Ok(None);
            };
            pages.push(Page {
                start,
                first_row,
                len: len as u32,
                uses_dictionary: header.uses_dictionary.into(),
            });
            first_row = first_row.saturating_add(count);
        }
        start = start.saturating_add(header.page_len());
    }
    Ok((start == range.end && first_row == rows as u64 && !pages.is_empty()).then_some(pages))
}

impl PageIndex {
    /// `key` stands for the shard's content. Needs the I/O runtime.
    pub async fn of(
        file: (&Store, Object<'_>),
        footer: &ParquetMetaData,
        key: &TableKey,
        meter: &Meter,
    ) -> Result<Self> {
        let mut large = Vec::new();
        for (number, group) in footer.row_groups().iter().enumerate() {
            large.extend(
                (0..group.num_columns())
                    .filter(|&leaf| is_large(group.column(leaf)))
                    .map(|leaf| (number, leaf)),
            );
        }
        if large.is_empty() {
            return Ok(Self(HashMap::new()));
        }
        let build = async {
            let walk = |(number, leaf): (usize, usize)| {
                let group = footer.row_group(number);
                walk(file, group.column(leaf), group.num_rows(), meter)
            };
            let chunks: Vec<_> =
                stream::iter(large.clone()).map(walk).buffered(64).try_collect().await?;
            let (mut table, mut spans) = (TableWriter::default(), Vec::new());
            for (&place, pages) in large.iter().zip(chunks) {
                spans.extend(pages.map(|pages| (place, table.add(&pages))));
            }
            Ok((spans, table))
        };
        let (spans, table) = key.named("pages-1", &()).get_or_await(build).await?;
        spans
            .into_iter()
            .map(|(place, span)| Ok((place, table.get(span)?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The rows of a group at which its largest column can be cut without reading much twice.
    pub fn cuts(&self, footer: &ParquetMetaData, group: usize) -> Vec<u64> {
        let chunks = footer.row_group(group).columns().iter().enumerate();
        let Some((leaf, chunk)) = chunks.max_by_key(|(_, chunk)| chunk.compressed_size()) else {
            return vec![];
        };
        let Some(pages) = self.0.get(&(group, leaf)) else {
            let own = footer.page_index().and_then(|index| index.page_locations(group, leaf));
            return own
                .into_iter()
                .flatten()
                .skip(1)
                .map(|page| page.first_row_index as u64)
                .collect();
        };
        let dictionary = chunk_range(chunk).map_or(0, |range| pages[0].start - range.start);
        let is_cheap =
            |page: &&Page| page.uses_dictionary == 0 || dictionary <= MAX_REREAD_DICTIONARY;
        pages[1..].iter().filter(is_cheap).map(|page| page.first_row).collect()
    }

    /// A footer of just one group, by which the decoder fetches only the pages of the rows in `runs`.
    pub fn footer_for(
        &self,
        footer: &ArrowReaderMetadata,
        group: usize,
        runs: &[Range<usize>],
    ) -> Result<ArrowReaderMetadata> {
        let narrowed = || -> Result<_, ParquetError> {
            let (metadata, mut only) =
                (footer.metadata(), footer.metadata().row_group(group).clone());
            let mut index = PageIndexBuilder::try_new(1, only.num_columns())?;
            for (leaf, chunk) in only.columns_mut().iter_mut().enumerate() {
                let offsets = match self.0.get(&(group, leaf)) {
                    Some(pages) => {
                        if !needs_dictionary(pages, runs) {
                            *chunk = without_dictionary(chunk, pages)?;
                        }
                        Some(offset_index(pages))
                    }
                    None => {
                        metadata.page_index().and_then(|own| own.offset_index(group, leaf)).cloned()
                    }
                };
                offsets.map(|offsets| index.try_put_offset_index(offsets, 0, leaf)).transpose()?;
            }
            let metadata = ParquetMetaData::new(metadata.file_metadata().clone(), vec![only]);
            let metadata =
                metadata.into_builder().set_page_index(Some(Arc::new(index.build()))).build();
            ArrowReaderMetadata::try_new(
                metadata.into(),
                ArrowReaderOptions::new().with_schema(footer.schema().clone()),
            )
        };
        library_call("Parquet", narrowed)?
            .map_err(|cause| failure(&format!("row group {group}"), cause))
    }
}

fn needs_dictionary(pages: &[Page], runs: &[Range<usize>]) -> bool {
    let after_last =
        pages.iter().rposition(|page| page.uses_dictionary == 1).map_or(0, |last| last + 1);
    pages
        .get(after_last)
        .is_none_or(|plain| runs.iter().any(|run| (run.start as u64) < plain.first_row))
}

fn without_dictionary(
    chunk: &ColumnChunkMetaData,
    pages: &[Page],
) -> Result<ColumnChunkMetaData, ParquetError> {
    (chunk.clone().into_builder())
        .set_dictionary_page_offset(None)
        .set_data_page_offset(pages[0].start as i64)
        .set_total_compressed_size(pages.iter().map(|page| i64::from(page.len)).sum())
        .build()
}

fn offset_index(pages: &[Page]) -> OffsetIndexMetaData {
    let location = |page: &Page| PageLocation {
        offset: page.start as i64,
        compressed_page_size: page.len as i32,
        first_row_index: page.first_row as i64,
    };
    OffsetIndexMetaData {
        page_locations: pages.iter().map(location).collect(),
        unencoded_byte_array_data_bytes: None,
    }
}
