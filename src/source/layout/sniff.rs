//! Finds the format of files whose names do not tell it.

use super::words::{is_among, split_path};
use crate::error::{ErrorKind, Result};
use crate::format::{Format, Input, Options, format_by_content, without_compression_suffix};
use crate::store::{Object, Store};
use std::collections::HashMap;

/// Endings of files that are never a dataset's records, even where they are a copy of them.
const OTHER_EXTENSIONS: &str = "md rst html pdf py ipynb sh yaml yml toml cfg ini xml log lock crc md5 \
                                sha256 idx index metadata bak old orig tmp part partial incomplete";
/// After this many files of no known format, the others are not read.
const MAX_MISSES: usize = 32;
/// After this many files with no extension and of one format, the others are taken to have it too.
/// Indexing checks that.
const ENOUGH_HITS: usize = 16;

/// Without any suffix of a compression. A number, as in `part.00012`, is none.
fn extension(file: Object) -> String {
    let name = String::from_utf8_lossy(without_compression_suffix(file.name));
    let last = split_path(&name).1.rsplit_once('.').map_or("", |split| split.1);
    let is_extension = last.len() <= 10 && last.starts_with(char::is_alphabetic);
    if is_extension { last.to_lowercase() } else { String::new() }
}

pub(super) fn is_never_data(file: Object) -> bool {
    file.name.ends_with(b"~") || file.size == 0 || is_among(&extension(file), OTHER_EXTENSIONS)
}

/// Reads the beginning of one file for each extension. It blocks.
pub(super) struct Sniffer<'a> {
    store: &'a Store,
    options: &'a Options,
    by_extension: HashMap<String, Option<&'static dyn Format>>,
    hits: Vec<&'static dyn Format>,
    misses: usize,
}

impl<'a> Sniffer<'a> {
    pub fn new(store: &'a Store, options: &'a Options) -> Self {
        Self { store, options, by_extension: HashMap::new(), hits: vec![], misses: 0 }
    }

    pub fn format_of(&mut self, object: Object) -> Result<Option<&'static dyn Format>> {
        let extension = extension(object);
        // Shards are numbered, and files such as `LICENSE` are not.
        let is_like_the_others =
            !extension.is_empty() || object.name.iter().any(u8::is_ascii_digit);
        if let Some(&known) = self.by_extension.get(&extension).filter(|_| is_like_the_others) {
            return Ok(known);
        } else if self.misses >= MAX_MISSES && self.hits.is_empty() {
            return Ok(None);
        }
        let found =
            match format_by_content(Input { store: self.store, object, options: self.options }) {
                Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NotFound) => {
                    None
                }
                found => found.map_err(|error| error.context(self.store.locate(&object.key())))?,
            };
        self.misses += usize::from(found.is_none());
        self.hits.extend(found.filter(|_| extension.is_empty()));
        let is_settled = self.hits.len() == ENOUGH_HITS
            && self.hits.iter().all(|hit| hit.name() == self.hits[0].name());
        if !extension.is_empty() || is_settled && found.is_some() {
            self.by_extension.insert(extension, found);
        }
        Ok(found)
    }
}
