//! Splits a location into the folder to open, and the file or pattern to look for in it.

use super::location::{Address, Location};
use super::pattern::first_special;
use super::url::{HubPath, decode_web_path, file_path, without_secrets};
use std::path::{Path, is_separator};

impl Location {
    /// The parent folder, the name below it, and whether that name is a pattern. Returns `None` if
    /// the location can only be a folder. `is_file` tells whether a remote name looks like a file's.
    pub(super) fn split(&self, is_file: fn(&str) -> bool) -> Option<(Self, String, bool)> {
        let (address, name, is_pattern) = match &self.address {
            Address::Path(path) => split_local(path)?,
            Address::Url { scheme, rest } if scheme == "file" => {
                split_local(&file_path(rest).ok()?)?
            }
            _ => return self.split_remote(|path| split_text(path, is_file(path))),
        };
        Some((Self { address, ..self.clone() }, name, is_pattern))
    }

    /// The parent folder and the name of a remote file, whatever characters that has.
    pub(super) fn split_file(&self) -> Option<(Self, String)> {
        let at_last_slash = |path: &str| {
            let (root, name) = path.rsplit_once('/').unwrap_or(("", path));
            Some((root.into(), name.into(), false))
        };
        self.split_remote(at_last_slash).map(|(folder, name, _)| (folder, name))
    }

    /// The file called `name` beside this one.
    #[cfg(feature = "tokenizer")]
    pub(crate) fn sibling(&self, name: &str) -> Option<Self> {
        let (folder, ..) = self.split(|_| true)?;
        let below = |prefix: String| format!("{}/{name}", prefix.trim_end_matches('/'));
        let address = match folder.address {
            Address::Path(path) => Address::Path(path.join(name)),
            Address::Url { scheme, rest } => Address::Url { scheme, rest: below(rest) },
            Address::Store(store, prefix) => {
                Address::Store(store, below(prefix).trim_start_matches('/').into())
            }
        };
        Some(Self { address, ..folder })
    }

    /// `split` is given what follows the bucket, the host or the repository.
    fn split_remote(
        &self,
        split: impl FnOnce(&str) -> Option<(String, String, bool)>,
    ) -> Option<(Self, String, bool)> {
        let (address, name, is_pattern) = match &self.address {
            Address::Path(_) => return None,
            // Connecting refuses such a URL, and its secret must not be taken for a file's name.
            Address::Url { scheme, rest } if without_secrets(scheme, rest) != *rest => return None,
            Address::Url { scheme, rest } => {
                let mut path = rest.split_once('/')?.1;
                if scheme == "hf" {
                    path = Some(HubPath::parse(path)?.path).filter(|path| !path.is_empty())?;
                }
                let (root, mut name, is_pattern) = split(path)?;
                if scheme.starts_with("http") {
                    name = decode_web_path(&name);
                }
                let rest = format!("{}{root}", &rest[..rest.len() - path.len()]);
                (Address::Url { scheme: scheme.clone(), rest }, name, is_pattern)
            }
            Address::Store(store, prefix) => {
                let (root, name, is_pattern) = split(prefix)?;
                (Address::Store(store.clone(), root), name, is_pattern)
            }
        };
        Some((Self { address, ..self.clone() }, name, is_pattern))
    }
}

/// Splits at the last separator before the first wildcard or brace, or else before a file's name.
fn split_text(text: &str, is_file: bool) -> Option<(String, String, bool)> {
    let special = first_special(text);
    let literal = &text[..special.or(is_file.then_some(text.len()))?];
    let (root, name) = text.split_at(literal.rfind(is_separator).map_or(0, |end| end + 1));
    Some((root.to_owned(), name.replace(is_separator, "/"), special.is_some()))
}

fn split_local(path: &Path) -> Option<(Address, String, bool)> {
    let (root, name, is_pattern) = match path.exists() {
        true if path.is_dir() => return None,
        true => (path.parent()?.into(), path.file_name()?.to_str()?.into(), false),
        false => {
            // A folder that exists is not a pattern, whatever characters its name has.
            let existing = path.ancestors().find(|above| above.is_dir()).unwrap_or("".as_ref());
            let below = path.strip_prefix(existing).ok()?.to_str()?;
            let (root, name, is_pattern) = split_text(below, false)?;
            (existing.join(root), name, is_pattern)
        }
    };
    let root = if root.as_os_str().is_empty() { ".".into() } else { root };
    Some((Address::Path(root), name, is_pattern))
}
