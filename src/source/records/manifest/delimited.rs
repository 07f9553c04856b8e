//! CSV and TSV as people save them: any delimiter, a title above the header, or no header.

use super::sheet::{Sheet, is_path_name, plain_name};
use crate::error::{Error, Result};
use crate::source::folder::is_image;
use csv::StringRecord;
use std::collections::HashSet;
use std::io::Read;

/// How many rows decide the delimiter and the header.
const GLANCE: usize = 50;
const MAX_COLUMNS: usize = 1 << 16;
/// A last row that no file holds. A quote that is never closed swallows it.
const END: &str = "\0";

type Row = (u64, StringRecord);

/// The rows that are not blank, with their line numbers.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let records = builder.from_reader(text.as_bytes().chain(&b"\n\0"[..])).into_records();
    // The text is valid UTF-8 in memory, so reading it cannot fail.
    records.map_while(Result::ok).filter(|row| filled(row) > 0).map(|row| {
        let (byte, line) = row.position().map_or((0, 0), |place| (place.byte(), place.line()));
        let blank = text.bytes().skip(byte as usize).take_while(|&byte| byte == b'\n').count();
        (line + blank as u64, row)
    })
}

fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

/// How many of the rows have the commonest width, and that width.
fn regularity(rows: &[Row]) -> (usize, usize) {
    let with_width = |width| (rows.iter().filter(|row| row.1.len() == width).count(), width);
    rows.iter().map(|row| with_width(row.1.len())).max().unwrap_or((0, 1))
}

/// How many of the first rows come before the data, and the names of the columns.
fn header(first: &[Row], width: usize, path_column: Option<&str>) -> (usize, Vec<String>) {
    let names_paths = |cell: &str| {
        path_column.map_or(is_path_name(cell), |given| plain_name(given) == plain_name(cell))
    };
    let image_at = |row: &Row| row.1.iter().position(|cell| is_image(cell.as_bytes()));
    let is_wide = |row: &Row| row.1.len() >= width && filled(&row.1) >= width.min(2);
    let data = first.iter().position(|row| image_at(row).is_some() && row.1.len() >= width);
    let above = &first[..data.unwrap_or(first.len())];
    let named = above.iter().position(|row| is_wide(row) && row.1.iter().any(names_paths));
    // A title is narrower than the header below it.
    let fullest = above.iter().map(|row| filled(&row.1)).max().unwrap_or(0);
    let unnamed = above.iter().position(|row| is_wide(row) && filled(&row.1) + 1 >= fullest);
    match (named.or(unnamed), data) {
        (Some(place), _) => (place + 1, first[place].1.iter().map(str::to_lowercase).collect()),
        (None, Some(data)) => {
            let name = |column| match Some(column) == image_at(&first[data]) {
                true => "path".to_owned(),
                false => if width == 2 { "label" } else { "" }.to_owned(),
            };
            (data, (0..width).map(name).collect())
        }
        (None, None) => (first.len(), vec![]),
    }
}

pub(super) fn parse(text: &str, usual: u8, path_column: Option<&str>) -> Result<Sheet> {
    let glance = |delimiter| {
        rows(text, delimiter).take(GLANCE).filter(|row| &row.1[0] != END).collect::<Vec<_>>()
    };
    let splits = |&delimiter: &u8| Some(regularity(&glance(delimiter))).filter(|found| found.1 > 1);
    // Excel names its delimiter in a first line such as `sep=;`.
    let declared = text
        .lines()
        .next()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let delimiter = declared
        .or([b'|', b'\t', b';', b',', usual].into_iter().max_by_key(splits))
        .unwrap_or(usual);
    let first = glance(delimiter);
    if let Some((line, _)) = first.iter().find(|row| row.1.len() > MAX_COLUMNS) {
        return Err(Error::corrupt(format!(
            "line {line} is over the limit of {MAX_COLUMNS} columns"
        )));
    }
    let (skipped, mut names) = header(&first, regularity(&first).1, path_column);

    while names.last().is_some_and(String::is_empty)
        && first[skipped..].iter().all(|row| row.1.get(names.len() - 1).is_none_or(str::is_empty))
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

    let (mut sheet, width, mut last_line) = (Sheet::default(), names.len(), 0);
    for (line, row) in rows(text, delimiter).skip(skipped) {
        if &row[0] == END {
            sheet.names = names;
            return Ok(sheet);
        }
        last_line = line;
        // Files that were joined with `cat` repeat their header.
        let is_header = row
            .iter()
            .map(|cell| cell.trim_start_matches('\u{feff}').to_lowercase())
            .take(width)
            .eq(names.iter().cloned());
        if row.iter().any(|cell| cell.ends_with(END)) {
            break;
        } else if row.len() < width || row.iter().skip(width).any(|cell| !cell.is_empty()) {
            let (cells, delimiter) = (row.len(), char::from(delimiter));
            return Err(Error::corrupt(format!(
                "line {line} has {cells} fields, but the header has {width}"
            ))
            .help(format!("the delimiter is {delimiter:?}; a field that holds one needs quotes")));
        } else if !is_header {
            sheet.push(line, row.iter().take(width));
        }
    }
    Err(Error::corrupt(format!(
        "a quote in line {} is never closed",
        last_line.max(first.last().map_or(1, |row| row.0))
    )))
}
