//! Parsing the parts of a URL, and redacting its secrets.

use crate::error::{Error, Result};
use std::path::PathBuf;

/// The local path of the `file://` URL in which `rest` follows the scheme.
pub(super) fn file_path(rest: &str) -> Result<PathBuf> {
    // `#` and `?` are ordinary characters in a file's name, not a fragment and a query.
    let url = format!("file://{}", rest.replace('#', "%23").replace('?', "%3F"));
    let path = ::url::Url::parse(&url).ok().and_then(|url| url.to_file_path().ok());
    path.ok_or_else(|| Error::config("a file URL needs an absolute path, as in file:///data/train"))
}

pub(super) fn parse_prefix(prefix: &str) -> Result<object_store::path::Path> {
    object_store::path::Path::parse(prefix.trim_matches('/'))
        .map_err(|error| Error::config(error.to_string()))
}

/// What follows a URL's scheme, with any password or signature left out.
pub(super) fn without_secrets(scheme: &str, rest: &str) -> String {
    let is_web = scheme.starts_with("http");
    let rest = if is_web { rest.split('?').next().unwrap_or(rest) } else { rest };
    // A secret key can hold a slash, so a colon in the first part counts as well.
    let first = rest.split('/').next().unwrap_or(rest);
    let has_password = first.split('@').next().is_some_and(|user| user.contains(':'));
    match rest.split_once('@') {
        Some((_, after)) if is_web && first.contains('@') || !is_web && has_password => {
            after.into()
        }
        _ => rest.into(),
    }
}

/// Stands for `%2F` in a web URL's path, where a slash would begin a new part.
pub(super) const ENCODED_SLASH: &str = "\u{fdd1}";

pub(super) fn decode_web_path(path: &str) -> String {
    let path = path.replace("%2F", ENCODED_SLASH).replace("%2f", ENCODED_SLASH);
    percent_encoding::percent_decode_str(&path).decode_utf8_lossy().into()
}

/// What follows `hf://datasets/`.
#[cfg_attr(not(feature = "http"), expect(dead_code))]
pub(super) struct HubPath<'a> {
    /// `OWNER/NAME`
    pub repository: &'a str,
    pub revision: Option<&'a str>,
    pub path: &'a str,
}

impl<'a> HubPath<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let owner = text.find('/')? + 1;
        let (repository, rest) =
            text.split_at(text[owner..].find(['/', '@']).map_or(text.len(), |end| owner + end));
        let is_name = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        };
        let (revision, path) = match rest.strip_prefix('@') {
            None => (None, rest),
            Some(rest) => {
                // The Hub's own branches are the only ones whose slashes need no escaping.
                let is_special = rest.starts_with("refs/convert/") || rest.starts_with("refs/pr/");
                let end = rest.match_indices('/').nth(if is_special { 2 } else { 0 });
                let (revision, path) = rest.split_at(end.map_or(rest.len(), |end| end.0));
                (Some(revision), path)
            }
        };
        let path = path.strip_prefix('/').unwrap_or(path);
        (repository.split('/').all(is_name) && revision != Some("")).then_some(Self {
            repository,
            revision,
            path,
        })
    }
}
