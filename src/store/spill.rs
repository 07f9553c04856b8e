//! Buffers that move to a temporary file once they are large, and are then read through a mapping.

use super::files::{cache_folder, locked_temporary, remove_orphans};
use crate::array::SharedSlice;
use crate::error::Result;
use bytemuck::Pod;
use bytes::Bytes;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 4 << 20;
/// The name carries the version of the tables' format.
pub(super) const TABLES: &str = "tables-v1";

pub(super) fn tables_folder() -> Option<PathBuf> {
    Some(cache_folder()?.join(TABLES))
}

/// `file` must be one of forebay's own in the cache folder.
pub(super) fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: such a file is written once, before it is mapped, and is never changed.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(file) }?))
}

/// Bytes that are written once. Without a cache folder, or on a full disk, they stay in memory.
#[derive(Default)]
pub(crate) struct Spill {
    buffer: Vec<u8>,
    file: Option<NamedTempFile>,
    /// How many bytes the file has.
    spilled: u64,
    is_in_memory: bool,
    failure: Option<io::Error>,
}

impl Spill {
    pub fn len(&self) -> u64 {
        self.spilled + self.buffer.len() as u64
    }

    /// A failure is reported by `finish`.
    pub fn append(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(BUFFER_BYTES) {
            if self.buffer.len() + piece.len() > BUFFER_BYTES {
                self.flush_buffer();
            }
            match self.buffer.try_reserve(piece.len()) {
                Ok(()) => self.buffer.extend_from_slice(piece),
                Err(error) => self.failure = Some(error.into()),
            }
        }
    }

    fn flush_buffer(&mut self) {
        if self.is_in_memory {
            return;
        }
        let Err(error) = self.write_buffer() else {
            self.spilled += self.buffer.len() as u64;
            return self.buffer.clear();
        };
        crate::warning::warn(format!(
            "cannot write to the cache folder ({}), so each process keeps its own tables in memory; set FOREBAY_CACHE_DIR",
            error.kind()
        ));
        let (mut all, spilled) = (Vec::new(), std::mem::take(&mut self.spilled));
        if let Some(mut file) = self.file.take() {
            let read = file.rewind().and_then(|()| file.take(spilled).read_to_end(&mut all));
            self.failure = self.failure.take().or(read.err());
        }
        all.append(&mut self.buffer);
        (self.buffer, self.is_in_memory) = (all, true);
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let folder = tables_folder().ok_or(io::ErrorKind::NotFound)?;
                std::fs::create_dir_all(&folder)?;
                remove_orphans(&folder);
                self.file.insert(locked_temporary(&folder)?)
            }
        };
        file.write_all(&self.buffer)
    }

    pub fn finish(self) -> Result<Bytes> {
        let is_spilled = self.file.is_some();
        self.close(is_spilled).map(|(bytes, _)| bytes)
    }

    /// The bytes, and the file that holds them if it is wanted and could be written.
    pub(super) fn close(mut self, wants_file: bool) -> Result<(Bytes, Option<NamedTempFile>)> {
        if wants_file {
            self.flush_buffer();
        }
        match (self.failure, self.file) {
            (Some(failure), _) => Err(failure.into()),
            (None, Some(file)) => Ok((map(file.as_file())?, Some(file))),
            (None, None) => Ok((self.buffer.into_boxed_slice().into(), None)),
        }
    }
}

impl Write for Spill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes);
        self.failure.as_ref().map_or(Ok(bytes.len()), |failure| Err(failure.kind().into()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A [`Spill`] of values.
pub(crate) struct SpillVec<T>(Spill, PhantomData<T>);

impl<T: Pod + Send> SpillVec<T> {
    pub fn len(&self) -> usize {
        self.0.len() as usize / size_of::<T>()
    }

    pub fn push(&mut self, value: T) {
        self.0.append(bytemuck::bytes_of(&value));
    }

    pub fn finish(self) -> Result<SharedSlice<T>> {
        self.0.finish().map(SharedSlice::new)
    }
}

impl<T> Default for SpillVec<T> {
    fn default() -> Self {
        Self(Spill::default(), PhantomData)
    }
}

impl<T: Pod + Send> FromIterator<T> for SpillVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut all = Self::default();
        values.into_iter().for_each(|value| all.push(value));
        all
    }
}
