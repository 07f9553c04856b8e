//! Checkpoints as files.

use super::location::Location;
use crate::error::{ErrorKind, Result};
use crate::plan::Checkpoint;
use std::path::Path;

impl Checkpoint {
    /// Writes the checkpoint to a path or a URL, atomically: a kill leaves the old file or the new
    /// one. Several ranks may save to one place. It blocks until the data is stored.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_to(path.as_ref())
    }

    /// As [`save`](Self::save), for a [`Location`] with settings of its own.
    pub fn save_to(&self, location: impl Into<Location>) -> Result<()> {
        location.into().write_small(format!("{self}\n").into())
    }

    /// Reads a checkpoint from a path or a URL. It blocks. Fails if the file is missing, damaged or
    /// of a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&path.as_ref().into())
    }

    /// As [`load`](Self::load), but a missing file gives `None`: the first run of a job has no
    /// checkpoint yet.
    pub fn load_if_exists(path: impl AsRef<Path>) -> Result<Option<Self>> {
        Self::load_from(path.as_ref())
    }

    /// As [`load_if_exists`](Self::load_if_exists), for a [`Location`] with settings of its own.
    pub fn load_from(location: impl Into<Location>) -> Result<Option<Self>> {
        match Self::read(&location.into()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    fn read(location: &Location) -> Result<Self> {
        (location.or_misplaced(|place| place.read_small(Self::MAX_BYTES as u64 + 1)))
            .and_then(|bytes| String::from_utf8_lossy(&bytes).parse())
            .map_err(|error| error.context(format!("cannot load {location}")))
    }
}
