//! The members of a zip archive.

use crate::error::{Error, ErrorKind, Result};
use crate::format::compression::{Compression, Decompressor};
use crate::format::index::stale;
use crate::format::input::Input;
use crate::record::pickled;
use crate::store::{Reader, is_hidden};
use rawzip::{MAX_CENTRAL_DIRECTORY_RECORD_SIZE, ZipArchive};
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// How a member is stored. Shard indexes hold it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::format) struct Packing {
    /// The number that the zip format gives the compression.
    method: u16,
    crc: u32,
    stored: u64,
    /// Once inflated.
    pub size: u64,
}

pub(in crate::format) struct Member {
    pub name: Vec<u8>,
    /// From its own header up to the next one.
    pub range: Range<u64>,
    pub packing: Packing,
}

const STORED: u16 = 0;
const DEFLATE: u16 = 8;
const OTHER_METHODS: [(u16, Compression); 3] =
    [(12, Compression::Bzip2), (93, Compression::Zstd), (95, Compression::Xz)];

fn unreadable(error: rawzip::Error) -> Error {
    let cause = error.to_string();
    match error.into_kind() {
        rawzip::ErrorKind::IO(io) if io.kind() != io::ErrorKind::UnexpectedEof => io.into(),
        _ => Error::corrupt(format!("it is truncated, damaged or not a zip archive: {cause}")),
    }
}

/// `stored` with plain separators, if it stays within the archive.
fn inside(stored: &[u8]) -> Option<Vec<u8>> {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
    let is_absolute =
        stored.first().is_some_and(is_separator) || matches!(stored, [_, b':', b'/' | b'\\', ..]);
    let parts: Vec<_> =
        stored.split(is_separator).filter(|part| !matches!(*part, b"" | b".")).collect();
    (!is_absolute && !parts.contains(&&b".."[..])).then(|| parts.join(&b'/'))
}

/// The files of an archive, in the order of their bytes, without the hidden ones. It blocks.
pub(in crate::format) fn members(input: Input) -> Result<Vec<Member>> {
    let file = input.store.reader(input.object, 1 << 20, Arc::default())?;
    let mut buffer = vec![0; MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
    let archive = ZipArchive::from_seekable(file, &mut buffer).map_err(unreadable)?;
    let (mut entries, mut members, mut count) = (archive.entries(&mut buffer), Vec::new(), 0u64);
    while let Some(entry) = entries.next_entry().map_err(unreadable)? {
        let path = entry.file_path();
        let shown = String::from_utf8_lossy(path.as_bytes());
        let refusal = |what: &str| Error::corrupt(format!("the member {shown} {what}"));
        let name = inside(path.as_bytes()).ok_or_else(|| refusal("leaves the archive"))?;
        let method = entry.compression_method();
        let is_known = matches!(method.as_u16(), STORED | DEFLATE)
            || OTHER_METHODS.iter().any(|known| known.0 == method.as_u16());
        count += 1;
        if entry.is_dir()
            || shown.ends_with('\\')
            || name.split(|&byte| byte == b'/').any(is_hidden)
        {
            continue;
        } else if name.ends_with(b"/data.pkl") && members.is_empty() {
            return Err(pickled("it is from `torch.save`, so it"));
        } else if entry.flags().is_encrypted() {
            return Err(refusal("is encrypted"));
        } else if entry.mode().is_symlink() {
            return Err(refusal("is a link").help("make the archive without `--symlinks`"));
        } else if !is_known {
            let method = method.name().unwrap_or("an unknown method");
            return Err(refusal(&format!("is compressed with {method}, which is not supported"))
                .help("unpack the archive"));
        }
        let packing = Packing {
            method: method.as_u16(),
            crc: entry.crc32(),
            stored: entry.compressed_size_hint(),
            size: entry.uncompressed_size_hint(),
        };
        members.push(Member { name, range: entry.local_header_offset()..0, packing });
    }
    // Writers without the 64-bit extension let the count wrap around.
    if count as u16 != archive.entries_hint() as u16 && archive.entries_hint() != 0xffff {
        let promised = archive.entries_hint();
        return Err(Error::corrupt(format!("it promises {promised} members, but lists {count}")));
    }
    members.sort_by_key(|member| member.range.start);
    let mut next = archive.directory_offset().min(input.object.size);
    for Member { name, range, packing } in members.iter_mut().rev() {
        let end = range.start.saturating_add(packing.stored).saturating_add(HEADER_BYTES);
        if end > next || packing.is_stored() && packing.stored != packing.size {
            let name = String::from_utf8_lossy(name);
            return Err(Error::corrupt(format!(
                "the member {name} overlaps the next, or has two sizes"
            )));
        }
        // The name and the extra field take up to 64 KiB each.
        (range.end, next) = (next.min(end + (128 << 10)), range.start);
    }
    Ok(members)
}

const HEADER_BYTES: u64 = 30;

/// Moves `file` from the header of a member to its data, and gives that position.
pub(in crate::format) fn skip_header(file: &mut (impl Read + Seek)) -> Result<u64> {
    let mut header = Vec::new();
    file.take(HEADER_BYTES).read_to_end(&mut header)?;
    match header[..] {
        [b'P', b'K', 3, 4, .., a, b, c, d] if header.len() as u64 == HEADER_BYTES => {
            let len = i64::from(u16::from_le_bytes([a, b])) + i64::from(u16::from_le_bytes([c, d]));
            Ok(file.seek(SeekFrom::Current(len))?)
        }
        _ => Err(Error::corrupt("the member is not where the archive's directory says")),
    }
}

impl Packing {
    pub fn is_stored(self) -> bool {
        self.method == STORED
    }

    /// The member's content, from a `file` that is at its data. Reaching its end checks it.
    pub fn content(self, file: impl Reader + 'static) -> Result<impl Read> {
        let data = file.take(self.stored);
        let content: Box<dyn Read> = match OTHER_METHODS.iter().find(|known| known.0 == self.method)
        {
            Some(&(_, compression)) => Box::new(Decompressor::new(compression, data)?),
            None if self.is_stored() => Box::new(data),
            None if self.method == DEFLATE => Box::new(flate2::read::DeflateDecoder::new(data)),
            None => return Err(stale("a member's method is unknown")),
        };
        Ok(Checked { content, packing: self, crc: crc32fast::Hasher::new(), size: 0 })
    }

    pub fn check_crc(self, crc: u32) -> Result<()> {
        match crc == self.crc {
            true => Ok(()),
            false => Err(Error::corrupt("it is damaged: its CRC differs from the archive's")),
        }
    }
}

struct Checked {
    content: Box<dyn Read>,
    packing: Packing,
    crc: crc32fast::Hasher,
    size: u64,
}

impl Checked {
    fn read_checked(&mut self, out: &mut [u8]) -> Result<usize> {
        let read = self.content.read(out).map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.raw_os_error().is_some() => error.into(),
            Err(error) => Error::new(ErrorKind::Corrupt, format!("it is damaged: {error}")),
        })?;
        self.crc.update(&out[..read]);
        self.size += read as u64;
        let (stated, has_ended) = (self.packing.size, read == 0 && !out.is_empty());
        if self.size > stated || has_ended && self.size < stated {
            return Err(Error::corrupt(format!(
                "it does not inflate to its stated {stated} bytes"
            )));
        } else if has_ended {
            self.packing.check_crc(self.crc.clone().finalize())?;
        }
        Ok(read)
    }
}

impl Read for Checked {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.read_checked(out).map_err(io::Error::other)
    }
}
