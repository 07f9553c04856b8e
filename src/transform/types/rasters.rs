//! Arrays whose last two axes are rows and columns, by what they mean.

use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::image::{EncodedImage, Resolution};

pub(in crate::transform) mod sealed {
    pub trait Sealed: bytemuck::Pod {
        /// How the resizer sees one value.
        type Pixel: fast_image_resize::PixelTrait;

        fn from_f64(value: f64) -> Self;
    }
}

/// A type that pixels can have: `u8`, `i32` or `f32`.
pub trait Level: Element + sealed::Sealed {}

macro_rules! levels {
    ($($type:ty => $pixel:ident),*) => {$(
        impl sealed::Sealed for $type {
            type Pixel = fast_image_resize::pixels::$pixel;

            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }

        impl Level for $type {}
    )*};
}

levels!(u8 => U8, i32 => I32, f32 => F32);

/// What the geometric kernels need of a type.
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

pub(in crate::transform) fn size_of_planes<E: Element>(array: &Array<E>) -> Result<Resolution> {
    match *array.shape() {
        [.., height, width] if height > 0 && width > 0 => Ok(Resolution { height, width }),
        ref shape => {
            Err(Error::config(format!("an array of shape {shape:?} has no rows and columns")))
        }
    }
}

macro_rules! rasters {
    ($($(#[$doc:meta])* $name:ident: $axes:literal, $is_mask:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name<E: Level = u8>(Array<E>);

        impl<E: Level> $name<E> {
            /// Fails if the array has too few axes, no rows or no columns.
            pub fn new(values: Array<E>) -> Result<Self> {
                size_of_planes(&values)?;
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
                size_of_planes(&self.0).expect("it was checked, and kernels keep it so")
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
    /// A picture of shape `[…, C, H, W]`. An array of two axes gains a channel.
    Image: 3, false;
    /// Frames of shape `[…, T, C, H, W]`.
    Video: 4, false;
    /// Labels of shape `[…, H, W]`, which are resampled by nearest neighbour.
    Mask: 2, true;
}

impl Image {
    /// Decodes a file as RGB. Fails as [`EncodedImage::decode`] does.
    pub fn decode(file: &EncodedImage) -> Result<Self> {
        let pixels = file.decode()?;
        let mut planes = Vec::with_capacity(pixels.as_slice().len());
        for channel in 0..3 {
            planes.extend(pixels.as_slice().as_chunks::<3>().0.iter().map(|pixel| pixel[channel]));
        }
        Self::new(Array::from_vec(&[3, pixels.shape()[0], pixels.shape()[1]], planes)?)
    }
}
