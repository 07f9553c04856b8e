//! The types that pixels can have.

use crate::array::Element;
use crate::error::Result;
use crate::image::{Filter, Plane, Resizer, Size, resize_floats};
use crate::simd::truncate;

pub(in crate::transform) mod sealed {
    pub trait Sealed: bytemuck::Pod {
        const IS_INTEGER: bool = true;
        /// The value of white.
        const MAX_VALUE: f32;
        /// The left shift that converts a pixel of this integer type to an `i32` pixel.
        const SHIFT: u32 = 0;

        fn from_f64(value: f64) -> Self;
        fn to_f64(self) -> f64;
        fn to_f32(self) -> f32;
        /// The nearest value of the type.
        fn rounded(value: f32) -> Self;
        /// Converts a float pixel, from 0 to 1, as torchvision's `to_dtype` does.
        fn from_fraction(fraction: f32) -> Self;

        /// `values` as bytes if this type is `u8`, for the kernels that have a faster path for it.
        fn bytes(values: &mut [Self]) -> Option<&mut [u8]> {
            (size_of::<Self>() == 1).then(|| bytemuck::cast_slice_mut(values))
        }
    }
}

/// A type that pixels can have: `u8`, `i32` or `f32`.
pub trait Level: Element + sealed::Sealed {}

macro_rules! impl_level {
    ($($type:ty: { $($constant:item)* }, $rounded:expr, $from_fraction:expr;)*) => {$(
        impl Level for $type {}

        impl sealed::Sealed for $type {
            $($constant)*

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn rounded(value: f32) -> Self {
                $rounded(value)
            }

            #[inline(always)]
            fn from_fraction(fraction: f32) -> Self {
                $from_fraction(fraction)
            }
        }
    )*};
}

impl_level! {
    u8: { const MAX_VALUE: f32 = 255.0; const SHIFT: u32 = 23; },
        |x: f32| truncate(x + 0.5, 0, 255) as u8, |x: f32| truncate(x * 255.999, 0, 255) as u8;
    i32: { const MAX_VALUE: f32 = i32::MAX as f32; },
        |x: f32| x.round_ties_even() as i32, |x: f32| (x * Self::MAX_VALUE) as i32;
    f32: { const MAX_VALUE: f32 = 1.0; const IS_INTEGER: bool = false; },
        std::convert::identity, std::convert::identity;
}

/// Converts a pixel to another type, so that white stays white.
#[inline(always)]
pub(super) fn rescaled<E: Level, F: Level>(value: E) -> F {
    match E::IS_INTEGER && F::IS_INTEGER {
        true => F::from_f64(((value.to_f64() as i32) << E::SHIFT >> F::SHIFT).into()),
        false => F::from_fraction(value.to_f32() * E::MAX_VALUE.recip()),
    }
}

/// Resizes planes of size `old` into `out`, whose planes are `new`.
pub(in crate::transform) fn resize<E: Level>(
    planes: &[E],
    old: Size,
    new: Size,
    filter: Filter,
    out: &mut [E],
) -> Result<()> {
    if let Some(out) = E::bytes(out) {
        let planes = Plane::all(bytemuck::cast_slice(planes), old);
        return Resizer::whole(old, new, filter).resize(&planes, out);
    }
    if !E::IS_INTEGER {
        resize_floats(
            bytemuck::cast_slice(planes),
            old,
            new,
            filter,
            bytemuck::cast_slice_mut(out),
        );
        return Ok(());
    }
    let (floats, mut resized): (Vec<_>, _) =
        (planes.iter().map(|value| value.to_f32()).collect(), vec![0.0; out.len()]);
    resize_floats(&floats, old, new, filter, &mut resized);
    out.iter_mut().zip(resized).for_each(|(out, value)| *out = E::rounded(value));
    Ok(())
}
