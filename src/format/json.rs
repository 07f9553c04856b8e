//! JSON Lines, and JSON files that are one array of objects.

use super::index::ShardIndex;
use super::input::Input;
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use super::sheet::SheetWriter;
use super::sheets::Sheets;
use crate::error::{Error, Result};
use crate::record::{ForEach, Value, parse_json, with_finite_numbers};
use serde::de::DeserializeSeed;
use serde_json::value::RawValue;
use std::collections::HashSet;
use std::sync::Arc;

/// How many names are a file's columns. A row keeps any others, but only for itself.
const MAX_COLUMNS: usize = 4096;

pub(super) struct Json;

impl Format for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        &[
            (".jsonl", Precedence::Tables),
            (".ndjson", Precedence::Tables),
            (".json", Precedence::Json),
        ]
    }

    fn recognises(&self, head: &[u8]) -> bool {
        begins_like_json(head)
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        super::text::index(input, parse)
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        Ok(Sheets::table(shards))
    }
}

/// Whether text begins with `{"` or `[{"`, but for white space.
pub(crate) fn begins_like_json(text: &[u8]) -> bool {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).trim_ascii_start();
    let object = text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start().strip_prefix(b"{");
    object.is_some_and(|object| object.trim_ascii_start().starts_with(b"\""))
}

/// Gives `take` the text of each item of an array, with the line that it begins in.
fn each_item(text: &str, mut take: impl FnMut(&str, u64) -> Result<()>) -> Result<()> {
    let (finite, mut line, mut counted, mut taken) = (with_finite_numbers(text), 1, 0, Ok(()));
    let locate = |item: &RawValue| {
        let start = item.get().as_ptr().addr() - finite.as_ptr().addr();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        if taken.is_ok() {
            taken = take(&text[start..start + item.get().len()], line);
        }
    };
    let mut json = serde_json::Deserializer::from_str(&finite);
    (ForEach::new(locate).deserialize(&mut json).and_then(|()| json.end()))
        .map_err(|error| Error::corrupt(format!("it is not a JSON array of objects: {error}")))?;
    taken
}

pub(super) fn parse(text: &str) -> Result<SheetWriter> {
    let is_array = text.trim_start().starts_with('[');
    let (mut sheet, mut seen) = (SheetWriter::default(), HashSet::new());
    sheet.is_json = true;
    let mut add = |row: &str, line: u64| {
        let refuse =
            |why: String| Error::corrupt(format!("line {line} is not a JSON object: {why}"));
        let fields = match parse_json(row) {
            Ok(Value::Struct(fields)) => fields,
            Ok(other) => return Err(refuse(format!("it is {}", other.describe()))),
            Err(_) if !sheet.has_rows() && !is_array && parse_json(text).is_ok() => {
                return Err(Error::corrupt("it is one JSON object, which could be one record or hold many")
                    .help("save the records as an array, or one in each line; `detection::Coco` reads COCO files"));
            }
            Err(error) => return Err(refuse(error.to_string().replace("line 1 ", ""))),
        };
        for (name, _) in fields {
            if seen.len() < MAX_COLUMNS && !seen.contains(&name) {
                sheet.names.push(name.clone());
                seen.insert(name);
            }
        }
        sheet.push(line, [row]);
        Ok(())
    };
    let lines = text.lines().map(|line| line.trim().trim_start_matches('\u{feff}'));
    match is_array {
        true => each_item(text, add),
        false => lines
            .zip(1..)
            .filter(|row| !row.0.is_empty())
            .try_for_each(|(row, line)| add(row, line)),
    }?;
    Ok(sheet)
}
