//! The last pass over a picture: flip, normalise, change type and transpose, into its slot.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod scalar;

use super::geometry::Rgbx;
use crate::array::Element;
use half::{bf16, f16};

/// The order of an image batch's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// `[batch, 3, height, width]`
    #[default]
    Nchw,
    /// `[batch, height, width, 3]`
    Nhwc,
}

/// Each level becomes `level * scale + bias`. The two are never fused, so that every instruction
/// set gives the same bits.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub scale: [f32; 3],
    pub bias: [f32; 3],
    pub layout: Layout,
    pub flip: bool,
    pub width: usize,
}

pub(super) mod sealed {
    pub trait Convert: Sized {
        const IS_FLOAT: bool;

        fn from_level(value: f32) -> Self;

        /// `out` holds three values for each of the pixels.
        fn convert(pixels: &[super::Rgbx], conversion: &super::Conversion, out: &mut [Self]);
    }
}

/// A type that images can be delivered in: `u8`, [`f16`](struct@f16), [`bf16`] or `f32`.
pub trait Pixel: Element + sealed::Convert {}

// Not generic, so that the kernels are compiled, and optimised, with this crate.
macro_rules! pixels {
    ($($type:ty: $is_float:literal, $from_level:expr;)*) => {$(
        impl Pixel for $type {}

        impl sealed::Convert for $type {
            const IS_FLOAT: bool = $is_float;

            #[inline]
            fn from_level(value: f32) -> Self {
                $from_level(value)
            }

            fn convert(pixels: &[Rgbx], conversion: &Conversion, out: &mut [Self]) {
                #[cfg(target_arch = "x86_64")]
                if conversion.width >= avx2::LANES && avx2::is_available() {
                    // SAFETY: the processor has the features.
                    return unsafe { avx2::convert(pixels, conversion, out) };
                }
                scalar::convert(pixels, conversion, out)
            }
        }
    )*};
}

pixels! {
    u8: false, |value| value as u8;
    f16: true, f16::from_f32;
    bf16: true, bf16::from_f32;
    f32: true, std::convert::identity;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::mix;

    fn dispatch_equals_scalar<P: Pixel>(scale: [f32; 3], bias: [f32; 3]) {
        for width in [1, 7, 8, 9, 16, 37] {
            let pixels: Vec<Rgbx> =
                (0..width as u64 * 30).map(|i| (mix(i) as u32).to_le_bytes()).collect();
            for (layout, flip) in
                [Layout::Nchw, Layout::Nhwc].into_iter().flat_map(|l| [(l, false), (l, true)])
            {
                let conversion = Conversion { scale, bias, layout, flip, width };
                let [mut fast, mut plain] = [(); 2].map(|()| vec![P::default(); pixels.len() * 3]);
                P::convert(&pixels, &conversion, &mut fast);
                scalar::convert(&pixels, &conversion, &mut plain);
                assert_eq!(fast, plain, "{conversion:?}");
            }
        }
    }

    #[test]
    fn simd_gives_the_same_bits_as_scalar() {
        let (scale, bias) =
            ([0.017_124_753, 0.017_507, 0.017_429_193], [-2.117_904, -2.035_714, -1.804_444]);
        dispatch_equals_scalar::<f32>(scale, bias);
        dispatch_equals_scalar::<f16>(scale, bias);
        dispatch_equals_scalar::<bf16>(scale, bias);
        dispatch_equals_scalar::<bf16>([1.0; 3], [256.0; 3]); // Every odd level is a tie.
        dispatch_equals_scalar::<u8>([1.0; 3], [0.0; 3]);
    }
}
