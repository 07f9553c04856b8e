//! The vector instructions that the kernels are written in.
//!
//! A kernel is written once, over [`Simd`], and [`dispatch!`] compiles it for each instruction set.
//! Its scalar twin is the same kernel on [`Plain`], so all give the same bits, for any input.
//!
//! Instructions are inlined only into code that is itself inlined into `dispatch!`. So every
//! function on the way is `#[inline(always)]`, and none hands a closure to an iterator.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod plain;

#[cfg(target_arch = "x86_64")]
pub(crate) use avx2::Avx2 as Native;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub(crate) use neon::Neon as Native;
pub(crate) use plain::Plain;
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
pub(crate) use plain::Plain as Native;

use std::sync::LazyLock;

/// Proof that the processor has an instruction set, and that set's instructions.
///
/// A vector is 32 bytes, in two lanes of 16. Nothing crosses between the lanes unless it says so.
/// The number in a name is the width of the elements that it takes. Sums and products wrap.
pub(crate) trait Simd: Copy {
    type V: Copy;

    /// The instruction set, if the processor has it.
    fn detect() -> Option<Self>;
    /// Runs `work`, compiled for this instruction set.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;

    fn load(self, bytes: &[u8; 32]) -> Self::V;
    fn load_lanes(self, low: &[u8; 16], high: &[u8; 16]) -> Self::V;
    /// Makes each byte 16 bits.
    fn load_wide(self, bytes: &[u8; 16]) -> Self::V;
    fn bytes(self, a: Self::V) -> [u8; 32];
    fn splat32(self, value: i32) -> Self::V;

    fn add16(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub16(self, a: Self::V, b: Self::V) -> Self::V;

    fn mul16(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a × b / 2^15`, rounded. `b` is never −32,768.
    fn scale16(self, a: Self::V, b: Self::V) -> Self::V;
    /// The sum of the products of each two neighbours, in 32 bits.
    fn dot16(self, a: Self::V, b: Self::V) -> Self::V;
    fn add32(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub32(self, a: Self::V, b: Self::V) -> Self::V;
    /// Shifts right, keeping the sign.
    fn shift32(self, a: Self::V, bits: i32) -> Self::V;

    /// Interleaves: first the lower halves of each lane, then the upper ones.
    fn zip8(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    fn zip16(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    fn zip32(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    /// The byte at each of `places`, which are below 16; or 0 for a place from 128 up.
    fn pick8(self, a: Self::V, places: Self::V) -> Self::V;
    /// `a` and then `b` in each lane, saturated to `i16`.
    fn narrow32(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a` and then `b` in each lane, saturated to `u8`.
    fn narrow16(self, a: Self::V, b: Self::V) -> Self::V;
    /// Interleaves the two lanes' elements.
    fn weave32(self, a: Self::V) -> Self::V;
    fn weave64(self, a: Self::V) -> Self::V;

    /// `a` and `b` in turn, for [`dot16`](Self::dot16).
    #[inline(always)]
    fn pair16(self, a: i16, b: i16) -> Self::V {
        self.splat32(i32::from(a as u16) | i32::from(b) << 16)
    }

    #[inline(always)]
    fn splat16(self, value: i16) -> Self::V {
        self.pair16(value, value)
    }
}

/// The best instruction set, unless `FOREBAY_SIMD=off`.
#[inline]
pub(crate) fn native() -> Option<Native> {
    static FOUND: LazyLock<Option<Native>> = LazyLock::new(|| {
        Native::detect().filter(|_| std::env::var_os("FOREBAY_SIMD").is_none_or(|set| set != "off"))
    });
    *FOUND
}

/// Evaluates an expression with the best instruction set. Plain loops within it gain too, as the
/// compiler vectorises them. It takes its variables by value: one behind a pointer might change
/// with each store, as far as the compiler knows. So closures within it should be `move` too,
/// and what it is to change must be lent to it.
macro_rules! dispatch {
    (|$simd:pat_param| $work:expr) => {
        match $crate::simd::native() {
            Some(native) => $crate::simd::Simd::run(
                native,
                #[inline(always)]
                move || {
                    let $simd = native;
                    $work
                },
            ),
            None => {
                let $simd = $crate::simd::Plain;
                $work
            }
        }
    };
}

pub(crate) use dispatch;

/// The `N` values from `start`.
#[inline(always)]
pub(crate) fn at<T, const N: usize>(values: &[T], start: usize) -> &[T; N] {
    values[start..start + N].try_into().expect("it has that length")
}

#[inline(always)]
pub(crate) fn at_mut<T, const N: usize>(values: &mut [T], start: usize) -> &mut [T; N] {
    (&mut values[start..start + N]).try_into().expect("it has that length")
}

/// Clamps in one instruction a side, which `f32::clamp` does not. NaN gives `low`.
#[inline(always)]
pub(crate) fn clamp(value: f32, low: f32, high: f32) -> f32 {
    let value = if value > low { value } else { low };
    if value < high { value } else { high }
}

/// `value as i32` within `low` to `high`, in a form that the compiler can vectorise.
#[inline(always)]
pub(crate) fn truncate(value: f32, low: i16, high: u32) -> i32 {
    // SAFETY: the result of `clamp` is a number that an `i32` holds.
    unsafe { clamp(value, low.into(), high.min(1 << 30) as f32).to_int_unchecked() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::mix;

    fn everything<S: Simd>(s: S, a: &[u8; 32], b: &[u8; 32]) -> Vec<[u8; 32]> {
        let (x, y, places) = (s.load(a), s.load(b), s.load(&b.map(|place| place & 0x8f)));
        let singles = [
            s.load_lanes(at(a, 3), at(b, 9)),
            s.load_wide(at(a, 0)),
            s.pair16(a[0].into(), -i16::from(b[0])),
            s.add16(x, y),
            s.sub16(x, y),
            s.mul16(x, y),
            s.scale16(x, s.load(&b.map(|byte| byte | 1))),
            s.dot16(x, y),
            s.add32(x, y),
            s.sub32(x, y),
            s.shift32(x, (b[0] % 32).into()),
            s.pick8(x, places),
            s.narrow32(x, s.shift32(y, 15)),
            s.narrow16(x, s.scale16(y, s.splat16(300))),
            s.weave32(x),
            s.weave64(x),
        ];
        let pairs = [s.zip8(x, y), s.zip16(x, y), s.zip32(x, y)];
        singles.iter().chain(pairs.as_flattened()).map(|&vector| s.bytes(vector)).collect()
    }

    #[test]
    fn every_instruction_equals_its_scalar_twin() {
        let Some(native) = Native::detect() else { return };
        for seed in 0..2000u64 {
            // Every other vector holds only the extremes.
            let byte = |place: u64| match mix(seed << 8 | place) {
                bits if seed % 2 == 0 => bits as u8,
                bits => [0, 0x7f, 0x80, 0xff][bits as usize % 4],
            };
            let [a, b] = [0, 32].map(|first| std::array::from_fn(|i| byte(first + i as u64)));
            assert_eq!(everything(native, &a, &b), everything(Plain, &a, &b), "{a:?} {b:?}");
        }
    }
}
