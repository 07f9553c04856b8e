//! Finds a dataset's seek index and pixel cache, through the cache folder.

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::image::{PixelCache, SeekIndex};
use crate::store::cache_folder;

impl SeekIndex {
    /// The index of a dataset's source, in the cache folder. It blocks while it reads what is there.
    /// Fails if that can be neither made nor read.
    pub fn of<T: Send + 'static>(dataset: &Dataset<T>) -> Result<Self> {
        let folder = cache_folder().ok_or_else(|| {
            Error::config("there is no cache folder").help("set FOREBAY_CACHE_DIR")
        })?;
        Self::at(folder.join(format!("seek-v1/{:016x}", dataset.source_fingerprint())))
    }
}

impl PixelCache {
    /// A cache of at most `bytes` for a dataset's source. It takes memory only as it fills. Fails if the
    /// host could not give that much.
    pub fn of<T: Send + 'static>(dataset: &Dataset<T>, bytes: u64) -> Result<Self> {
        let folder = cache_folder().map(|folder| folder.join("pixels"));
        Self::shared(folder.as_deref(), dataset.source_fingerprint(), bytes)
    }
}
