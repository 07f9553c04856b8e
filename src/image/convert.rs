//! The last pass over a picture: flip, normalise, change type and transpose, into its slot.

use super::geometry::Size;
use super::plane::{Plane, join, mirror, thirds};
use crate::array::Element;
use crate::simd::{dispatch, truncate};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// The order of an image batch's axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// `[batch, channels, height, width]`
    #[default]
    Nchw,
    /// `[batch, height, width, channels]`
    Nhwc,
}

impl Layout {
    /// The shape of one picture.
    pub(crate) fn shape(self, channels: usize, Size { width, height }: Size) -> [usize; 3] {
        if self == Self::Nchw { [channels, height, width] } else { [height, width, channels] }
    }
}

/// Each level becomes `level * scale + bias`. The two are never fused, so that every instruction
/// set gives the same bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    pub scale: [f32; 3],
    pub bias: [f32; 3],
    pub layout: Layout,
    pub flip: bool,
}

pub(super) mod sealed {
    pub trait Convert: Sized {
        const IS_FLOAT: bool;

        fn to_f32(self) -> f32;
        /// Rounds to the nearest.
        fn from_f32(value: f32) -> Self;
        /// Sets each of `out` to its level times its scale, plus its bias.
        fn convert(values: &[u8], scale: &[f32], bias: &[f32], out: &mut [Self]);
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
    ($($type:ty: $is_float:literal, $from_f32:expr, $convert:expr, $blend:expr;)*) => {$(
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

            fn blend(values: &mut [Self], other: &[Self], own: f32) {
                dispatch!(blend_rows, |_| $blend(values, other, own))
            }
        }
    )*};
}

pixels! {
    u8: false, |value: f32| truncate(value + 0.5, 0, 255) as u8, convert, blend;
    f16: true, f16::from_f32, convert_halves, blend_halves;
    bf16: true, brain_float, convert, blend;
    f32: true, std::convert::identity, convert, blend;
}

impl Conversion {
    /// Writes one or three planes into `out`, which holds as many values.
    pub fn write<P: Pixel>(&self, planes: &[Plane], out: &mut [P]) {
        self.write_within(planes, planes[0].size.width, out);
    }

    /// As `write`, into the top left corner of a picture that is `stride` wide.
    pub fn write_within<P: Pixel>(&self, planes: &[Plane], stride: usize, out: &mut [P]) {
        let (size, channels) = (planes[0].size, planes.len());
        let mut mirrored = vec![0; usize::from(self.flip) * channels * size.width];
        if self.layout == Layout::Nchw || channels == 1 {
            let outs = out.chunks_exact_mut(out.len() / channels);
            for (channel, (plane, out)) in planes.iter().zip(outs).enumerate() {
                let [scale, bias] =
                    [self.scale, self.bias].map(|all| vec![all[channel]; size.width]);
                for (row, out) in plane.rows().zip(out.chunks_exact_mut(stride)) {
                    P::convert(
                        self.flipped(row, &mut mirrored),
                        &scale,
                        &bias,
                        &mut out[..size.width],
                    );
                }
            }
            return;
        }
        let [scale, bias] = [self.scale, self.bias].map(|all| all.repeat(size.width));
        let mut pixels = vec![[0; 3]; size.width];
        for (y, out) in out.chunks_exact_mut(3 * stride).take(size.height).enumerate() {
            let [r, g, b] = thirds(&mut mirrored);
            join(
                [(0, r), (1, g), (2, b)].map(|(c, spare)| self.flipped(planes[c].row(y), spare)),
                &mut pixels,
            );
            P::convert(pixels.as_flattened(), &scale, &bias, &mut out[..3 * size.width]);
        }
    }

    fn flipped<'a>(&self, row: &'a [u8], spare: &'a mut [u8]) -> &'a [u8] {
        if !self.flip {
            return row;
        }
        let spare = &mut spare[..row.len()];
        spare.copy_from_slice(row);
        mirror(spare, row.len());
        spare
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::mix;

    fn equals_the_formula<P: Pixel>(scale: [f32; 3], bias: [f32; 3], round: fn(f32) -> P) {
        for width in [1, 7, 32, 37, 300] {
            let size = Size { width, height: 3 };
            let values: Vec<_> = (0..width as u64 * 9).map(|i| mix(i) as u8).collect();
            for (layout, flip) in
                [Layout::Nchw, Layout::Nhwc].into_iter().flat_map(|l| [(l, false), (l, true)])
            {
                let (conversion, planes) =
                    (Conversion { scale, bias, layout, flip }, Plane::three(&values, size));
                let mut out = vec![P::default(); values.len()];
                conversion.write(&planes, &mut out);
                for (place, value) in out.into_iter().enumerate() {
                    let (c, pixel) = match layout {
                        Layout::Nchw => (place / size.pixels(), place % size.pixels()),
                        Layout::Nhwc => (place % 3, place / 3),
                    };
                    let x = if flip { width - 1 - pixel % width } else { pixel % width };
                    let level = f32::from(planes[c].row(pixel / width)[x]);
                    assert_eq!(value, round(level * scale[c] + bias[c]), "{conversion:?}");
                }
            }
        }
    }

    #[test]
    fn every_type_layout_and_flip_follows_the_formula() {
        let (scale, bias) =
            ([0.017_124_753, 0.017_507, 0.017_429_193], [-2.117_904, -2.035_714, -1.804_444]);
        equals_the_formula(scale, bias, |value| value);
        equals_the_formula(scale, bias, f16::from_f32);
        equals_the_formula(scale, bias, bf16::from_f32);
        equals_the_formula([1.0; 3], [256.0; 3], bf16::from_f32); // Every odd level is a tie.
        equals_the_formula([1.0; 3], [0.0; 3], |value| value as u8);
    }
}
