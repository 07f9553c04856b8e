//! Parquet files, through the `parquet` crate's decoders that leave the I/O to their caller.

mod footer;
mod pages;

use super::columnar::{self, Columnar, GroupReader};
use super::index::{Part, ShardIndex, stale};
use super::input::{Input, check_inflated};
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use crate::error::{Error, Result, library_call};
use crate::row::Rows;
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use footer::{failure, footer};
use futures::future::try_join_all;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, RowSelection, RowSelectionPolicy};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::file::metadata::{PageIndexPolicy, ParquetStatisticsPolicy};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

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
        Ok(Columnar::<Shard>::table(shards))
    }
}

struct Shard {
    footer: ArrowReaderMetadata,
    columns: ProjectionMask,
}

impl GroupReader for Shard {
    /// A footer can take megabytes.
    const MAX_OPEN: NonZeroUsize = NonZeroUsize::new(128).unwrap();

    fn open(input: Input, parts: &[Part], names: &[String]) -> Result<Self> {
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
        Ok(Self { footer, columns })
    }

    fn schema(&self) -> &Schema {
        self.footer.schema()
    }

    /// Reads the rows in `runs` of one row group. If the file has a page index, only their pages
    /// are fetched.
    async fn read(
        &self,
        Input { store, object, options }: Input<'_>,
        (group, _): (usize, Part),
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
