//! The framing of the binary files that forebay stores: a magic number and a version, then the
//! payload, then a checksum.

use super::spill::Spill;
use crate::error::{Error, ErrorKind, Result};
use std::ops::Range;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

pub(crate) struct Envelope {
    pub magic: &'static [u8; 8],
    pub version: u32,
    /// The format's name in error messages.
    pub name: &'static str,
}

fn refuse(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Index, why)
}

/// A file that has been begun.
pub(crate) struct Unsealed {
    bytes: Spill,
    hash: Box<Xxh3>,
}

impl Unsealed {
    pub fn len(&self) -> u64 {
        self.bytes.len()
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
        self.bytes.append(bytes);
    }

    pub fn seal(mut self) -> Spill {
        self.bytes.append(&self.hash.digest().to_le_bytes());
        self.bytes
    }
}

impl Envelope {
    pub fn begin(&self) -> Unsealed {
        let mut file = Unsealed { bytes: Spill::default(), hash: Box::default() };
        file.append(self.magic);
        file.append(&self.version.to_le_bytes());
        file
    }

    pub fn damaged() -> Error {
        refuse("it is truncated or damaged").help("run `forebay index` again")
    }

    /// Checks the magic number, the version and the checksum, and returns the range of the payload.
    pub fn open(&self, bytes: &[u8]) -> Result<Range<usize>> {
        let content = self.open_unchecked(bytes)?;
        match xxh3_64(&bytes[..content.end]).to_le_bytes() == bytes[content.end..] {
            true => Ok(content),
            false => Err(Self::damaged()),
        }
    }

    /// As `open`, but reads none of the payload, and so cannot check the checksum.
    pub fn open_unchecked(&self, bytes: &[u8]) -> Result<Range<usize>> {
        let (version, rest) =
            (bytes.strip_prefix(self.magic).and_then(|rest| rest.split_first_chunk()))
                .ok_or_else(|| refuse(format!("it is not a forebay {}", self.name)))?;
        let (version, known) = (u32::from_le_bytes(*version), self.version);
        if version > known {
            let why =
                format!("it has format version {version}, and this forebay reads up to {known}");
            return Err(refuse(why).help("upgrade forebay"));
        }
        Ok(12..12 + rest.len().checked_sub(8).ok_or_else(Self::damaged)?)
    }
}
