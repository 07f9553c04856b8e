//! A file or object as a blocking reader, for the passes that walk through it once.

use super::backend::Store;
use super::listing::Object;
use super::remote::Remote;
use crate::error::Result;
use crate::exec::runtime;
use crate::stats::Meter;
use bytes::Bytes;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

pub(crate) trait Reader: Read + Seek + Send {}

impl<R: Read + Seek + Send> Reader for R {}

/// Reads a remote object through range requests.
struct RangeReader {
    remote: Arc<Remote>,
    meter: Arc<Meter>,
    name: Vec<u8>,
    size: u64,
    version: u64,
    read_ahead: u64,
    position: u64,
    /// The last bytes that were fetched, and the position of the first.
    buffer: (u64, Bytes),
}

impl Store {
    /// Each request to a server asks for `read_ahead` bytes. The reader blocks, so it must not be
    /// used on an I/O thread.
    pub fn reader(
        &self,
        object: Object,
        read_ahead: u64,
        meter: Arc<Meter>,
    ) -> Result<Box<dyn Reader>> {
        let Object { name, size, version } = object;
        Ok(match self.clone() {
            Self::Local(local) => Box::new(local.open_file(object)?),
            Self::Remote(remote) => {
                let (name, buffer) = (name.to_vec(), (0, Bytes::new()));
                Box::new(RangeReader {
                    remote,
                    meter,
                    name,
                    size,
                    version,
                    read_ahead,
                    position: 0,
                    buffer,
                })
            }
        })
    }
}

impl RangeReader {
    fn fetched(&self) -> &[u8] {
        let skipped = self.position.checked_sub(self.buffer.0).and_then(|len| len.try_into().ok());
        skipped.and_then(|len: usize| self.buffer.1.get(len..)).unwrap_or_default()
    }
}

impl Read for RangeReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.fetched().is_empty() && self.position < self.size {
            let object = Object { name: &self.name, size: self.size, version: self.version };
            let end = self.size.min(self.position + self.read_ahead.max(out.len() as u64));
            let read = self.remote.read(object, self.position..end, &self.meter);
            let bytes = runtime::handle().and_then(|io| io.block_on(read));
            self.buffer = (self.position, bytes.map_err(io::Error::other)?);
        }
        let len = self.fetched().read(out)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for RangeReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(target) => Some(target),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
        };
        self.position = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
