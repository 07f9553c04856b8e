//! The types of output, and each one's kernels.

#[cfg(target_arch = "x86_64")]
use super::avx512;
use crate::array::Element;
use crate::image::geometry::Size;
use crate::image::plane::{Plane, backwards};
use crate::simd::{Simd, at, at_mut, dispatch, truncate};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PlaneConversion {
    pub scale: f32,
    pub bias: f32,
    pub flip: bool,
}

#[allow(private_interfaces)]
pub(in crate::image) mod sealed {
    pub trait Convert: Sized {
        const IS_FLOAT: bool;

        fn to_f32(self) -> f32;
        /// Rounds to the nearest.
        fn from_f32(value: f32) -> Self;
        /// Sets each of `out` to its level times its scale, plus its bias.
        fn convert(values: &[u8], scale: &[f32], bias: &[f32], out: &mut [Self]);
        /// The same for a plane with one scale and bias, which it may flip. `out` has rows of `stride`.
        fn convert_plane(
            plane: super::Plane,
            how: super::PlaneConversion,
            stride: usize,
            out: &mut [Self],
        );
        /// Keeps the share `own` of each value, and takes the rest from `other`.
        fn blend(values: &mut [Self], other: &[Self], own: f32);
    }
}

/// A type that images can be delivered in: `u8`, [`f16`](struct@f16), [`bf16`] or `f32`.
pub trait Pixel: Element + sealed::Convert {}

#[inline(always)]
fn convert<P: sealed::Convert>(values: &[u8], scale: &[f32], bias: &[f32], out: &mut [P]) {
    for (((out, &level), scale), bias) in out.iter_mut().zip(values).zip(scale).zip(bias) {
        *out = P::from_f32(f32::from(level) * scale + bias);
    }
}

/// The levels that are converted at once.
const STEP: usize = 32;

#[inline(always)]
fn convert_plane<P: sealed::Convert>(
    s: impl Simd,
    plane: Plane,
    PlaneConversion { scale, bias, flip }: PlaneConversion,
    stride: usize,
    out: &mut [P],
) {
    let width = plane.size.width;
    for (y, out) in out.chunks_exact_mut(stride).take(plane.size.height).enumerate() {
        let (row, out) = (plane.row(y), &mut out[..width]);
        let Some(last) = width.checked_sub(STEP) else {
            for (x, out) in out.iter_mut().enumerate() {
                *out = P::from_f32(
                    f32::from(row[if flip { width - 1 - x } else { x }]) * scale + bias,
                );
            }
            continue;
        };
        for x in (0..width).step_by(STEP) {
            let x = x.min(last);
            let levels = if flip { backwards(s, row, last - x) } else { *at(row, x) };
            for (out, level) in at_mut::<_, STEP>(out, x).iter_mut().zip(levels) {
                *out = P::from_f32(f32::from(level) * scale + bias);
            }
        }
    }
}

#[inline(always)]
fn convert_plane_floats(
    s: impl Simd,
    plane: Plane,
    how: PlaneConversion,
    stride: usize,
    out: &mut [f32],
) {
    #[cfg(target_arch = "x86_64")]
    if avx512::stream(plane, [how.scale, how.bias], how.flip, stride, out) {
        return;
    }
    convert_plane(s, plane, how, stride, out);
}

fn convert_plane_halves(
    _: impl Simd,
    plane: Plane,
    how: PlaneConversion,
    stride: usize,
    out: &mut [f16],
) {
    let mut floats = vec![0.0; plane.size.width];
    for (row, out) in plane.rows().zip(out.chunks_exact_mut(stride)) {
        let row = Plane::whole(row, Size { height: 1, ..plane.size });
        sealed::Convert::convert_plane(row, how, plane.size.width, &mut floats);
        out[..floats.len()].convert_from_f32_slice(&floats);
    }
}

fn convert_halves(values: &[u8], scale: &[f32], bias: &[f32], out: &mut [f16]) {
    let mut floats = [0.0; 256];
    for (start, out) in (0..).step_by(floats.len()).zip(out.chunks_mut(floats.len())) {
        let floats = &mut floats[..out.len()];
        sealed::Convert::convert(&values[start..], &scale[start..], &bias[start..], floats);
        out.convert_from_f32_slice(floats);
    }
}

#[inline(always)]
fn blend<P: sealed::Convert + Copy>(values: &mut [P], other: &[P], own: f32) {
    for (value, other) in values.iter_mut().zip(other) {
        *value = P::from_f32(other.to_f32() * (1.0 - own) + value.to_f32() * own);
    }
}

fn blend_halves(values: &mut [f16], other: &[f16], own: f32) {
    let [mut first, mut second] = [[0.0; 256]; 2];
    for (values, other) in values.chunks_mut(256).zip(other.chunks(256)) {
        values.convert_to_f32_slice(&mut first[..values.len()]);
        other.convert_to_f32_slice(&mut second[..other.len()]);
        sealed::Convert::blend(&mut first, &second, own);
        values.convert_from_f32_slice(&first[..other.len()]);
    }
}

/// `bf16::from_f32` without its branches.
#[inline(always)]
fn brain_float(value: f32) -> bf16 {
    let bits = if value.is_nan() { f32::NAN } else { value }.to_bits();
    bf16::from_bits(((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16)
}

// Not generic, so that the kernels are compiled, and optimised, with this crate.
macro_rules! pixels {
    ($($type:ty: $is_float:literal, $from_f32:expr, $convert:expr, $convert_plane:expr, $blend:expr;)*) => {$(
        impl Pixel for $type {}

        impl sealed::Convert for $type {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self.into()
            }

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                $from_f32(value)
            }

            fn convert(values: &[u8], scale: &[f32], bias: &[f32], out: &mut [Self]) {
                dispatch!(normalize_row, |_| $convert(values, scale, bias, out))
            }

            #[allow(private_interfaces)]
            fn convert_plane(plane: Plane, how: PlaneConversion, stride: usize, out: &mut [Self]) {
                dispatch!(normalize_plane, |s| $convert_plane(s, plane, how, stride, out))
            }

            fn blend(values: &mut [Self], other: &[Self], own: f32) {
                dispatch!(blend_rows, |_| $blend(values, other, own))
            }
        }
    )*};
}

pixels! {
    u8: false, |value: f32| truncate(value + 0.5, 0, 255) as u8, convert, convert_plane, blend;
    f16: true, f16::from_f32, convert_halves, convert_plane_halves, blend_halves;
    bf16: true, brain_float, convert, convert_plane, blend;
    f32: true, std::convert::identity, convert, convert_plane_floats, blend;
}
