//! Text lists with a path and a label in each line, as Caffe and ImageNet's tools write them.

use super::index::ShardIndex;
use super::input::Input;
use super::interface::{Format, Precedence, Table};
use super::names::{is_file_name, is_path_name};
use super::shards::Shards;
use super::sheet::SheetWriter;
use super::sheets::Sheets;
use crate::error::{Error, Result};
use std::sync::Arc;

pub(super) struct List;

impl Format for List {
    fn name(&self) -> &'static str {
        "list"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        &[(".txt", Precedence::Text), (".list", Precedence::Text)]
    }

    fn recognises(&self, _: &[u8]) -> bool {
        false
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        super::text::index(input, |text| {
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
            let is_delimited = |delimiter| {
                first.contains(delimiter)
                    && first
                        .split(delimiter)
                        .map(str::trim)
                        .any(|cell| is_file_name(cell) || is_path_name(cell))
            };
            let options = input.options;
            if options.is_format_given {
                parse(text, true)
            } else if super::json::begins_like_json(text.as_bytes()) {
                super::json::parse(text)
            } else if options.delimiter.is_some()
                || [',', ';', '\t', '|'].into_iter().any(is_delimited)
            {
                super::csv::parse(text, b'\t', options)
            } else {
                parse(text, false)
            }
        })
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        Ok(Sheets::table(shards))
    }
}

/// The path, which may hold spaces, and what follows it. `None` if no word ends like a file's name.
fn split_after_path(line: &str) -> Option<(&str, &str)> {
    let mut word_ends = line.match_indices([' ', '\t']).map(|space| space.0).chain([line.len()]);
    let end = word_ends.find(|&end| is_file_name(&line[..end]))?;
    Some((&line[..end], line[end..].trim_start()))
}

/// A path with no known extension needs a number after it, unless the file `is_surely_a_list`.
fn cells(line: &str, is_surely_a_list: bool) -> Option<Vec<&str>> {
    let words: Vec<_> = line.split_whitespace().collect();
    let Some((path, rest)) = split_after_path(line) else {
        let is_labeled = matches!(words[..], [_, label] if label.parse::<i64>().is_ok());
        return (is_labeled || is_surely_a_list).then_some(words);
    };
    // `golden retriever` is one label, but `1 0 1` are three values.
    let is_value = |word: &str| word.parse::<f64>().is_ok() || is_file_name(word);
    Some(match rest.split_whitespace().all(is_value) {
        true => [path].into_iter().chain(rest.split_whitespace()).collect(),
        false => vec![path, rest],
    })
}

fn parse(text: &str, is_surely_a_list: bool) -> Result<SheetWriter> {
    let mut sheet = SheetWriter::default();
    for (row, line) in text.lines().map(str::trim).zip(1..).filter(|row| !row.0.is_empty()) {
        if sheet.names.is_empty()
            && row.split_whitespace().next().is_some_and(is_path_name)
            && split_after_path(row).is_none()
        {
            sheet.names = row.split_whitespace().map(str::to_lowercase).collect();
            continue;
        }
        let cells = cells(row, is_surely_a_list).ok_or_else(|| {
            Error::corrupt(format!("line {line} is not a path with or without a label"))
                .help("`Records::format` names the file's format")
        })?;
        if sheet.names.is_empty() {
            let name = |(column, cell): (usize, &&str)| match column {
                0 => "path".to_owned(),
                _ if cells.len() == 2 && !is_file_name(cell) => "label".to_owned(),
                _ => format!("column_{}", column + 1),
            };
            (sheet.names, sheet.is_headless) = (cells.iter().enumerate().map(name).collect(), true);
        }
        if cells.len() != sheet.names.len() {
            let (fields, first) = (cells.len(), sheet.names.len());
            return Err(Error::corrupt(format!(
                "line {line} has {fields} fields, but the first has {first}"
            )));
        }
        sheet.push(line, cells);
    }
    Ok(sheet)
}
