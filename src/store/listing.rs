//! A compact list of a store's files, and its stored form.

use super::envelope::Envelope;
use super::spill::{Spill, SpillVec};
use crate::array::SharedSlice;
use crate::error::{Error, ErrorKind, Result};
use crate::image::is_image;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;
use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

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
#[derive(Clone, Default, Serialize, Deserialize)]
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

/// Which files have the version that was listed. The others have none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Versions {
    #[default]
    All,
    AllButPictures,
    None,
}

/// The files of a store, at 28 bytes each beyond their names. Cloning is cheap, and a large listing
/// is mapped from a file.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub(super) header: Arc<ListingHeader>,
    pub(super) records: Bytes,
    /// Where each file's record is.
    pub(super) starts: SharedSlice<u64>,
    /// Of the records and the starts.
    pub(super) hash: u128,
    pub(super) versions: Versions,
}

#[derive(Default)]
pub(crate) struct ListingBuilder {
    pub(super) header: ListingHeader,
    records: Spill,
    starts: SpillVec<u64>,
}

fn record(bytes: &[u8]) -> Option<Object<'_>> {
    let (size, rest) = bytes.split_first_chunk()?;
    let (version, rest) = rest.split_first_chunk()?;
    let (len, rest) = rest.split_first_chunk()?;
    let name = rest.get(..u32::from_le_bytes(*len) as usize)?;
    Some(Object { name, size: u64::from_le_bytes(*size), version: u64::from_le_bytes(*version) })
}

fn write_record(object: Object, mut append: impl FnMut(&[u8])) {
    append([object.size, object.version].map(u64::to_le_bytes).as_flattened());
    append(&(object.name.len() as u32).to_le_bytes());
    append(object.name);
}

fn object_at(records: &[u8], start: u64) -> Object<'_> {
    record(&records[start as usize..]).expect("records are checked when they are added")
}

impl ListingBuilder {
    /// For a listing that begins now.
    pub(super) fn of(origin: Option<&str>) -> Self {
        let listed_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let header =
            ListingHeader { origin: origin.map(str::to_owned), listed_at, ..Default::default() };
        Self { header, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn push(&mut self, object: Object) {
        self.starts.push(self.records.len());
        write_record(object, |bytes| self.records.append(bytes));
    }

    pub fn finish(self) -> Result<Listing> {
        Ok(Listing::new(self.header, self.records.finish()?, self.starts.finish()?))
    }

    /// As [`Listing::sorted`], with an [`id`](Listing::id) that is the same in whatever order the
    /// files came.
    pub(super) fn finish_sorted(self) -> Result<Listing> {
        let listing = self.finish()?;
        let sorted = listing.clone().sorted()?;
        if sorted.hash == listing.hash { Ok(listing) } else { sorted.restated(|_, object| object) }
    }
}

impl Listing {
    fn new(header: ListingHeader, records: Bytes, starts: SharedSlice<u64>) -> Self {
        let hash = xxh3_128_with_seed(&records, 0);
        Self { header: header.into(), records, starts, hash, versions: Versions::All }
    }

    pub fn of<'a>(objects: impl IntoIterator<Item = Object<'a>>) -> Result<Self> {
        let mut listing = ListingBuilder::default();
        objects.into_iter().for_each(|object| listing.push(object));
        listing.finish()
    }

    /// Listings with one id have the same files, versions and folders, in the same records.
    pub fn id(&self) -> u128 {
        let mut hash = Xxh3::with_seed(self.versions as u64);
        hash.update(&self.hash.to_le_bytes());
        let mut folders: Vec<_> = self.header.folders.iter().map(|folder| &folder.0).collect();
        folders.sort_unstable();
        for folder in folders {
            hash.update(folder.as_bytes());
            hash.update(b"\0");
        }
        hash.digest128()
    }

    /// Whether sharing what is made of it costs less than making that again.
    pub fn is_large(&self) -> bool {
        self.len() >= 10_000
    }

    fn with_starts(self, starts: SpillVec<u64>) -> Result<Self> {
        let starts = starts.finish()?;
        if *starts == *self.starts {
            return Ok(self);
        }
        let mut hash = Xxh3::new();
        hash.update(&self.hash.to_le_bytes());
        hash.update(bytemuck::cast_slice(&starts));
        Ok(Self { starts, hash: hash.digest128(), ..self })
    }

    /// Sorts the files and removes duplicates: stores list in any order, and a retried page may
    /// arrive twice.
    pub fn sorted(self) -> Result<Self> {
        let key = |&start: &u64| object_at(&self.records, start).sort_key();
        if self.starts.is_sorted_by(|one, next| key(one) < key(next)) {
            return Ok(self);
        }
        let mut starts = self.starts.to_vec();
        starts.sort_by_key(key);
        starts.dedup_by_key(|start| object_at(&self.records, *start).name);
        self.with_starts(SpillVec::from_iter(starts))
    }

    /// In a sorted listing, the files of one folder whose paths begin with `prefix`.
    pub fn with_prefix(&self, prefix: &[u8]) -> impl Iterator<Item = Object<'_>> {
        let wanted = Object { name: prefix, size: 0, version: 0 }.sort_key();
        let first = self
            .starts
            .partition_point(|&start| object_at(&self.records, start).sort_key() < wanted);
        let files = (first..self.len()).map(|index| self.get(index));
        files.take_while(move |file| file.name.starts_with(prefix) && file.sort_key().1 == wanted.1)
    }

