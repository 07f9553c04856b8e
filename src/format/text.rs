//! Text files in the encodings that editors and spreadsheets save.

use super::index::ShardIndex;
use super::input::{Input, check_inflated};
use super::sheet::SheetWriter;
use crate::error::{Error, Result};
use crate::store::Spill;
use bytes::Bytes;
use encoding_rs::{CoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::io::Read;

/// A large file is converted in pieces of this size, and never held in memory.
const PIECE: usize = 1 << 16;

/// Gives `parse` the whole file as text, with every line ending in `\n`. It blocks.
pub(super) fn index(
    input: Input,
    parse: impl FnOnce(&str) -> Result<SheetWriter>,
) -> Result<ShardIndex> {
    let ((compression, content), mut bytes) = (input.content(64 << 20)?, Spill::default());
    let limit = if compression.is_some() { input.options.max_inflated_bytes } else { u64::MAX };
    check_inflated(
        "it",
        std::io::copy(&mut content.take(limit.saturating_add(1)), &mut bytes)?,
        limit,
    )?;
    let bytes = bytes.finish()?;
    if bytes.starts_with(b"version https://git-lfs.") {
        return Err(
            Error::corrupt("it is a Git LFS pointer, not the data").help("run `git lfs pull`")
        );
    }
    let (text, legacy_line) = decode(bytes)?;
    // An old DOS program ends a file with Ctrl-Z.
    let trimmed = as_text(&text).trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    let mut sheet = match trimmed.contains('\r') {
        true => parse(as_text(&with_line_feeds(trimmed)?)),
        false => parse(trimmed),
    }?;
    sheet.legacy_line = legacy_line;
    sheet.finish().map(ShardIndex::of_sheet)
}

fn as_text(decoded: &[u8]) -> &str {
    str::from_utf8(decoded).expect("it has been decoded")
}

/// `bytes` as UTF-8, and whether any of them were malformed.
fn transcode(bytes: &Bytes, encoding: &'static Encoding) -> Result<(Bytes, bool)> {
    if encoding == UTF_8 && Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return Ok((bytes.clone(), false));
    }
    let (mut decoder, mut rest) = (encoding.new_decoder_without_bom_handling(), &bytes[..]);
    let (mut text, mut piece, mut is_malformed) = (Spill::default(), vec![0; PIECE], false);
    loop {
        let (result, read, written, has_replaced) = decoder.decode_to_utf8(rest, &mut piece, true);
        text.append(&piece[..written]);
        (rest, is_malformed) = (&rest[read..], is_malformed || has_replaced);
        if result == CoderResult::InputEmpty {
            return Ok((text.finish()?, is_malformed));
        }
    }
}

/// The text in UTF-8, and its [`legacy_line`](super::sheet::Sheet::legacy_line).
fn decode(bytes: Bytes) -> Result<(Bytes, Option<usize>)> {
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [0, 1..=255, ..] => (UTF_16BE, 0),
        [1..=255, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let (decoded, is_malformed) = transcode(&bytes.slice(mark..), encoding)?;
    let text = as_text(&decoded);
    let line_of = |character| text.split(character).next().unwrap_or("").split('\n').count();
    if text.contains('\0') {
        let line = line_of('\0');
        return Err(Error::corrupt(format!(
            "line {line} holds a zero byte, so it is not text in UTF-8 or UTF-16"
        )));
    } else if !is_malformed {
        return Ok((decoded, None));
    }
    let (line, name) = (line_of('\u{fffd}'), encoding.name());
    if mark > 0 || encoding != UTF_8 || text.chars().any(|c| !c.is_ascii() && c != '\u{fffd}') {
        return Err(Error::corrupt(format!("line {line} is not valid {name}"))
            .help("save the file as UTF-8"));
    }
    Ok((transcode(&bytes, WINDOWS_1252)?.0, Some(line)))
}

fn with_line_feeds(mut text: &str) -> Result<Bytes> {
    let mut converted = Spill::default();
    while !text.is_empty() {
        let is_cut = |&end: &usize| text.is_char_boundary(end) && text.as_bytes()[end - 1] != b'\r';
        let (piece, rest) = text.split_at((PIECE..text.len()).find(is_cut).unwrap_or(text.len()));
        converted.append(
            piece.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").as_bytes(),
        );
        text = rest;
    }
    converted.finish()
}
