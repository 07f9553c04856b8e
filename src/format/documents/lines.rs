//! Finds the documents in JSON Lines and in plain text.

use super::content::{Content, Document, too_large};
use super::json::is_unfinished;
use crate::error::{Error, ErrorKind, Result};
use bytes::{Buf, Bytes, BytesMut};
use serde::Serialize;
use std::io::Read;

const READ_BYTES: usize = 256 << 10;
const BOM: &[u8] = b"\xef\xbb\xbf";

/// What makes one document.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) enum Framing {
    JsonLine,
    Line,
    Paragraph,
    File,
}

/// Its methods block.
pub(super) struct Lines {
    content: Box<dyn Read + Send>,
    framing: Framing,
    max_bytes: u64,
    /// What has been read from `position` on.
    buffer: BytesMut,
    pub position: u64,
    /// The number of the next line, or 0 if that is unknown.
    line: u64,
}

impl Lines {
    /// `content` begins at `position` of its file.
    pub fn new(
        content: Box<dyn Read + Send>,
        position: u64,
        framing: Framing,
        max_bytes: u64,
    ) -> Self {
        let line = (position == 0).into();
        Self { content, framing, max_bytes, buffer: BytesMut::new(), position, line }
    }

    /// Reads more, unless the content has ended.
    fn fill(&mut self) -> Result<bool> {
        let (before, mut len) = (self.buffer.len(), self.buffer.len());
        self.buffer.resize(before + READ_BYTES, 0);
        while let read @ 1.. = self.content.read(&mut self.buffer[len..])? {
            len += read;
            if len == self.buffer.len() {
                break;
            }
        }
        self.buffer.truncate(len);
        Ok(len > before)
    }

    fn take(&mut self, len: usize) -> Bytes {
        self.position += len as u64;
        self.buffer.split_to(len).freeze()
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        match self.framing {
            _ if bytes as u64 <= self.max_bytes => Ok(()),
            Framing::File => Err(too_large(self.max_bytes).because(
                "a file of plain text is one document, unless `Corpus::documents` says otherwise",
            )),
            _ => Err(too_large(self.max_bytes)),
        }
    }

    /// Moves forward to `position`, or to the end.
    pub fn skip_to(&mut self, position: u64) -> Result<()> {
        while self.position < position && (!self.buffer.is_empty() || self.fill()?) {
            let len = (position - self.position).min(self.buffer.len() as u64);
            self.buffer.advance(len as usize);
            (self.position, self.line) = (self.position + len, 0);
        }
        Ok(())
    }

    /// The next line without its ending, which may be `\n`, `\r\n` or `\r`.
    fn line(&mut self) -> Result<Option<Bytes>> {
        let mut len = 0;
        loop {
            let found = memchr::memchr2(b'\n', b'\r', &self.buffer[len..]);
            len = found.map_or(self.buffer.len(), |found| len + found);
            self.check_size(len)?;
            // The byte after a `\r` is needed too.
            if !matches!(self.buffer[len..], [] | [b'\r']) || !self.fill()? {
                break;
            }
        }
        let ending = match self.buffer[len..] {
            [] if len == 0 => return Ok(None),
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
        self.line += u64::from(self.line > 0);
        let mut line = self.take(len + ending);
        line.truncate(len);
        Ok(Some(line))
    }

    /// The lines up to the next blank one.
    fn paragraph(&mut self) -> Result<Option<Bytes>> {
        let mut text = Vec::new();
        while let Some(line) = self.line()? {
            if line.trim_ascii().is_empty() {
                return Ok(Some(text.into()));
            }
            text.extend((!text.is_empty()).then_some(b'\n'));
            text.extend_from_slice(&line);
            self.check_size(text.len())?;
        }
        Ok((!text.is_empty()).then(|| text.into()))
    }

    fn rest(&mut self) -> Result<Option<Bytes>> {
        while self.check_size(self.buffer.len()).and_then(|()| self.fill())? {}
        Ok(Some(self.take(self.buffer.len())).filter(|text| !text.is_empty()))
    }

    fn begin_file(&mut self) -> Result<()> {
        self.fill()?;
        if self.buffer.starts_with(b"version https://git-lfs.") {
            return Err(
                Error::corrupt("it is a Git LFS pointer, not the data").help("run `git lfs pull`")
            );
        } else if self.buffer.starts_with(BOM) {
            self.take(BOM.len());
        }
        Ok(())
    }

    /// The next document that begins before `until`. Blank lines are none.
    pub fn next(&mut self, until: u64) -> Result<Option<Document>> {
        if self.position == 0 && self.buffer.is_empty() {
            self.begin_file()?;
        }
        while self.position < until {
            let (line, start) = (self.line, self.position);
            let read = match self.framing {
                Framing::JsonLine | Framing::Line => self.line(),
                Framing::Paragraph => self.paragraph(),
                Framing::File => self.rest(),
            };
            let located = |error: Error| match line {
                0 => error,
                // The file is read well ahead of its lines.
                _ if error.kind() != ErrorKind::Limit => {
                    error.context(format!("from line {line} on"))
                }
                _ => error.context(format!("line {line}")),
            };
            let Some(mut text) = read.map_err(located)? else { break };
            if self.framing == Framing::JsonLine {
                let has_ending = self.position - start > text.len() as u64;
                // Files that were joined keep their marks, and DOS ends a file with Ctrl-Z.
                let bare = text.strip_prefix(BOM).unwrap_or(&text);
                text = text.slice_ref(bare.strip_suffix(b"\x1a").unwrap_or(bare).trim_ascii());
                // This is no bad line to pass over: the rest of the file is missing too.
                if !has_ending && is_unfinished(&text) {
                    let cut = Error::corrupt("its JSON is unfinished, so the file seems to be cut");
                    return Err(if line > 0 { cut.context(format!("line {line}")) } else { cut });
                }
            }
            let (end, bytes) = (self.position, text.len());
            let content = match self.framing {
                _ if bytes == 0 => continue,
                Framing::JsonLine => Content::Json(text),
                _ => Content::Plain(text),
            };
            return Ok(Some(Document { content, end, line, bytes, ends_page: true }));
        }
        Ok(None)
    }
}
