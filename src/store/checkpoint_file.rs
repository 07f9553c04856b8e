//! Checkpoints as files.

use super::files;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Checkpoint;
use std::fs::File;
use std::io::Read;
use std::path::Path;

impl Checkpoint {
    /// Writes the checkpoint to `path`, atomically: a kill leaves the old file or the new one.
    /// Several ranks may save to one path. It blocks until the data is on disk.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        files::replace(path, format!("{self}\n").as_bytes())
            .map_err(|error| Error::from(error).context(format!("cannot save {}", path.display())))
    }

    /// Reads a checkpoint. Fails if the file is missing, damaged or of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        (File::open(path)
            .and_then(|file| file.take(Self::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)))
        .map_err(Error::from)
        .and_then(|_| String::from_utf8_lossy(&bytes).parse())
        .map_err(|error| error.context(format!("cannot load {}", path.display())))
    }

    /// As [`load`](Self::load), but a missing file gives `None`: the first run of a job has no
    /// checkpoint yet.
    pub fn load_if_exists(path: impl AsRef<Path>) -> Result<Option<Self>> {
        match Self::load(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            loaded => loaded.map(Some),
        }
    }
}
