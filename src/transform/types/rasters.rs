//! Images, videos and masks: arrays whose last two axes are the height and the width.

use super::level::{Level, rescaled};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::image::{
    DecodeOptions, EncodedImage, IndexValues, Indices, Picture, Resolution, with_scratch, zeroed,
};
use crate::simd::dispatch;

/// An image, a video, a mask or a plain array, as the geometric kernels see it.
pub(in crate::transform) trait Raster: 'static {
    type Level: Level;
    /// Whether the values are labels, which must never be blended.
    const IS_MASK: bool = false;

    fn planes(&mut self) -> &mut Array<Self::Level>;
}

impl<E: Level> Raster for Array<E> {
    type Level = E;

    fn planes(&mut self) -> &mut Self {
        self
    }
}

/// The length of the third axis from the end, or 1 for an array of two axes.
pub(in crate::transform) fn num_channels<E: Element>(array: &Array<E>) -> usize {
    array.shape().iter().rev().nth(2).copied().unwrap_or(1)
}

/// The height and width. Fails if either is missing or 0.
pub(in crate::transform) fn spatial_size<E: Element>(array: &Array<E>) -> Result<Resolution> {
    match *array.shape() {
        [.., height, width] if height > 0 && width > 0 => Ok(Resolution { height, width }),
        ref shape => {
            Err(Error::config(format!("an array of shape {shape:?} has no rows and columns")))
        }
    }
}

fn convert_dtype<E: Level, F: Level>(array: &Array<E>, is_mask: bool) -> Array<F> {
    let mut values = vec![F::default(); array.as_slice().len()];
    let pairs = values.iter_mut().zip(array.as_slice());
    dispatch!(convert_dtype, |_| for (out, &value) in pairs {
        *out = if is_mask { F::from_f64(value.to_f64()) } else { rescaled(value) };
    });
    Array::from_vec(array.shape(), values).expect("the shape is unchanged")
}

macro_rules! rasters {
    ($($(#[$doc:meta])* $name:ident: $axes:literal, $is_mask:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name<E: Level = u8>(Array<E>);

        impl<E: Level> $name<E> {
            /// Fails if the array has too few axes, no rows or no columns.
            pub fn new(values: Array<E>) -> Result<Self> {
                spatial_size(&values)?;
                let shape = match values.shape() {
                    &[height, width] if $axes == 3 => [1, height, width],
                    shape if shape.len() >= $axes => return Ok(Self(values)),
                    shape => {
                        let name = stringify!($name);
                        return Err(Error::config(format!("a {name} needs {} axes, but has the shape {shape:?}", $axes)));
                    }
                };
                Array::from_vec(&shape, values.into_vec()).map(Self)
            }

            /// The height and width.
            pub fn size(&self) -> Resolution {
                spatial_size(&self.0).expect("it was checked, and kernels keep it so")
            }

            /// Converts to another pixel type. Images and videos are rescaled so that white stays
            /// white (255, `i32::MAX` or 1). Masks keep their values.
            pub fn dtype<F: Level>(&self) -> $name<F> {
                $name(convert_dtype(&self.0, $is_mask))
            }

            /// The array.
            pub fn values(&self) -> &Array<E> {
                &self.0
            }

            /// The array, without a copy.
            pub fn into_values(self) -> Array<E> {
                self.0
            }
        }

        impl<E: Level> Raster for $name<E> {
            type Level = E;
            const IS_MASK: bool = $is_mask;

            fn planes(&mut self) -> &mut Array<E> {
                &mut self.0
            }
        }
    )*};
}

rasters! {
    /// An image of shape `[…, C, H, W]`. An array of two axes gains a channel.
    Image: 3, false;
    /// Frames of shape `[…, T, C, H, W]`.
    Video: 4, false;
    /// Labels of shape `[…, H, W]`, which are resampled by nearest neighbour.
    Mask: 2, true;
}

impl<E: Level> Image<E> {
    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.0.shape()[self.0.shape().len() - 3]
    }
}

impl<E: Level> Video<E> {
    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.0.shape()[self.0.shape().len() - 3]
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.0.shape()[self.0.shape().len() - 4]
    }
}

impl Image {
    /// Decodes a file as RGB. Fails as [`EncodedImage::decode`] does.
    pub fn decode(file: &EncodedImage) -> Result<Self> {
        Self::decode_with(file, DecodeOptions::new())
    }

    /// As [`decode`](Self::decode), with other options.
    pub fn decode_with(file: &EncodedImage, options: DecodeOptions) -> Result<Self> {
        let image = Picture::open(file.as_bytes(), options)?;
        let size = image.size();
        with_scratch(image.scratch_bytes(size.whole()), |scratch, _| {
            let planes = image.decode(size.whole(), scratch)?;
            let mut values = zeroed(3 * size.pixels())?;
            let rows = planes.into_iter().flat_map(|plane| plane.rows());
            for (out, row) in values.chunks_exact_mut(size.width).zip(rows) {
                out.copy_from_slice(row);
            }
            Self::new(Array::from_vec(&[3, size.height, size.width], values)?)
        })
    }
}

impl<E: Level> Mask<E> {
    /// Decodes a PNG that is grey or has a palette, a GIF or a grey TIFF, as `[H, W]`. The stored values
    /// are neither scaled nor looked up in the palette. Any other file, or a value that `E` cannot hold, is
    /// [`Corrupt`](crate::ErrorKind::Corrupt).
    pub fn decode(file: &EncodedImage) -> Result<Self> {
        let Indices { size, values } =
            Indices::decode(file.as_bytes(), DecodeOptions::new().max_pixels)?;
        let labels = match values {
            IndexValues::Narrow(labels) => labels.into_iter().map(u16::from).collect(),
            IndexValues::Wide(labels) => labels,
        };
        let largest = f64::from(labels.iter().copied().max().unwrap_or(0));
        if E::from_f64(largest).to_f64() != largest {
            return Err(Error::corrupt(format!("it has the label {largest}"))
                .help("decode it as a `Mask<i32>`"));
        }
        let labels = labels.into_iter().map(|label| E::from_f64(label.into())).collect();
        Self::new(Array::from_vec(&[size.height, size.width], labels)?)
    }
}
