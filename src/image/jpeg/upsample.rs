//! Brings subsampled channels to full size, and turns the three into RGB.

use super::ycc;
use crate::image::geometry::Rect;
use crate::image::plane::{Plane, row_triples};
use crate::simd::{at, at_mut, dispatch_wide};

/// One channel's samples. They must reach one sample past what is asked of them, or else end where
/// the picture does.
#[derive(Clone, Copy)]
pub(super) struct Channel<'a> {
    pub samples: Plane<'a>,
    /// How many pixels a sample covers, horizontally and vertically.
    pub subsampling: [usize; 2],
    /// Whether it gets libjpeg's fancy upsampling, a triangle filter, rather than repeated samples.
    pub is_fancy: bool,
}

/// Whether libjpeg uses fancy upsampling on a channel that has `width` samples in each of the picture's rows.
pub(super) fn is_fancy(subsampling: [usize; 2], width: usize) -> bool {
    subsampling == [1, 2] || matches!(subsampling, [2, 1 | 2]) && width > 2
}

/// The samples that are blended at once.
const STEP: usize = 32;

/// The starts of whole steps that cover `count` samples. The last overlaps the one before it, which
/// spares a slow loop over a remainder.
#[inline(always)]
fn steps(count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(STEP).map(move |x| x.min(count - STEP))
}

#[derive(Default)]
struct Lines {
    sums: Vec<u16>,
    /// Two samples each.
    pairs: Vec<u16>,
}

impl<'a> Channel<'a> {
    /// The pixels of `region` in the picture's row `y`.
    #[inline(always)]
    fn row(self, y: usize, region: Rect, lines: &'a mut Lines) -> &'a [u8] {
        let (Rect { left, width, .. }, [horizontal, vertical], size) =
            (region, self.subsampling, self.samples.size);
        let near = self.samples.row(y / vertical);
        if horizontal == 1 && !self.is_fancy {
            return &near[left..left + width];
        }
        lines.pairs.resize((width / 2 + 2).max(STEP), 0);
        let far = match (vertical, y % 2) {
            (2, 0) => self.samples.row((y / 2).saturating_sub(1)),
            (2, _) => self.samples.row((y / 2 + 1).min(size.height - 1)),
            _ => near,
        };
        if !self.is_fancy || horizontal == 1 {
            let out = &mut bytemuck::cast_slice_mut::<_, u8>(&mut lines.pairs)[..width];
            if self.is_fancy {
                for ((out, &near), &far) in out.iter_mut().zip(&near[left..]).zip(&far[left..]) {
                    *out = ((3 * u16::from(near) + u16::from(far) + 1 + y as u16 % 2) >> 2) as u8;
                }
            } else {
                out.iter_mut().zip(left..).for_each(|(out, x)| *out = near[x / horizontal]);
            }
            return out;
        }

        // The columns' sums, with one more to either side.
        let (first, end) = (left / 2, (left + width).div_ceil(2));
        let (count, sum) = (end - first, |near: u8, far: u8| 3 * u16::from(near) + u16::from(far));
        lines.sums.resize(count.max(STEP) + 2, 0);
        let (sums, pairs) = (&mut lines.sums[..], &mut lines.pairs[..]);
        let [before, after] = [first.saturating_sub(1), end.min(size.width - 1)];
        sums[0] = sum(near[before], far[before]);
        sums[count + 1] = sum(near[after], far[after]);
        if count < STEP {
            (0..count).for_each(|x| sums[1 + x] = sum(near[first + x], far[first + x]));
        } else {
            for x in steps(count) {
                let (near, far) = (*at::<_, STEP>(near, first + x), *at::<_, STEP>(far, first + x));
                for (i, out) in at_mut::<_, STEP>(sums, 1 + x).iter_mut().enumerate() {
                    *out = sum(near[i], far[i]);
                }
            }
        }
        let [even, odd] = if vertical == 2 { [8, 7] } else { [4, 8] };
        for x in steps(count.max(STEP)) {
            let [before, here, after]: [[u16; STEP]; 3] =
                [*at(sums, x), *at(sums, x + 1), *at(sums, x + 2)];
            for (i, out) in at_mut::<_, STEP>(pairs, x).iter_mut().enumerate() {
                let (first, second) =
                    (3 * here[i] + before[i] + even, 3 * here[i] + after[i] + odd);
                *out = (first >> 4 | second >> 4 << 8).to_le();
            }
        }
        &bytemuck::cast_slice(&lines.pairs)[left % 2..][..width]
    }
}

/// Writes the red, green and blue of `region` into `out`.
pub(super) fn to_rgb([y, cb, cr]: [Channel; 3], region: Rect, out: &mut [u8]) {
    let [a, b, c] = &mut [(); 3].map(|()| Lines::default());
    dispatch_wide!(upsample_to_rgb, |s| for (row, out) in
        (region.top..).zip(row_triples(out, region.width))
    {
        let rows = [y.row(row, region, a), cb.row(row, region, b), cr.row(row, region, c)];
        ycc::to_rgb(s, rows, out);
    })
}
