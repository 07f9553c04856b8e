//! Parquet files, through the `parquet` crate's decoders that leave the I/O to their caller.

mod chunks;
mod footer;
mod page_index;
mod pages;

use super::columnar::{self, Columnar, GroupReader};
use super::index::{Part, ShardIndex, stale};
use super::input::{Input, check_inflated};
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use crate::error::{Error, Result, library_call};
use crate::exec::runtime;
use crate::row::Rows;
use crate::stats::Meter;
use crate::store::{SpillVec, TableKey, TableWriter};
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use footer::{failure, footer};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use page_index::PageIndex;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, RowSelection, RowSelectionPolicy};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::file::metadata::{PageIndexPolicy, ParquetStatisticsPolicy};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::OnceCell;

pub(super) struct Parquet;

impl Format for Parquet {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        use Precedence::Shards;
        &[(".parquet", Shards), (".pq", Shards), (".parq", Shards)]
    }

    fn recognises(&self, head: &[u8]) -> bool {
        head.starts_with(b"PAR1")
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        footer::index(input.store, input.object).map_err(|error| input.explain_compression(error))
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        let (shards, mut cuts) = (Arc::new(shards), Default::default());
        if shards.options.has_page_blocks {
            let build =
                || Ok(TableWriter::of(&runtime::handle()?.block_on(page_cuts(&shards))?.finish()?));
            let (span, table) = shards.key.named("page-cuts-1", &()).get_or_build(build)?;
            cuts = table.get(span)?;
        }
        Ok(Columnar::<Shard>::table(shards, cuts))
    }
}

/// The samples within row groups at which a page begins.
async fn page_cuts(shards: &Arc<Shards>) -> Result<SpillVec<u64>> {
    let of_shard = async |number: usize| {
        let all = shards.clone();
        let shard: Shard = runtime::blocking(move || all.open(number, &[])).await?;
        let pages = shard.pages(shards.input(number), &Meter::default()).await;
        let pages = pages.map_err(|error| error.context(shards.place(number)))?;
        let (mut cuts, mut first) = (Vec::new(), shards.starts[number]);
        for (group, part) in shards.indexes[number].parts.iter().enumerate() {
            let mut rows = pages.cuts(shard.footer.metadata(), group);
            rows.sort_unstable();
            cuts.extend(
                rows.into_iter().filter(|&row| row < part.rows.into()).map(|row| first + row),
            );
            first += u64::from(part.rows);
        }
        Ok::<_, Error>(cuts)
    };
    let (mut all, mut each) =
        (SpillVec::default(), stream::iter(0..shards.indexes.len()).map(of_shard).buffered(32));
    while let Some(cuts) = each.try_next().await? {
        cuts.into_iter().for_each(|cut| all.push(cut));
    }
    Ok(all)
}

struct Shard {
    footer: ArrowReaderMetadata,
    columns: ProjectionMask,
    key: TableKey,
    pages: OnceCell<PageIndex>,
}

impl Shard {
    async fn pages(&self, input: Input<'_>, meter: &Meter) -> Result<&PageIndex> {
        let walk =
            || PageIndex::of((input.store, input.object), self.footer.metadata(), &self.key, meter);
        self.pages.get_or_try_init(walk).await
    }

    /// Whether reading a part of a group takes forebay's own index. Only that shows which pages need
    /// no dictionary, which matters when every block is a few pages.
    fn needs_pages(&self, group: usize, has_page_blocks: bool) -> bool {
        let mut leaves = self.footer.metadata().row_group(group).columns().iter().enumerate();
        leaves.any(|(leaf, chunk)| {
            self.columns.leaf_included(leaf)
                && chunks::is_large(chunk)
                && (has_page_blocks || chunk.offset_index_offset().is_none())
        })
    }
}

impl GroupReader for Shard {
    /// A footer can take megabytes.
    const MAX_OPEN: NonZeroUsize = NonZeroUsize::new(128).unwrap();

