//! One text file's rows, in little more memory than its text.

use crate::record::{Value, parse_json};
use xxhash_rust::xxh3::Xxh3;

#[derive(Default)]
pub(crate) struct Sheet {
    pub names: Vec<String>,
    /// Whether each row is one cell, a JSON object.
    pub is_json: bool,
    /// Whether the names were made up, because the file has no header.
    pub is_headless: bool,
    /// The guesses in its reading that the user should hear of.
    pub guesses: Vec<String>,
    /// Each row's line in the file.
    pub lines: Vec<u64>,
    text: String,
    /// Where each cell ends.
    ends: Vec<usize>,
}

impl Sheet {
    pub(super) fn push<'a>(&mut self, line: u64, cells: impl IntoIterator<Item = &'a str>) {
        self.lines.push(line);
        for cell in cells {
            self.text.push_str(cell);
            self.ends.push(self.text.len());
        }
    }

    pub(super) fn shrink(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
        self.lines.shrink_to_fit();
    }

    fn cell(&self, cell: usize) -> &str {
        &self.text[cell.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[cell]]
    }

    /// The fields that a row has. Those of JSON are sorted by name.
    pub fn fields(&self, row: usize) -> Vec<(String, Value)> {
        if self.is_json {
            let Ok(Value::Struct(fields)) = parse_json(self.cell(row)) else {
                unreachable!("each row was parsed when the file was opened")
            };
            return fields;
        }
        let cells = (row * self.names.len()..).map(|cell| Value::Text(self.cell(cell).into()));
        self.names.iter().cloned().zip(cells).collect()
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
