//! Between RGB and JPEG's luma and chroma.

use crate::simd::Wide;

#[inline(always)]
pub(super) fn from_rgb([r, g, b]: [&[u8]; 3], [y, cb, cr]: [&mut [u8]; 3]) {
    const MIDDLE: i32 = (128 << 16) + 32_767;
    for (((r, g), b), ((y, cb), cr)) in r.iter().zip(g).zip(b).zip(y.iter_mut().zip(cb).zip(cr)) {
        let (r, g, b) = (i32::from(*r), i32::from(*g), i32::from(*b));
        *y = ((19_595 * r + 38_470 * g + 7_471 * b + 32_768) >> 16) as u8;
        *cb = ((-11_059 * r - 21_709 * g + 32_768 * b + MIDDLE) >> 16) as u8;
        *cr = ((32_768 * r - 27_439 * g - 5_329 * b + MIDDLE) >> 16) as u8;
    }
}

#[inline(always)]
fn convert<S: Wide>(s: S, [y, cb, cr]: [&[u8]; 3], x: usize) -> [S::W; 3] {
    let (zero, middle, half) = (s.splat32(0), s.pair16(-128, -128), s.splat32(1 << 14));
    let y = s.unpack8(s.load_at(y, x), zero);
    let (cb, cr) = (s.unpack8(s.load_at(cb, x), zero), s.unpack8(s.load_at(cr, x), zero));
    let (mut r, mut g, mut b) = (y, y, y);
    for side in 0..2 {
        let (y, cb, cr) = (y[side], s.add16(cb[side], middle), s.add16(cr[side], middle));
        r[side] = s.add16(s.add16(y, cr), s.mulhrs16(cr, s.pair16(13_173, 13_173)));
        b[side] = s.add16(s.add16(y, cb), s.mulhrs16(cb, s.pair16(25_297, 25_297)));
        let ([left, right], weights) = (s.unpack16(cb, cr), s.pair16(-11_277, -23_401));
        let left = s.sra32(s.madd_add16(half, left, weights), 15);
        let right = s.sra32(s.madd_add16(half, right, weights), 15);
        g[side] = s.add16(y, s.packs32(left, right));
    }
    [s.packus16(r[0], r[1]), s.packus16(g[0], g[1]), s.packus16(b[0], b[1])]
}

/// The rows are all as long.
#[inline(always)]
pub(super) fn to_rgb<S: Wide>(s: S, [y, cb, cr]: [&[u8]; 3], [r, g, b]: [&mut [u8]; 3]) {
    let width = y.len();
    let Some(last) = width.checked_sub(S::LEN) else {
        let mut padded = [[0; 64]; 3];
        for (padded, row) in padded.iter_mut().zip([y, cb, cr]) {
            padded[..width].copy_from_slice(row);
        }
        let rows = convert(s, [&padded[0], &padded[1], &padded[2]], 0);
        for (out, row) in [r, g, b].into_iter().zip(rows) {
            s.store_at(&mut padded[0], 0, row);
            out.copy_from_slice(&padded[0][..width]);
        }
        return;
    };
    let (cb, cr, r, g, b) =
        (&cb[..width], &cr[..width], &mut r[..width], &mut g[..width], &mut b[..width]);
    for x in (0..width).step_by(S::LEN) {
        let x = x.min(last);
        let [red, green, blue] = convert(s, [y, cb, cr], x);
        s.store_at(r, x, red);
        s.store_at(g, x, green);
        s.store_at(b, x, blue);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::dispatch_wide;

    #[test]
    fn every_chroma_gives_libjpegs_colour() {
        let reds: Vec<u8> = (0..=255).collect();
        for (luma, blue) in
            [30u8, 128, 225].into_iter().flat_map(|y| (0..=255u8).map(move |cb| (y, cb)))
        {
            let [mut r, mut g, mut b] = [[0; 256]; 3];
            let (ycc, rgb) =
                ([&[luma; 256], &[blue; 256], &reds[..]], [&mut r[..], &mut g, &mut b]);
            dispatch_wide!(ycc_to_rgb, |s| to_rgb(s, ycc, rgb));
            for x in 0..256 {
                let (cb, cr) = (i32::from(blue) - 128, x as i32 - 128);
                let shifts = [91_881 * cr, -22_554 * cb - 46_802 * cr, 116_130 * cb];
                let due = shifts
                    .map(|shift| (i32::from(luma) + ((shift + 32_768) >> 16)).clamp(0, 255) as u8);
                assert_eq!([r[x], g[x], b[x]], due);
            }
        }
    }
}
