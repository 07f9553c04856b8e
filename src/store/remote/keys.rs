//! Carries any key of a bucket's listing through object_store.
//!
//! Its `Path` drops a folder marker's last slash, and refuses `//`, `/./` and control characters;
//! one such key would fail the whole listing. So such keys are escaped before it sees them.

use object_store::path::Path;
use percent_encoding::percent_decode_str;
use std::borrow::Cow;

/// Begins an escaped key. Unicode reserves it for a program's internal use.
const ESCAPE: char = '\u{fdd0}';

/// Whether a request can be made for `key`.
pub(in crate::store) fn is_addressable(key: &str) -> bool {
    Path::parse(key).is_ok_and(|path| path.as_ref() == key)
}

/// A valid `Path`, unless `key` will come through as it is.
#[cfg(feature = "_cloud")]
pub(in crate::store) fn escape(key: &str) -> Option<String> {
    let is_plain = is_addressable(key) && key.trim() == key && !key.starts_with(ESCAPE);
    let encoded = percent_encoding::utf8_percent_encode(key, percent_encoding::NON_ALPHANUMERIC);
    (!is_plain).then(|| format!("{ESCAPE}{encoded}"))
}

pub(super) fn unescape(path: &Path) -> Cow<'_, str> {
    match path.as_ref().strip_prefix(ESCAPE) {
        Some(encoded) => percent_decode_str(encoded).decode_utf8_lossy(),
        None => path.as_ref().into(),
    }
}

/// Escapes the keys and prefixes in the XML of a listing from S3, GCS or Azure.
#[cfg(feature = "_cloud")]
pub(in crate::store) fn escape_in_xml(xml: &str) -> String {
    let mut escaped = String::with_capacity(xml.len());
    for element in xml.split_inclusive('<') {
        let replacement = ["Key>", "Name>", "Prefix>"].into_iter().find_map(|tag| {
            let text = element.strip_prefix(tag)?.strip_suffix('<')?;
            Some((tag, escape(&quick_xml::escape::unescape(text).ok()?)?))
        });
        match replacement {
            Some((tag, key)) => escaped.extend([tag, &key, "<"]),
            None => escaped.push_str(element),
        }
    }
    escaped
}
