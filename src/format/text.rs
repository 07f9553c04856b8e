//! Text files in the encodings that editors and spreadsheets save.

use super::input::{Input, check_inflated};
use crate::error::{Error, Result};
use crate::warning::warn;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::io::Read;

/// A whole file as text, with every line ending in `\n`. It blocks.
pub(super) fn read(input: Input) -> Result<String> {
    let ((compression, content), mut bytes) = (input.content(64 << 20)?, Vec::new());
    let limit = if compression.is_some() { input.options.max_inflated_bytes } else { u64::MAX };
    bytes.try_reserve_exact(input.object.size as usize).map_err(std::io::Error::from)?;
    content.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    check_inflated("it", bytes.len() as u64, limit)?;
    if bytes.starts_with(b"version https://git-lfs.") {
        return Err(
            Error::corrupt("it is a Git LFS pointer, not the data").help("run `git lfs pull`")
        );
    }
    decode(&bytes, &input.place())
}

fn decode(bytes: &[u8], place: &str) -> Result<String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, 1..=255, ..] => (UTF_16BE, 0),
        [1..=255, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let (mut text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let line_of =
        |text: &str, character| text.split(character).next().unwrap_or("").split('\n').count();
    if text.contains('\0') {
        let line = line_of(&text, '\0');
        return Err(Error::corrupt(format!(
            "line {line} holds a zero byte, so it is not text in UTF-8 or UTF-16"
        )));
    }
    if is_malformed {
        let (line, name) = (line_of(&text, '\u{fffd}'), encoding.name());
        if mark > 0 || encoding != UTF_8 || text.chars().any(|c| !c.is_ascii() && c != '\u{fffd}') {
            return Err(Error::corrupt(format!("line {line} is not valid {name}"))
                .help("save the file as UTF-8"));
        }
        warn(format!("{place}: line {line} is not UTF-8, so the file is read as Windows-1252"));
        text = WINDOWS_1252.decode_without_bom_handling(bytes).0;
    }
    // An old DOS program ends a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    if !text.contains('\r') {
        return Ok(text.to_owned());
    }
    Ok(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"))
}
