//! Reads the rows of arrays: from a mapping where they are small or cannot be read in parts, and
//! otherwise by range.

use super::table::{Arrays, Cell};
use crate::dataset::{Dataset, Source};
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::format::extents::{Extent, ExtentReader, Fetched};
use crate::format::index::Column;
use crate::format::interface::Table;
use crate::format::shards::{BLOCK_BYTES, Shards};
use crate::plan::{Block, BlockLayout};
use crate::record::{Names, RawArray, Record, Value, is_wanted};
use crate::row::{Phase, Row, Rows};
use bytes::Bytes;
use futures::future::try_join_all;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::OnceCell;

/// A field that has at most this much in all the shards is held whole.
const MAX_HELD_BYTES: u64 = 256 << 20;

pub(super) struct ArrayTable {
    arrays: Arrays,
    reader: ExtentReader,
    /// For each container that is held whole, its bytes once they are needed.
    held: Vec<Option<OnceCell<Bytes>>>,
    blocks: Option<Arc<BlockLayout>>,
}

/// Stored checkpoints of the block shuffle depend on them.
fn blocks(cells: &[Cell]) -> impl Iterator<Item = Block> {
    let (rows, row_bytes) =
        (cells[0].layout.shape[0], cells.iter().map(|cell| cell.row.bytes() as u64).sum::<u64>());
    let step = BLOCK_BYTES.div_ceil(row_bytes.max(1));
    let block = move |first| Block::new(step.min(rows - first), step.min(rows - first) * row_bytes);
    (0..rows).step_by(step as usize).map(block)
}

impl ArrayTable {
    pub fn new(arrays: Arrays) -> Self {
        let mut held = vec![None; arrays.containers.len()];
        for column in 0..arrays.columns.len() {
            let cells = || arrays.cells.iter().map(|cells| &cells[column]);
            let container = |cell: &Cell| &arrays.containers[cell.container].1;
            let bytes = cells().map(|cell| container(cell).size()).fold(0, u64::saturating_add);
            for cell in cells() {
                let is_scattered = !cell.row.is_contiguous(&cell.layout.strides[1..]);
                if bytes <= MAX_HELD_BYTES || is_scattered || container(cell).is_compressed() {
                    held[cell.container] = Some(OnceCell::new());
                }
            }
        }
        let blocks =
            BlockLayout::new(arrays.cells.iter().flat_map(|cells| blocks(cells)), Some(0.0));
        let reader =
            ExtentReader { store: arrays.shards.store.clone(), files: arrays.files.clone() };
        Self { arrays, reader, held, blocks }
    }

    async fn hold(self: &Arc<Self>, container: usize, cell: &OnceCell<Bytes>) -> Result<()> {
        let table = self.clone();
        let read = move || {
            let Arrays { shards, files, containers, .. } = &table.arrays;
            let (file, container) = (files.get(containers[container].0), &containers[container].1);
            container
                .hold(&shards.store, file, &shards.key)
                .map_err(|error| error.context(file.key()))
        };
        cell.get_or_try_init(|| runtime::blocking(read)).await.map(drop)
    }

    /// Where some rows of a field are, which is read by range.
    fn extent(&self, cell: &Cell, rows: Range<u64>) -> Extent {
        let (file, container) = &self.arrays.containers[cell.container];
        let start =
            |row: u64| container.range.start + cell.layout.offset + row * cell.layout.strides[0];
        Extent {
            file: *file,
            range: start(rows.start)..start(rows.end - 1) + cell.row.bytes() as u64,
        }
    }
}

impl Table for ArrayTable {
    fn shards(&self) -> &Shards {
        &self.arrays.shards
    }

    fn columns(&self) -> Vec<Column> {
        self.arrays.columns.clone()
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let names = self.arrays.columns.iter().map(|column| column.name.clone());
        let (columns, names): (Vec<_>, _) =
            names.enumerate().filter(|column| is_wanted(wanted, &column.1)).unzip();
        let is_ranged = |cells: &Vec<Cell>| {
            columns.iter().any(|&column| self.held[cells[column].container].is_none())
        };
        let (has_ranges, blocks) = (self.arrays.cells.iter().any(is_ranged), self.blocks.clone());
        let source =
            Projected { table: self, columns, names: Names::new(names).into(), has_ranges };
        Ok(Dataset::in_blocks(source.into(), blocks))
    }
}

struct Projected {
    table: Arc<ArrayTable>,
    columns: Vec<usize>,
    names: Arc<Names>,
    has_ranges: bool,
}

impl Projected {
    /// A sample's row in its shard, and the wanted fields there.
    fn cells(&self, index: u64) -> (u64, impl Iterator<Item = &Cell>) {
        let (shard, row) = self.table.arrays.shards.find(index);
        (row, self.columns.iter().map(move |&column| &self.table.arrays.cells[shard][column]))
    }

    /// `indices` lie in one shard.
    fn extents(&self, indices: Range<u64>) -> Vec<Extent> {
        let (row, cells) = self.cells(indices.start);
        let ranged =
            cells.filter(|cell| self.table.held[cell.container].is_none() && cell.row.bytes() > 0);
        ranged.map(|cell| self.table.extent(cell, row..row + indices.end - indices.start)).collect()
    }
}

impl Source for Projected {
    type Sample = Record;
    type Fetched = Fetched;

    fn len(&self) -> u64 {
        self.table.arrays.shards.samples()
    }

    async fn fetch(&self, rows: &Rows) -> Result<Fetched> {
        let mut lacking = BTreeMap::new();
        for (slot, index) in rows.indices().enumerate() {
            for &Cell { container, .. } in self.cells(index).1 {
                if let Some(held) =
                    self.table.held[container].as_ref().filter(|held| !held.initialized())
                {
                    lacking.entry(container).or_insert((slot, held));
                }
            }
        }
        let mut holds = Vec::new();
        for (container, (slot, held)) in lacking {
            holds.push(async move {
                let _mark = rows.mark(slot, Phase::Reading);
                self.table
                    .hold(container, held)
                    .await
                    .map_err(|error| rows.blame(slot, "read", error))
            });
        }
        try_join_all(holds).await?;
        match self.has_ranges {
            true => self.table.reader.fetch(rows, |indices| self.extents(indices)).await,
            false => Ok(Fetched::default()),
        }
    }

    fn load(&self, fetched: &Fetched, sample: &mut Row) -> Result<Record> {
        let (row, cells) = self.cells(sample.index());
        let value = |cell: &Cell| {
            let bytes = match &self.table.held[cell.container] {
                _ if cell.row.bytes() == 0 => Bytes::new(),
                Some(held) => {
                    let held =
                        held.get().ok_or_else(|| Error::config("an array was not fetched"))?;
                    let start = cell.layout.offset + row * cell.layout.strides[0];
                    cell.row.gather(held, start as usize, &cell.layout.strides[1..])
                }
                None => self.table.reader.load(
                    fetched,
                    sample.slot(),
                    self.table.extent(cell, row..row + 1),
                )?,
            };
            Ok(Value::of_array(RawArray::new(cell.row.clone(), bytes)))
        };
        let values = cells.map(value).collect::<Result<_>>()?;
        Ok(Record::of_values(self.key(sample.index()), self.names.clone(), values))
    }

    fn fingerprint(&self) -> u64 {
        self.table.arrays.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.table.arrays.shards.row_key(index)
    }

    fn locate(&self, index: u64) -> String {
        self.table.arrays.shards.locate_row(index)
    }

    fn bytes(&self, index: u64) -> u64 {
        self.cells(index).1.map(|cell| cell.row.bytes() as u64).sum()
    }
}
