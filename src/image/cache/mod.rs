//! Keeps decoded pictures in memory that a host's processes share.

mod segment;
mod table;

use super::options::DecodeOptions;
use crate::error::{Error, Result};
use segment::Segment;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
pub(super) use table::Entry;
use table::Table;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// Raise it when the table's layout or a decoder's pixels change. Programs of two builds may meet.
const REVISION: u32 = 1;

/// Decoded pictures in memory, so that [`ImageBatch`](crate::ImageBatch::pixel_cache) decodes each only
/// once. The output is the same with and without it.
///
/// A picture takes three bytes a pixel. Pictures are added as they come until the cache is full, and the
/// rest are decoded each time. An entry is found by the file's content, so it is never stale.
///
/// On Linux, the processes of a host that ask for the same source and size share one cache. Its memory
/// is freed when the last of them drops it or ends, in whatever way.
///
/// ```no_run
/// use forebay::{ImageBatch, ImageFolder, PixelCache};
///
/// let photos = ImageFolder::open("flowers/train").blocking()?;
/// let collator = ImageBatch::train(224).pixel_cache(PixelCache::of(&photos, 32 << 30)?);
/// let batches = photos.shuffle(42).epochs(100).batch(256).collate(collator);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct PixelCache(Arc<Table>);

impl PixelCache {
    /// Processes find each other's cache of the same `name` through a file in `folder`.
    pub(crate) fn shared(folder: Option<&Path>, name: u64, bytes: u64) -> Result<Self> {
        let name = format!("{name:016x}-{bytes}-{}-{REVISION}", env!("CARGO_PKG_VERSION"));
        let len = usize::try_from(bytes).unwrap_or(usize::MAX).max(table::MIN_BYTES);
        let segment = Segment::open(folder, &name, len).map_err(|cause| {
            Error::out_of_memory(format!("a pixel cache of {bytes} bytes"))
                .because(cause.to_string())
        })?;
        Ok(Self(Arc::new(Table::new(segment))))
    }

    /// The bytes that the pictures in it take, whichever process has added them.
    pub fn used_bytes(&self) -> u64 {
        self.0.used_bytes()
    }

    /// The entry for the `len` bytes of the `planes` that `file` gives at one `scale`th of its size.
    pub(super) fn entry(
        &self,
        file: &[u8],
        options: DecodeOptions,
        (scale, planes, is_library_only): (usize, usize, bool),
        len: usize,
    ) -> Entry<'_> {
        let [r, g, b] = options.background.unwrap_or_default();
        let seed = xxh3_64(&[
            options.background.is_some().into(),
            r,
            g,
            b,
            scale as u8,
            planes as u8,
            is_library_only.into(),
        ]);
        self.0.entry(xxh3_128_with_seed(file, seed), len)
    }
}

impl fmt::Debug for PixelCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PixelCache").field("used_bytes", &self.used_bytes()).finish_non_exhaustive()
    }
}
