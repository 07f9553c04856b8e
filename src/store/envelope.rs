//! The framing of the binary files that forebay stores: a magic number and a version, then the
//! payload, then a checksum.

use crate::error::{Error, ErrorKind, Result};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

pub(crate) struct Envelope {
    pub magic: &'static [u8; 8],
    pub version: u32,
    /// The format's name in error messages.
    pub name: &'static str,
}

fn refuse(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Index, why)
}

impl Envelope {
    pub fn begin(&self) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes()].concat()
    }

    pub fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    pub fn damaged() -> Error {
        refuse("it is truncated or damaged").help("run `forebay index` again")
    }

    /// Checks the magic number, the version and the checksum, and returns the range of the payload.
    pub fn open(&self, bytes: &[u8]) -> Result<Range<usize>> {
        let (version, rest) =
            (bytes.strip_prefix(self.magic).and_then(|rest| rest.split_first_chunk()))
                .ok_or_else(|| refuse(format!("it is not a forebay {}", self.name)))?;
        let (version, known) = (u32::from_le_bytes(*version), self.version);
        if version > known {
            let why =
                format!("it has format version {version}, and this forebay reads up to {known}");
            return Err(refuse(why).help("upgrade forebay"));
        }
        let (content, checksum) = rest.split_last_chunk().ok_or_else(Self::damaged)?;
        let content = 12..12 + content.len();
        match xxh3_64(&bytes[..content.end]) == u64::from_le_bytes(*checksum) {
            true => Ok(content),
            false => Err(Self::damaged()),
        }
    }
}
