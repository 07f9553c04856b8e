//! A document as it was read, and its text.

use super::json::string_field;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Record, Value, parse_json};
use bytes::Bytes;
use std::borrow::Cow;

pub(super) enum Content {
    /// A line that should be a JSON object.
    Json(Bytes),
    Plain(Bytes),
    Record(Record),
    /// Of a tar, whose members are files.
    Sample(Record),
}

/// Finding a document's end is cheap and serial. The rest is left to [`text`](Self::text).
pub(crate) struct Document {
    pub(super) content: Content,
    /// The position that follows it in its shard: a byte of the content, or a row.
    pub end: u64,
    /// Its first line, or 0 if it has none or the reading began within the shard.
    pub line: u64,
    /// About how much memory it takes.
    pub bytes: usize,
    /// Whether a read that ends with it wastes nothing.
    pub ends_page: bool,
}

pub(super) fn too_large(max_bytes: u64) -> Error {
    Error::new(ErrorKind::Limit, format!("the document is over the limit of {max_bytes} bytes"))
        .help("`Corpus::max_document_bytes` raises the limit")
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        Error::corrupt(format!("it is not UTF-8 after {} bytes", error.valid_up_to()))
    })
}

/// Its lines end in `\n`, as when Python reads it.
fn plain(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if bytes.contains(&0) {
        return Err(Error::corrupt("it holds a zero byte, so it is not text"));
    }
    let text = utf8(bytes)?;
    Ok(if bytes.contains(&b'\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    })
}

/// A tar's member gives what the same file would.
fn member(file: &[u8]) -> Result<String> {
    match encoding_rs::UTF_8.decode(file) {
        (text, _, false) => Ok(plain(text.as_bytes())?.into_owned()),
        (_, encoding, true) => Err(Error::corrupt(format!("it is not {}", encoding.name()))),
    }
}

/// The general way, which also finds nested fields, and says what is wrong with a line.
fn parsed(line: &[u8]) -> Result<Record> {
    let refuse = |why: String| Error::corrupt(format!("it is not a JSON object: {why}"));
    match parse_json(utf8(line)?) {
        Ok(Value::Struct(fields)) => Ok(Record::new(String::new(), fields)),
        Ok(other) => Err(refuse(format!("it is {}", other.describe()))),
        Err(error) => Err(refuse(error.to_string().replace("line 1 ", ""))),
    }
}

impl Document {
    /// Plain text has no fields.
    pub fn text(&self, field: &str, max_bytes: u64) -> Result<Cow<'_, str>> {
        let text = match &self.content {
            Content::Json(line) => match string_field(line, field) {
                Some(text) => text,
                None => parsed(line)?.get::<String>(field)?.into(),
            },
            Content::Plain(bytes) => plain(bytes)?,
            Content::Sample(record) => match record.get::<Bytes>(field) {
                Ok(file) => member(&file)?.into(),
                Err(_) => record.get::<String>(field)?.into(),
            },
            Content::Record(record) => record.get::<String>(field)?.into(),
        };
        if text.len() as u64 <= max_bytes { Ok(text) } else { Err(too_large(max_bytes)) }
    }

    /// Where it is in its shard, for messages.
    pub fn place(&self) -> String {
        match &self.content {
            Content::Record(record) | Content::Sample(record) => format!("record {}", record.key()),
            _ if self.line > 0 => format!("line {}", self.line),
            _ => format!("the document that ends at byte {}", self.end),
        }
    }
}
