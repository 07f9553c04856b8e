//! A compact list of a store's files, and its stored form.

use super::envelope::Envelope;
use crate::error::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::time::SystemTime;

const ENVELOPE: Envelope = Envelope { magic: b"FBAYLIST", version: 1, name: "listing" };
/// A record is a size, a version and the length of the name that follows.
const RECORD_PREFIX_LEN: usize = 8 + 8 + 4;

/// One file, as it was when listed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Object<'a> {
    /// The path below the root, with `/` between its parts. A local one need not be UTF-8.
    pub name: &'a [u8],
    pub size: u64,
    /// The modification time or a hash of the ETag, depending on the store; 0 if unknown.
    pub version: u64,
}

impl<'a> Object<'a> {
    pub fn key(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    /// The folder directly below the root that holds the file, if any.
    pub fn top_folder(&self) -> Option<&'a [u8]> {
        memchr::memchr(b'/', self.name).map(|end| &self.name[..end])
    }

    /// The order in which torchvision's `ImageFolder` walks a tree.
    fn sort_key(&self) -> (Option<&'a [u8]>, &'a [u8], &'a [u8]) {
        let (folder, file) = self.name.split_at(memchr::memrchr(b'/', self.name).unwrap_or(0));
        (self.top_folder(), folder, file)
    }
}

/// The error for a file whose size or version differs from the listing's.
pub(super) fn changed(listed_size: u64, size: u64) -> Error {
    let how = match listed_size == size {
        true => "it was written again".to_owned(),
        false => format!("it had {listed_size} bytes and has {size}"),
    };
    Error::new(ErrorKind::Changed, format!("it has changed since it was listed: {how}")).help(
        "leave the data alone during a run; if its listing was saved, run `forebay index` again",
    )
}

/// Whether a file or folder is one that systems and editors leave beside the data.
pub(crate) fn is_hidden(part: &[u8]) -> bool {
    part.starts_with(b".") || part == b"__MACOSX" || part == b"@eaDir"
}

/// A listing's metadata, stored as JSON.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ListingHeader {
    pub origin: Option<String>,
    /// When the listing began, in milliseconds of Unix time.
    pub listed_at: u64,
    /// A local tree's folders, with their versions.
    pub folders: Vec<(String, u64)>,
    #[serde(default, skip_serializing_if = "Strays::is_empty")]
    pub strays: Strays,
}

/// The objects of a bucket for which no request can be made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Strays {
    count: u64,
    /// The first of their names.
    first: String,
}

impl Strays {
    pub fn add(&mut self, name: &str) {
        if self.is_empty() || name < self.first.as_str() {
            self.first = name.into();
        }
        self.count += 1;
    }

    fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn warn(&self, root: &str) {
        let more = if self.count > 1 { format!(" and {} more", self.count - 1) } else { "".into() };
        if !self.is_empty() {
            crate::warning::warn(format!(
                "{root}: leaving out {:?}{more} (a key with `//`, `/./` or a control character cannot be read); rename it",
                self.first
            ));
        }
    }
}

/// The files of a store, at 28 bytes each beyond their names.
#[derive(Default)]
pub(crate) struct Listing {
    pub(super) header: ListingHeader,
    records: Vec<u8>,
    starts: Vec<usize>,
}

fn record(bytes: &[u8]) -> Option<Object<'_>> {
    let (size, rest) = bytes.split_first_chunk()?;
    let (version, rest) = rest.split_first_chunk()?;
    let (len, rest) = rest.split_first_chunk()?;
    let name = rest.get(..u32::from_le_bytes(*len) as usize)?;
    Some(Object { name, size: u64::from_le_bytes(*size), version: u64::from_le_bytes(*version) })
}

fn append(records: &mut Vec<u8>, object: Object) {
    records.extend(object.size.to_le_bytes());
    records.extend(object.version.to_le_bytes());
    records.extend((object.name.len() as u32).to_le_bytes());
    records.extend(object.name);
}

fn object_at(records: &[u8], start: usize) -> Object<'_> {
    record(&records[start..]).expect("records are checked when they are added")
}

impl Listing {
    pub(super) fn begin(origin: Option<&str>) -> Self {
        let listed_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let header =
            ListingHeader { origin: origin.map(str::to_owned), listed_at, ..Default::default() };
        Self { header, ..Self::default() }
    }

    pub fn push(&mut self, object: Object) {
        self.starts.push(self.records.len());
        append(&mut self.records, object);
    }

    /// Sorts the files and removes duplicates: stores list in any order, and a retried page may
    /// arrive twice.
    pub fn sorted(mut self) -> Self {
        let records = &self.records;
        self.starts.sort_unstable_by_key(|&start| object_at(records, start).sort_key());
        self.starts.dedup_by_key(|start| object_at(records, *start).name);
        self.shrink();
        self
    }

