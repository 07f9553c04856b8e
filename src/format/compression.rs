//! Files that are compressed as a whole, and so can only be read forwards.

use crate::error::{Error, Result};
use crate::store::Reader;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};

const SUFFIXES: [&str; 8] = [".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2", ".bzip2", ".snappy"];

/// `a.csv` for `a.csv.gz`. The suffix says nothing else: a file's bytes decide its compression.
pub(crate) fn without_compression_suffix(name: &[u8]) -> &[u8] {
    SUFFIXES.iter().find_map(|suffix| super::names::strip_extension(name, suffix)).unwrap_or(name)
}

/// Shard indexes store these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub const MAGIC_LEN: u64 = 10;

    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // `pzstd` begins with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // Text may begin with `BZh` too, so a block's or the end's magic number must follow.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            _ => None,
        }
    }

    /// Each reads all of a file's streams, since `cat` and parallel compressors write several.
    fn decoder(self, file: impl Read + Send + 'static) -> Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
            #[cfg(feature = "compression")]
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(file)?;
                decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?; // `zstd --long=31`
                Box::new(decoder)
            }
            #[cfg(feature = "compression")]
            Self::Xz => Box::new(lzma_rust2::XzReader::new(io::BufReader::new(file), true)),
            #[cfg(feature = "compression")]
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(file)),
            #[cfg(not(feature = "compression"))]
            _ => {
                return Err(Error::config(format!(
                    "it is compressed with {self}, and forebay was built without its feature `compression`"
                )));
            }
        })
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A file's content, decompressed if its first bytes say so.
pub(super) fn decompressed(
    mut file: Box<dyn Reader>,
) -> Result<(Option<Compression>, Box<dyn Reader>)> {
    let mut magic = Vec::new();
    file.by_ref().take(Compression::MAGIC_LEN).read_to_end(&mut magic)?;
    file.rewind()?;
    Ok(match Compression::of(&magic) {
        None => (None, file),
        Some(compression) => (Some(compression), Box::new(Decompressor::new(compression, file)?)),
    })
}

pub(super) struct Decompressor {
    compression: Compression,
    decoder: Box<dyn Read + Send>,
    /// How many bytes of content have been read.
    pub position: u64,
}

impl Decompressor {
    pub fn new(compression: Compression, file: impl Read + Send + 'static) -> Result<Self> {
        Ok(Self { compression, decoder: compression.decoder(file)?, position: 0 })
    }
}

impl Read for Decompressor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self { compression, decoder, position } = self;
        let explain = |error: io::Error| match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.raw_os_error().is_some() => error.into(),
            Err(error) => Error::corrupt(format!(
                "its {compression} data is truncated or damaged after {position} bytes of content: {error}"
            )),
        };
        let read = decoder.read(out).map_err(|error| io::Error::other(explain(error)))?;
        *position += read as u64;
        Ok(read)
    }
}

impl Seek for Decompressor {
    /// Stops at the end, so that a truncated archive shows as one.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let skip = match to {
            SeekFrom::Current(by @ 0..) => by as u64,
            SeekFrom::End(0) => u64::MAX,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        io::copy(&mut self.take(skip), &mut io::sink())?;
        Ok(self.position)
    }
}
