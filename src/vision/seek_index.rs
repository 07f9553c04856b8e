//! Finds a dataset's seek index in the cache folder.

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::image::SeekIndex;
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
