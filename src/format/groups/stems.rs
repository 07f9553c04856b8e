//! What a file's name says of its sample and its field.

use crate::error::{Error, Result};
use crate::format::names::media_kind;
use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

/// A file's place in a group.
pub(super) struct Named<'a> {
    pub member: usize,
    /// Files of different scopes are never joined.
    pub scope: usize,
    pub name: &'a [u8],
    /// Within the name.
    pub stem: Range<usize>,
    pub field: Cow<'a, str>,
}

impl<'a> Named<'a> {
    pub fn group(&self) -> (usize, &'a [u8]) {
        (self.scope, &self.name[self.stem.clone()])
    }
}

/// Where the dot of the last extension is, if the last part of `path` has one.
fn last_dot(path: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'.', b'/', path).filter(|&place| path[place] == b'.')
}

/// Where the dot of a word such as `seg` in `1.seg.png` is.
fn inner_dot(name: &[u8]) -> Option<usize> {
    let stem = &name[..last_dot(name)?];
    last_dot(stem)
        .filter(|&dot| dot + 1 < stem.len() && stem[dot + 1..].iter().all(u8::is_ascii_alphabetic))
}

/// Makes each file's extension its field.
///
/// A word before the extension belongs to the field if files without that word share what comes
/// before it: so `1.seg.png` joins `1.jpg`, while `cat.1.jpg` and `cat.2.jpg` stay apart.
pub(super) fn by_extension(files: &mut [Named]) {
    let mut words = HashMap::<_, (&[u8], bool)>::new();
    let split = |file: &Named| {
        let end = last_dot(file.name).unwrap_or(file.name.len());
        (inner_dot(file.name).unwrap_or(end), end)
    };
    if files.iter().any(|file| inner_dot(file.name).is_some()) {
        for file in files.iter() {
            let (start, end) = split(file);
            let word = &file.name[start..end];
            let first = words.entry((file.scope, &file.name[..start])).or_insert((word, false));
            first.1 |= first.0 != word;
        }
    }
    for file in files {
        let (start, end) = split(file);
        let is_shared = words.get(&(file.scope, &file.name[..start])).is_some_and(|word| word.1);
        file.stem = 0..if is_shared { start } else { end };
        file.field = match file.name.get(file.stem.end + 1..).unwrap_or_default() {
            b"" => "content".into(),
            extension if extension.iter().any(u8::is_ascii_uppercase) || !extension.is_ascii() => {
                String::from_utf8_lossy(extension).to_lowercase().into()
            }
            extension => String::from_utf8_lossy(extension),
        };
    }
}

/// Calls all pictures `image`, unless a sample has two, and likewise `audio` and `video`. Each
/// sample's files are adjacent.
pub(super) fn name_by_kind(files: &mut [Named]) {
    let mut repeated = Vec::new();
    for sample in
        files.chunk_by(|one, other| one.group() == other.group()).filter(|files| files.len() > 1)
    {
        let mut kinds = Vec::new();
        for kind in sample.iter().filter_map(|file| media_kind(&file.field)) {
            let seen = if kinds.contains(&kind) { &mut repeated } else { &mut kinds };
            seen.extend((!seen.contains(&kind)).then_some(kind));
        }
    }
    for file in files {
        if let Some(kind) = media_kind(&file.field).filter(|kind| !repeated.contains(kind)) {
            file.field = kind.into();
        }
    }
}

/// The files of one field, such as `masks/*_mask`, where `*` is the stem.
pub(super) struct FieldPattern<'a> {
    pub field: &'a str,
    before: String,
    after: &'a str,
}

impl<'a> FieldPattern<'a> {
    pub fn new(field: &'a str, pattern: &'a str) -> Result<Self> {
        let pattern = pattern.trim_start_matches("./");
        let (before, after) = match pattern.split_once('*') {
            None if matches!(pattern, "" | ".") => (String::new(), ""),
            None => (format!("{}/", pattern.trim_end_matches('/')), ""),
            Some((_, after)) if after.contains('*') => {
                return Err(Error::config(format!(
                    "the pattern `{pattern}` has more than one `*`"
                ))
                .help("one `*` stands for the stem, with any subfolders"));
            }
            Some((before, after)) => (before.into(), after),
        };
        Ok(Self { field, before, after })
    }

    /// How much of a name it spells out.
    pub fn precision(&self) -> usize {
        self.before.len() + self.after.len()
    }

    /// Where the stem is in `name`, if that matches. The pattern may leave out the extension.
    pub fn stem_in(&self, name: &[u8]) -> Option<Range<usize>> {
        let (start, after) = (self.before.len(), self.after.as_bytes());
        let stem = |end: usize| {
            let stem_end = end.checked_sub(after.len()).filter(|&stem_end| stem_end > start)?;
            name[stem_end..end].eq_ignore_ascii_case(after).then_some(start..stem_end)
        };
        let with_extension = last_dot(after).and_then(|_| stem(name.len()));
        let stem = with_extension.or_else(|| stem(last_dot(name).unwrap_or(name.len())));
        stem.filter(|_| name.starts_with(self.before.as_bytes()))
    }
}
