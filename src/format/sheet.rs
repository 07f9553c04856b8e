//! One text file's rows, in little more room than its text.

use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::record::{TextCells, Value, parse_json};
use crate::store::{MappedTable, Span, Spill, SpillVec, TableWriter};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use xxhash_rust::xxh3::Xxh3;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sheet<C = Cells> {
    pub names: Vec<String>,
    /// Whether each row is one cell, a JSON object.
    pub is_json: bool,
    /// Whether the names were made up, because the file has no header.
    pub is_headless: bool,
    /// The guesses in its reading that the user should hear of.
    pub guesses: Vec<String>,
    /// The first line that is not UTF-8, in a file that was read as Windows-1252.
    pub legacy_line: Option<usize>,
    cells: C,
}

pub(crate) struct Cells {
    /// Each row's line in the file.
    lines: SharedSlice<u64>,
    text: Bytes,
    /// Where each cell ends.
    ends: SharedSlice<u64>,
}

#[derive(Default)]
pub(super) struct CellWriter {
    lines: SpillVec<u64>,
    text: Spill,
    ends: SpillVec<u64>,
}

pub(super) type SheetWriter = Sheet<CellWriter>;
pub(super) type StoredSheet = Sheet<[Span; 3]>;

impl<C> Sheet<C> {
    fn map<D>(self, change: impl FnOnce(C) -> Result<D>) -> Result<Sheet<D>> {
        let Self { names, is_json, is_headless, guesses, legacy_line, cells } = self;
        Ok(Sheet { names, is_json, is_headless, guesses, legacy_line, cells: change(cells)? })
    }
}

impl SheetWriter {
    pub fn has_rows(&self) -> bool {
        self.cells.lines.len() > 0
    }

    pub fn push<'a>(&mut self, line: u64, cells: impl IntoIterator<Item = &'a str>) {
        let CellWriter { lines, text, ends } = &mut self.cells;
        lines.push(line);
        for cell in cells {
            text.append(cell.as_bytes());
            ends.push(text.len());
        }
    }

    pub fn finish(self) -> Result<Sheet> {
        self.map(|CellWriter { lines, text, ends }| {
            Ok(Cells { lines: lines.finish()?, text: text.finish()?, ends: ends.finish()? })
        })
    }
}

impl StoredSheet {
    pub(super) fn load(self, table: &MappedTable) -> Result<Sheet> {
        self.map(|[lines, text, ends]| {
            Ok(Cells { lines: table.get(lines)?, text: table.bytes(text)?, ends: table.get(ends)? })
        })
    }
}

impl Sheet {
    pub(super) fn store(self, table: &mut TableWriter) -> Result<StoredSheet> {
        self.map(|Cells { lines, text, ends }| {
            Ok([table.add(&lines), table.add(&text), table.add(&ends)])
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.cells.lines.len()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.cells.lines[row]
    }

    fn cell_range(&self, cell: usize) -> std::ops::Range<usize> {
        let ends = &self.cells.ends;
        cell.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[cell] as usize
    }

    fn cell(&self, cell: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.cells.text[self.cell_range(cell)])
    }

    #[cfg(feature = "tokenizer")]
    pub fn stored_cell(&self, cell: usize) -> Bytes {
        self.cells.text.slice(self.cell_range(cell))
    }

    /// The fields that a row has. Those of JSON are sorted by name.
    pub fn fields(&self, row: usize) -> Vec<(String, Value)> {
        if self.is_json {
            let Ok(Value::Struct(fields)) = parse_json(&self.cell(row)) else {
                unreachable!("each row was parsed when the file was opened")
            };
            return fields;
        }
        let values = (row * self.names.len()..).map(|cell| Value::Text(self.cell(cell).into()));
        self.names.iter().cloned().zip(values).collect()
    }

    /// Some cells of a row, in a sheet that is not JSON.
    pub fn cells(&self, row: usize, columns: &[usize]) -> Result<TextCells> {
        let cell = |column| &self.cells.text[self.cell_range(row * self.names.len() + column)];
        TextCells::new(columns.iter().map(cell))
            .ok_or_else(|| Error::other("its table in the cache folder is damaged"))
    }
}

/// Hashes the values of rows, not their text: saving a file another way keeps its checkpoints.
///
/// A row counts as a `Value::Struct` of all the columns, with a null for each that it lacks. Stored
/// checkpoints depend on that. The nulls are encoded once, since sparse JSON has little else.
pub(crate) struct RowHasher<'a> {
    /// The columns that a row may lack, sorted.
    names: Vec<&'a str>,
    nulls: Vec<u8>,
    /// Where each column's null begins, and then the end of all.
    starts: Vec<usize>,
}

impl<'a> RowHasher<'a> {
    /// The rows will not have the column `without`.
    pub fn new(sheet: &'a Sheet, without: Option<&str>) -> Self {
        let names = sheet.names.iter().map(String::as_str);
        let mut names: Vec<_> =
            names.filter(|&name| sheet.is_json && Some(name) != without).collect();
        names.sort_unstable();
        let (mut nulls, mut starts) = (Vec::new(), vec![0]);
        for name in &names {
            Value::Null.encode_field(name, &mut |bytes| nulls.extend(bytes));
            starts.push(nulls.len());
        }
        Self { names, nulls, starts }
    }

    pub fn hash(&self, fields: &[(String, Value)], hash: &mut Xxh3) {
        let place = |name: &str| self.names.binary_search(&name);
        let unknown = fields.iter().filter(|field| place(&field.0).is_err()).count();
        let (mut write, mut next) = (|bytes: &[u8]| hash.update(bytes), 0);
        Value::encode_struct_header(self.names.len() + unknown, &mut write);
        for (name, value) in fields {
            let (end, after) = place(name).map_or_else(|gap| (gap, gap), |own| (own, own + 1));
            write(&self.nulls[self.starts[next]..self.starts[end]]);
            value.encode_field(name, &mut write);
            next = after;
        }
        write(&self.nulls[self.starts[next]..]);
    }
}
