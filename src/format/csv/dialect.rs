//! How a delimited file is cut into cells.

use crate::error::{Error, Result};
use crate::format::input::Options;
use crate::format::names::is_file_name;
use csv::StringRecord;
use std::io::Read;

/// How many rows decide the delimiter and the header.
const GLANCE: usize = 50;
/// A last row that no file holds. A quote that is never closed swallows it.
pub(super) const END: &str = "\0";

/// A line number, and the cells of the row that begins there.
pub(super) type Row = (u64, StringRecord);

pub(super) fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

pub(super) fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok() && cell.contains(|c: char| c.is_ascii_digit())
}

/// How many of the rows have the commonest width, and that width.
fn regularity(rows: &[Row]) -> (usize, usize) {
    let with_width = |width| (rows.iter().filter(|row| row.1.len() == width).count(), width);
    rows.iter().map(|row| with_width(row.1.len())).max().unwrap_or((0, 1))
}

/// Whether rows whose first has one cell are a column of prose under its header, rather than a
/// table under a title. A table has a number or a file's name somewhere in each row.
fn is_prose(rows: &[Row]) -> bool {
    let has_value = |row: &Row| row.1.iter().any(|cell| is_number(cell) || is_file_name(cell));
    let is_spaced = rows.len() > 1 && rows[1].0 > rows[0].0 + 1;
    let has_values = rows.len() > 2 && rows[2..].iter().all(has_value);
    let has_files = rows.iter().flat_map(|row| &row.1).any(is_file_name);
    rows[0].1.len() == 1 && !is_spaced && !has_values && !has_files
}

/// Whether tab-separated text has as many cells in every line, and a quote that encloses no cell.
fn has_bare_quotes(text: &str) -> bool {
    let is_bare = |cell: &str| {
        let inner = cell.trim().strip_prefix('"').map(|rest| rest.strip_suffix('"'));
        inner.is_some_and(|inner| inner.is_none_or(|inner| inner.replace("\"\"", "").contains('"')))
    };
    let mut tabs =
        text.lines().filter(|line| !line.is_empty()).map(|line| line.matches('\t').count());
    text.contains('"')
        && tabs.next().is_some_and(|first| first > 0 && tabs.all(|count| count == first))
        && text.split(['\t', '\n']).any(is_bare)
}

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quoting: bool,
}

impl Dialect {
    /// The dialect of `text`, and the number of its columns. `usual` is the delimiter that the
    /// file's name suggests.
    pub fn of(text: &str, usual: u8, options: &Options) -> Result<(Self, usize)> {
        let with = |delimiter| {
            let quoting =
                options.quoting.unwrap_or_else(|| delimiter != b'\t' || !has_bare_quotes(text));
            Self { delimiter, quoting }
        };
        let given = options.delimiter.map(|given| {
            u8::try_from(given)
                .ok()
                .filter(|byte| byte.is_ascii() && !b"\0\r\n".contains(byte))
                .ok_or_else(|| Error::config(format!("{given:?} cannot be a delimiter")))
        });
        // Excel names its delimiter in a first line such as `sep=;`.
        let declared =
            || text.lines().next()?.trim_matches('"').strip_prefix("sep=")?.bytes().next();
        if let Some(dialect) = given.transpose()?.or_else(declared).map(with) {
            return Ok((dialect, regularity(&dialect.glance(text)).1));
        }
        let mut delimiters = vec![b'|', b'\t', b';', b','];
        delimiters.sort_by_key(|&delimiter| delimiter == usual);
        let tables = delimiters.into_iter().map(with).filter_map(|dialect| {
            let rows = dialect.glance(text);
            let found = regularity(&rows);
            (found.1 > 1 && !is_prose(&rows)).then_some((found, dialect))
        });
        let best = tables.max_by_key(|table| table.0);
        Ok(best.map_or_else(|| (with(usual), 1), |((_, width), dialect)| (dialect, width)))
    }

    /// The rows that are not blank, and then `END`.
    pub fn rows(self, text: &str) -> impl Iterator<Item = Row> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(csv::Trim::All);
        builder.delimiter(self.delimiter).quoting(self.quoting);
        let records = builder.from_reader(text.as_bytes().chain(&b"\n\0"[..])).into_records();
        // The text is valid UTF-8 in memory, so reading it cannot fail.
        records.map_while(Result::ok).filter(|row| filled(row) > 0).map(|row| {
            let (byte, line) = row.position().map_or((0, 0), |place| (place.byte(), place.line()));
            let blank = text.bytes().skip(byte as usize).take_while(|&byte| byte == b'\n').count();
            (line + blank as u64, row)
        })
    }

    /// The first rows.
    pub fn glance(self, text: &str) -> Vec<Row> {
        self.rows(text).take(GLANCE).filter(|row| &row.1[0] != END).collect()
    }
}
