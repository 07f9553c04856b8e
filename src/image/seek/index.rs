//! Remembers where within each JPEG decoding can begin.

use super::log::{HEADER, Log};
use crate::error::{Error, Result};
use crate::image::jpeg::{Decoder, Frame};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use xxhash_rust::xxh3::xxh3_64;

/// Places within baseline JPEGs at which decoding can begin, so that
/// [`ImageBatch`](crate::ImageBatch::seek_index) jumps to each crop. The output is the same with
/// and without it.
///
/// A file gets its entry on its first visit, unless it is damaged. An entry is found by the file's
/// content, and takes at most 1% of its size. All ranks and runs on a host share the index.
///
/// ```no_run
/// use forebay::{ImageBatch, ImageFolder, SeekIndex};
///
/// let photos = ImageFolder::open("imagenet/train").blocking()?;
/// let collator = ImageBatch::train(224).seek_index(SeekIndex::of(&photos)?);
/// let batches = photos.shuffle(42).epochs(90).batch(256).collate(collator);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct SeekIndex(Arc<Shared>);

struct Shared {
    log: Log,
    path: PathBuf,
    is_writable: AtomicBool,
}

impl SeekIndex {
    /// As [`of`](Self::of), in a file of your choice. One file can serve several datasets.
    pub fn at(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        match Log::open(&path) {
            Ok(log) => Ok(Self(Arc::new(Shared { log, path, is_writable: true.into() }))),
            Err(error) => Err(Error::from(error)
                .context(format!("cannot open the seek index {}", path.display()))),
        }
    }

    /// Where it is stored.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// A file's points, or none. An index that cannot be written only stops growing.
    pub(in crate::image) fn points(
        &self,
        file: &[u8],
        frame: &Frame,
        decoder: &mut Decoder,
    ) -> Vec<[u8; 8]> {
        self.entry(file, frame, decoder, self.0.is_writable.load(Relaxed)).unwrap_or_else(|error| {
            if self.0.is_writable.swap(false, Relaxed) {
                tracing::warn!("{error:#}; going on without adding to it");
            }
            vec![]
        })
    }

    pub(in crate::image) fn entry(
        &self,
        file: &[u8],
        frame: &Frame,
        decoder: &mut Decoder,
        adds: bool,
    ) -> Result<Vec<[u8; 8]>> {
        let max_points = ((file.len() / 100).saturating_sub(HEADER) / 8).min(u16::MAX.into());
        if max_points == 0 || frame.is_progressive {
            return Ok(vec![]);
        }
        let key = xxh3_64(file);
        if let Some(points) = self.0.log.get(key) {
            return Ok(points);
        }
        let points = adds.then(|| decoder.points(frame, max_points)).flatten().unwrap_or_default();
        match if points.is_empty() { Ok(()) } else { self.0.log.append(key, &points) } {
            Ok(()) => Ok(points),
            Err(error) => Err(Error::from(error)
                .context(format!("cannot write the seek index {}", self.0.path.display()))),
        }
    }
}

impl fmt::Debug for SeekIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SeekIndex").field(&self.0.path).finish()
    }
}