    /// Looks a name up in a sorted listing.
    pub fn find(&self, name: &[u8]) -> Option<Object<'_>> {
        self.with_prefix(name).next().filter(|file| file.name == name)
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, index: usize) -> Object<'_> {
        let object = object_at(&self.records, self.starts[index]);
        match self.versions {
            Versions::All => object,
            Versions::AllButPictures if !is_image(object.name) => object,
            _ => Object { version: 0, ..object },
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Object<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Object) -> bool) -> Result<()> {
        let kept = (0..self.len()).filter(|&index| keep(self.get(index)));
        let starts = kept.map(|index| self.starts[index]).collect();
        *self = self.clone().with_starts(starts)?;
        Ok(())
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

    /// A copy with what `change` makes of each index and file.
    pub(super) fn restated(&self, change: impl Fn(usize, Object) -> Object) -> Result<Self> {
        let mut copy = ListingBuilder { header: (*self.header).clone(), ..Default::default() };
        self.iter().enumerate().for_each(|(index, object)| copy.push(change(index, object)));
        copy.finish()
    }

    pub(super) fn encode(&self) -> Result<Bytes> {
        let header = serde_json::to_vec(&*self.header).expect("the header is plain data");
        let mut file = ENVELOPE.begin();
        file.append(&(header.len() as u64).to_le_bytes());
        file.append(&header);
        self.iter().for_each(|object| write_record(object, |bytes| file.append(bytes)));
        file.seal().finish()
    }

    /// Parses a stored listing, and reuses `bytes` as its records without copying.
    pub(super) fn decode(bytes: Bytes) -> Result<Self> {
        let parsed = Self::parse(&bytes[ENVELOPE.open(&bytes)?]);
        let (header, records, starts) = parsed.ok_or_else(Envelope::damaged)?;
        Self::new(header, bytes.slice_ref(records), starts.finish()?).sorted()
    }

    fn parse(content: &[u8]) -> Option<(ListingHeader, &[u8], SpillVec<u64>)> {
        let (len, rest) = content.split_first_chunk()?;
        let (header, records) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        let (mut rest, mut starts, mut total) = (records, SpillVec::default(), 0i64);
        while !rest.is_empty() {
            let Object { name, size, .. } = record(rest)?;
            // Callers sum the sizes without checking for overflow.
            total = total.checked_add_unsigned(size)?;
            // No name may lead out of the root.
            if name.split(|&byte| byte == b'/').any(|part| part.is_empty() || is_hidden(part)) {
                return None;
            }
            starts.push((records.len() - rest.len()) as u64);
            rest = &rest[RECORD_PREFIX_LEN + name.len()..];
        }
        Some((serde_json::from_slice(header).ok()?, records, starts))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(names: &[&str]) -> Listing {
        let mut listing = ListingBuilder::of(Some("s3://photos"));
        for name in names {
            listing.push(Object { name: name.as_bytes(), size: name.len() as u64, version: 9 });
        }
        listing.finish_sorted().unwrap()
    }

    #[test]
    fn files_are_sorted_as_torchvision_walks_them() {
        let expected =
            ["top.jpg", "a/z.jpg", "a/b/1.jpg", "a/b c/1.jpg", "a/b/c/1.jpg", "a b/0.jpg"];
        let mut given = expected;
        given.sort_unstable();
        assert!(listing(&given).iter().map(|object| object.key()).eq(expected));
        assert_eq!(listing(&given).id(), listing(&expected).id());
        let sorted = listing(&given);
        assert!(expected.iter().all(|name| sorted.find(name.as_bytes()).is_some()));
        assert!(
            ["a", "a/b", "a/z.jp", "z"].iter().all(|name| sorted.find(name.as_bytes()).is_none())
        );
    }

    #[test]
    fn any_cut_or_changed_byte_is_noticed() {
        let original = listing(&["cat/1.jpg", "dog/é.png"]);
        let bytes = original.encode().unwrap();
        assert!(Listing::decode(bytes.clone()).unwrap().iter().eq(original.iter()));
        for offset in 0..bytes.len() {
            let mut changed = bytes.to_vec();
            changed[offset] ^= 1;
            for damaged in [changed, bytes[..offset].to_vec()] {
                assert_eq!(Listing::decode(damaged.into()).err().unwrap().kind(), ErrorKind::Index);
            }
        }
    }

    #[test]
    fn names_that_leave_the_root_are_refused() {
        for name in ["../secret.jpg", "/etc/a.jpg", "a/../../b.jpg"] {
            assert!(Listing::decode(listing(&[name]).encode().unwrap()).is_err(), "{name}");
        }
    }
}
