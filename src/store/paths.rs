//! The paths that a dataset's own files hold, as names below its root.

use crate::error::{Error, Result};

/// `path`, which is relative to `folder` in the root, with plain `/` separators and no `.` or `..`
/// but at its start. `roots` are the full names of the root, by which an absolute path may begin.
pub(crate) fn resolve_path(
    path: &str,
    folder: &str,
    roots: &[String],
    allow_outside: bool,
) -> Result<String> {
    let path = path.replace('\\', "/");
    let below = roots
        .iter()
        .find_map(|root| path.strip_prefix(root.trim_end_matches('/'))?.strip_prefix('/'));
    let has_drive =
        matches!(path.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    let relative = match below {
        Some(below) => below.to_owned(),
        None if path.contains("://") => {
            let shown = super::Location::new(&path);
            return Err(Error::config(format!("the URL {shown} is outside the dataset's root"))
                .help("`Records::root` sets the folder or URL that the paths lie below"));
        }
        None if has_drive || path.starts_with('/') => return outside(path, allow_outside),
        None => format!("{folder}/{path}"),
    };
    let mut parts = Vec::new();
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.first() {
        _ if path.is_empty() || parts.is_empty() => Err(Error::corrupt("its path is empty")),
        Some(&"..") => outside(parts.join("/"), allow_outside),
        _ => Ok(parts.join("/")),
    }
}

fn outside(path: String, is_allowed: bool) -> Result<String> {
    match is_allowed {
        true => Ok(path),
        false => Err(Error::new(
            crate::error::ErrorKind::Denied,
            format!("the path {path} leaves the dataset's root"),
        )
        .help("`Records::root` sets another root, and `Records::allow_outside_root` allows it")),
    }
}
