//! The last pass over a picture: flip, normalise, change type and transpose, into its slot.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod pixel;

pub use pixel::Pixel;

use super::geometry::Size;
use super::plane::{Plane, join, mirror};
use pixel::PlaneConversion;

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
pub(crate) struct Conversion<const N: usize> {
    /// For at least as many channels as there are.
    pub scale: [f32; N],
    pub bias: [f32; N],
    pub layout: Layout,
    pub flip: bool,
}

impl<const N: usize> Conversion<N> {
    /// Writes one, three or four planes into `out`, which holds as many values.
    pub fn write<P: Pixel>(&self, planes: &[Plane], out: &mut [P]) {
        self.write_within(planes, planes[0].size.width, out);
    }

    /// As `write`, into the top left corner of a picture that is `stride` wide.
    pub fn write_within<P: Pixel>(&self, planes: &[Plane], stride: usize, out: &mut [P]) {
        let (size, channels) = (planes[0].size, planes.len());
        if self.layout == Layout::Nchw || channels == 1 {
            let outs = out.chunks_exact_mut(out.len() / channels);
            for (channel, (&plane, out)) in planes.iter().zip(outs).enumerate() {
                let (scale, bias) = (self.scale[channel], self.bias[channel]);
                P::convert_plane(
                    plane,
                    PlaneConversion { scale, bias, flip: self.flip },
                    stride,
                    out,
                );
            }
            return;
        }
        let mut mirrored = [(); 3].map(|()| vec![0; usize::from(self.flip) * size.width]);
        let [scale, bias] = [self.scale, self.bias].map(|all| all[..channels].repeat(size.width));
        let mut pixels = vec![0; channels * size.width];
        for (y, out) in out.chunks_exact_mut(channels * stride).take(size.height).enumerate() {
            let [r, g, b] = mirrored.each_mut();
            let rgb =
                [(0, r), (1, g), (2, b)].map(|(c, spare)| self.flipped(planes[c].row(y), spare));
            match planes.get(3) {
                None => join::<3>(rgb, pixels.as_chunks_mut().0),
                Some(alpha) => {
                    let pixels = pixels.as_chunks_mut::<4>().0;
                    join(rgb, pixels);
                    let alpha = self.flipped(alpha.row(y), &mut mirrored[0]);
                    pixels.iter_mut().zip(alpha).for_each(|(pixel, &alpha)| pixel[3] = alpha);
                }
            }
            P::convert(&pixels, &scale, &bias, &mut out[..pixels.len()]);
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
    use half::{bf16, f16};

    fn equals_the_formula<P: Pixel>(scale: [f32; 3], bias: [f32; 3], round: fn(f32) -> P) {
        for (width, height) in [(1, 3), (7, 3), (32, 3), (37, 3), (300, 3), (144, 128)] {
            let size = Size { width, height };
            let values: Vec<_> = (0..3 * size.pixels() as u64).map(|i| mix(i) as u8).collect();
            for (layout, flip) in
                [Layout::Nchw, Layout::Nhwc].into_iter().flat_map(|l| [(l, false), (l, true)])
            {
                let (conversion, planes) =
                    (Conversion { scale, bias, layout, flip }, Plane::three(&values, size));
                let mut buffer = vec![P::default(); values.len() + 64];
                let skipped = buffer.as_ptr().align_offset(64);
                let out = &mut buffer[skipped..][..values.len()];
                conversion.write(&planes, out);
                for (place, &value) in out.iter().enumerate() {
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
