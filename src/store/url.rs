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
