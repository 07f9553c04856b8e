//! CSV and TSV as people save them: any delimiter, a title above the header, or no header.

mod dialect;
mod header;

use super::compression::without_compression_suffix;
use super::index::ShardIndex;
use super::input::Input;
use super::input::Options;
use super::interface::{Format, Precedence, Table};
use super::names::{is_path_name, strip_extension};
use super::shards::Shards;
use super::sheet::SheetWriter;
use super::sheets::Sheets;
use crate::error::{Error, Result};
use dialect::{Dialect, END, Row};
use header::Header;
use std::collections::HashSet;
use std::sync::Arc;

const MAX_COLUMNS: usize = 1 << 16;

pub(super) struct Csv;

impl Format for Csv {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        &[(".csv", Precedence::Tables), (".tsv", Precedence::Tables)]
    }

    fn recognises(&self, _: &[u8]) -> bool {
        false
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        let is_tsv =
            strip_extension(without_compression_suffix(input.object.name), ".tsv").is_some();
        super::text::index(input, |text| {
            match super::json::begins_like_json(text.as_bytes()) && !input.options.is_format_given {
                true => super::json::parse(text),
                false => parse(text, if is_tsv { b'\t' } else { b',' }, input.options),
            }
        })
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        Ok(Sheets::table(shards))
    }
}

/// Drops the empty columns at the right, and names the others that have no name.
fn completed(mut names: Vec<String>, data: &[Row]) -> Result<Vec<String>> {
    while names.last().is_some_and(String::is_empty)
        && data.iter().all(|row| row.1.get(names.len() - 1).is_none_or(str::is_empty))
    {
        names.pop();
    }
    let mut seen = HashSet::new();
    for (column, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("column_{}", column + 1);
        } else if seen.contains(name) {
            return Err(Error::corrupt(format!("two columns are called `{name}`")));
        }
        seen.insert(name.clone());
    }
    Ok(names)
}

/// `usual` is the delimiter that the file's name suggests.
pub(super) fn parse(text: &str, usual: u8, options: &Options) -> Result<SheetWriter> {
    let (dialect, width) = Dialect::of(text, usual, options)?;
    let first = dialect.glance(text);
    if let Some((line, _)) = first.iter().find(|row| row.1.len() > MAX_COLUMNS) {
        return Err(Error::corrupt(format!(
            "line {line} is over the limit of {MAX_COLUMNS} columns"
        )));
    }
    let header = Header::find(&first, width, options)?;
    let skipped = header.titles + usize::from(header.cells.is_some());
    let mut sheet = SheetWriter::default();
    sheet.names = completed(header.names(&first, width), &first[skipped..])?;
    sheet.is_headless = header.cells.is_none();
    let (width, has_paths) = (sheet.names.len(), sheet.names.iter().any(|name| is_path_name(name)));

    if options.quoting.is_none() && !dialect.quoting {
        sheet.guesses.push("its quotes do not enclose whole cells, so they are read as text; `Records::quoting` overrides that".into());
    }
    if let Some((line, _)) =
        first[..header.titles].iter().rfind(|row| !row.1[0].starts_with("sep="))
    {
        sheet.guesses.push(format!("what comes up to line {line} is skipped as a title; `Records::header` takes the first line instead"));
    }
    if sheet.is_headless && options.header.is_none() && !has_paths && width > 0 {
        sheet.guesses.push("its first row looks like data, so it is read as having no header; `Records::header` overrides that".into());
    }
    // Files that were joined with `cat` repeat their header. A list of words may hold its own.
    let mut first_repeat = None;
    let repeatable = header.cells.filter(|_| options.header.is_none() && (width > 1 || has_paths));
    let mut last_line = first.last().map_or(1, |row| row.0);
    for (line, row) in dialect.rows(text).skip(skipped) {
        if &row[0] == END {
            sheet.guesses.extend(first_repeat.map(|line| {
                format!("the header comes again in line {line}, and is skipped each time; `Records::header` keeps such rows")
            }));
            return Ok(sheet);
        }
        last_line = line;
        let cells = || row.iter().take(width);
        let is_header = |header: &Vec<String>| {
            cells().map(|cell| cell.trim_start_matches('\u{feff}')).eq(&header[..width])
        };
        if row.iter().any(|cell| cell.ends_with(END)) {
            break;
        } else if row.len() < width || row.iter().skip(width).any(|cell| !cell.is_empty()) {
            let (cells, delimiter) = (row.len(), char::from(dialect.delimiter));
            return Err(Error::corrupt(format!("line {line} has {cells} fields, but the header has {width}"))
                .help(format!("the delimiter is {delimiter:?}, unless `Records::delimiter` sets another; a field that holds one needs quotes")));
        } else if repeatable.as_ref().is_some_and(is_header) {
            first_repeat.get_or_insert(line);
        } else {
            sheet.push(line, cells());
        }
    }
    Err(Error::corrupt(format!("a quote in line {last_line} is never closed"))
        .help("`Records::quoting` can make quotes ordinary text"))
}