    fn open(input: Input, parts: &[Part], names: &[String], key: &TableKey) -> Result<Self> {
        let (footer, _) = footer(
            input.store,
            input.object,
            PageIndexPolicy::Optional,
            ParquetStatisticsPolicy::SkipAll,
        )?;
        let rows = footer.metadata().row_groups().iter().map(|group| group.num_rows());
        if !rows.eq(parts.iter().map(|part| i64::from(part.rows))) {
            return Err(stale("the footer has other row groups"));
        }
        let columns = ProjectionMask::roots(
            footer.parquet_schema(),
            columnar::places(footer.schema(), names),
        );
        Ok(Self { footer, columns, key: key.clone(), pages: OnceCell::new() })
    }

    fn schema(&self) -> &Schema {
        self.footer.schema()
    }

    /// Reads the rows in `runs` of one row group. Of an indexed column, only their pages are fetched.
    async fn read(
        &self,
        input @ Input { store, object, options }: Input<'_>,
        (group, _): (usize, Part),
        runs: Vec<Range<usize>>,
        rows: &Rows,
    ) -> Result<RecordBatch> {
        let place = format!("row group {group}");
        let (total, count) = (
            self.footer.metadata().row_group(group).num_rows() as usize,
            runs.iter().map(Range::len).sum(),
        );
        let (footer, number) =
            match count < total && self.needs_pages(group, options.has_page_blocks) {
                true => (
                    self.pages(input, rows.run().meter()).await?.footer_for(
                        &self.footer,
                        group,
                        &runs,
                    )?,
                    0,
                ),
                false => (self.footer.clone(), group),
            };
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(footer)
            .with_projection(self.columns.clone())
            .with_row_groups(vec![number])
            .with_batch_size(count);
        if count < total {
            let selection = RowSelection::from_consecutive_ranges(runs.into_iter(), total);
            builder = builder
                .with_row_selection(selection)
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        let mut decoder =
            library_call("Parquet", || builder.build())?.map_err(|cause| failure(&place, cause))?;
        let reader = loop {
            match library_call("Parquet", || decoder.try_next_reader())?
                .map_err(|cause| failure(&place, cause))?
            {
                DecodeResult::Data(reader) => break reader,
                DecodeResult::Finished => {
                    return Err(Error::corrupt(format!("{place} has no rows")));
                }
                DecodeResult::NeedsData(needed) => {
                    let ranges = merged(needed.clone());
                    let reads = ranges
                        .iter()
                        .map(|range| store.read(object, range.clone(), rows.run().meter()));
                    let bytes = try_join_all(reads).await?;
                    for Range { start, end } in needed {
                        // Each is a run of whole pages.
                        let read = ranges.partition_point(|range| range.start <= start) - 1;
                        let run = (start - ranges[read].start) as usize
                            ..(end - ranges[read].start) as usize;
                        let largest = pages::largest(bytes[read].get(run).unwrap_or_default());
                        check_inflated(
                            &format!("a page of {place}"),
                            largest,
                            options.max_inflated_bytes,
                        )?;
                    }
                    decoder.push_ranges(ranges, bytes).map_err(|cause| failure(&place, cause))?;
                }
            }
        };
        rows.decode(move || {
            let schema = arrow_array::RecordBatchReader::schema(&reader);
            let mut batches: Vec<_> = library_call("Parquet", || reader.collect::<Result<_, _>>())?
                .map_err(|cause| failure(&place, cause))?;
            let batch = match batches.len() {
                1 => batches.remove(0),
                _ => arrow_select::concat::concat_batches(&schema, &batches)
                    .map_err(|cause| failure(&place, cause))?,
            };
            Ok(shrunk(batch))
        })
        .await
    }
}

/// The decoder grows its buffers by doubling, and a window may hold them for a long time.
fn shrunk(batch: RecordBatch) -> RecordBatch {
    let (schema, mut columns, rows) = batch.into_parts();
    columns.iter_mut().for_each(arrow_array::Array::shrink_to_fit);
    let options = arrow_array::RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).expect("they made a batch before")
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
