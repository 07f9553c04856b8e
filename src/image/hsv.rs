//! A colour as its hue and its largest and smallest channel, with no branches.

use crate::simd::clamp;

#[inline(always)]
fn ordered(a: f32, b: f32) -> (f32, f32) {
    (if a < b { a } else { b }, if a > b { a } else { b })
}

/// The hue in sixths of the circle, from −1 to 5; then the largest channel and the smallest.
#[inline(always)]
pub(crate) fn from_rgb([r, g, b]: [f32; 3]) -> [f32; 3] {
    let (low, high) = ordered(r, g);
    let (low, high) = (ordered(low, b).0, ordered(high, b).1);
    let (sector, lean) = if high == g { (2.0, b - r) } else { (4.0, r - g) };
    let (sector, lean) = if high == r { (0.0, g - b) } else { (sector, lean) };
    [sector + lean / ordered(high - low, f32::MIN_POSITIVE).1, high, low]
}

/// The hue may lie from −6 to 9.
#[inline(always)]
pub(crate) fn to_rgb([hue, high, low]: [f32; 3]) -> [f32; 3] {
    #[inline(always)]
    fn fall(place: f32) -> f32 {
        let place = place + if place < 0.0 { 6.0 } else { 0.0 };
        let place = place - if place >= 6.0 { 6.0 } else { 0.0 };
        let place = place - if place >= 6.0 { 6.0 } else { 0.0 };
        clamp(ordered(place, 4.0 - place).0, 0.0, 1.0)
    }
    let range = high - low;
    [high - range * fall(hue + 5.0), high - range * fall(hue + 3.0), high - range * fall(hue + 1.0)]
}
