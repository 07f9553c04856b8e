//! Image files in memory.

use super::codec::Picture;
use super::options::DecodeOptions;
use super::plane::{join, zeroed};
use super::resolution::Resolution;
use super::scratch::with_scratch;
use crate::array::Array;
use crate::error::Result;
use bytes::Bytes;
use std::fmt;

/// The bytes of an image file. Cloning it is cheap.
///
/// Give it to [`ImageBatch`](crate::ImageBatch), which decodes no more than it needs, or decode it
/// yourself.
///
/// ```
/// let ppm = forebay::EncodedImage::new(&b"P6 2 1 255 \xff\0\0\0\0\xff"[..]);
/// let pixels = ppm.decode()?;
/// assert_eq!((pixels.shape(), pixels.row(0)), (&[1, 2, 3][..], &[255, 0, 0, 0, 0, 255][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct EncodedImage(Bytes);

impl EncodedImage {
    /// Wraps a JPEG, PNG, WebP, TIFF, BMP, GIF, PPM or PGM file. Nothing is checked until it is decoded.
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self(bytes.into())
    }

    /// The file's content.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        self.0
    }

    /// The upright picture's size, from its header alone. Fails as [`decode`](Self::decode) does.
    pub fn size(&self) -> Result<Resolution> {
        let size = Picture::open(&self.0, DecodeOptions::new())?.size();
        Ok(Resolution::new(size.height, size.width))
    }

    /// The whole picture as 8-bit RGB, of shape `[height, width, 3]`.
    ///
    /// A file that is damaged, truncated, too large or of an unknown format gives an error of kind
    /// [`Corrupt`](crate::ErrorKind::Corrupt).
    pub fn decode(&self) -> Result<Array<u8>> {
        self.decode_with(DecodeOptions::new())
    }

    /// As [`decode`](Self::decode), with other options.
    pub fn decode_with(&self, options: DecodeOptions) -> Result<Array<u8>> {
        let picture = Picture::open(&self.0, options)?;
        let size = picture.size();
        with_scratch(picture.scratch_bytes(size.whole()), |scratch, _| {
            let planes = picture.decode(size.whole(), scratch)?;
            let mut pixels = zeroed::<[u8; 3]>(size.pixels())?;
            for (y, out) in pixels.chunks_exact_mut(size.width).enumerate() {
                join(planes.map(|plane| plane.row(y)), out);
            }
            Array::from_vec(&[size.height, size.width, 3], pixels.into_flattened())
        })
    }
}

impl fmt::Debug for EncodedImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EncodedImage({} bytes)", self.0.len())
    }
}

/// An image file and its class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabeledImage {
    /// The file.
    pub image: EncodedImage,
    /// The class, as an index into [`Dataset::classes`](crate::Dataset::classes).
    pub label: i64,
}