    pub fn shrink(&mut self) {
        self.starts.shrink_to_fit();
        self.records.shrink_to_fit();
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, index: usize) -> Object<'_> {
        object_at(&self.records, self.starts[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = Object<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Object) -> bool) {
        self.starts.retain(|&start| keep(object_at(&self.records, start)));
    }

    /// The folders directly below the root, sorted. A bucket has no empty ones.
    pub fn top_folders(&self) -> Vec<Vec<u8>> {
        let known = self.header.folders.iter().map(|(name, _)| name);
        // A name that is not UTF-8 is garbled in the header, but comes with its files.
        let known = known.filter(|name| !name.is_empty() && !name.contains(['/', '\u{fffd}']));
        let mut folders: Vec<&[u8]> = known.map(String::as_bytes).collect();
        for folder in self.iter().filter_map(|object| object.top_folder()) {
            if folders.last() != Some(&folder) {
                folders.push(folder);
            }
        }
        folders.sort_unstable();
        folders.dedup();
        folders.into_iter().map(Vec::from).collect()
    }

    /// Clears the versions, so that the listing also describes a copy of its files elsewhere.
    pub(super) fn forget_versions(&mut self) {
        self.restate(|object| (object.size, 0));
    }

    /// Gives each file the size and the version that `state` finds for it.
    pub(super) fn restate(&mut self, state: impl Fn(Object) -> (u64, u64)) {
        for &start in &self.starts {
            let (size, version) = state(object_at(&self.records, start));
            self.records[start..start + 16]
                .copy_from_slice([size, version].map(u64::to_le_bytes).as_flattened());
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let header = serde_json::to_vec(&self.header).expect("the header is plain data");
        let mut bytes =
            [ENVELOPE.begin(), (header.len() as u64).to_le_bytes().into(), header].concat();
        self.iter().for_each(|object| append(&mut bytes, object));
        Envelope::seal(bytes)
    }

    /// Parses a stored listing, and reuses `bytes` as its records without copying.
    pub(super) fn decode(bytes: Vec<u8>) -> Result<Self> {
        let content = ENVELOPE.open(&bytes)?;
        let parsed = Self::parse(&bytes[..content.end], content.start);
        let (header, starts) = parsed.ok_or_else(Envelope::damaged)?;
        Ok(Self { header, records: bytes, starts })
    }

    fn parse(body: &[u8], start: usize) -> Option<(ListingHeader, Vec<usize>)> {
        let (len, rest) = body[start..].split_first_chunk()?;
        let (header, mut rest) =
            rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        let (mut starts, mut total) = (Vec::new(), 0i64);
        while !rest.is_empty() {
            let Object { name, size, .. } = record(rest)?;
            // Callers sum the sizes without checking for overflow.
            total = total.checked_add_unsigned(size)?;
            // No name may lead out of the root.
            if name.split(|&byte| byte == b'/').any(|part| part.is_empty() || is_hidden(part)) {
                return None;
            }
            starts.push(body.len() - rest.len());
            rest = &rest[RECORD_PREFIX_LEN + name.len()..];
        }
        starts.shrink_to_fit();
        Some((serde_json::from_slice(header).ok()?, starts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(names: &[&str]) -> Listing {
        let mut listing = Listing::begin(Some("s3://photos"));
        for name in names {
            listing.push(Object { name: name.as_bytes(), size: name.len() as u64, version: 9 });
        }
        listing.sorted()
    }

    #[test]
    fn files_are_sorted_as_torchvision_walks_them() {
        let expected =
            ["top.jpg", "a/z.jpg", "a/b/1.jpg", "a/b c/1.jpg", "a/b/c/1.jpg", "a b/0.jpg"];
        let mut given = expected;
        given.sort_unstable();
        assert!(listing(&given).iter().map(|object| object.key()).eq(expected));
    }

    #[test]
    fn any_cut_or_changed_byte_is_noticed() {
        let original = listing(&["cat/1.jpg", "dog/é.png"]);
        let bytes = original.encode();
        assert!(Listing::decode(bytes.clone()).unwrap().iter().eq(original.iter()));
        for offset in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[offset] ^= 1;
            for damaged in [changed, bytes[..offset].to_vec()] {
                assert_eq!(Listing::decode(damaged).err().unwrap().kind(), ErrorKind::Index);
            }
        }
    }

    #[test]
    fn names_that_leave_the_root_are_refused() {
        for name in ["../secret.jpg", "/etc/a.jpg", "a/../../b.jpg"] {
            assert!(Listing::decode(listing(&[name]).encode()).is_err(), "{name}");
        }
    }
}
