//! The vector instructions that the kernels are written in.
//!
//! A kernel is written once, over [`Simd`], and [`dispatch!`] compiles it for each instruction set.
//! Its scalar twin is the same kernel on [`Plain`], so all give the same bits, for any input.
//!
//! The busiest kernels also run on AVX-512. Those that are written over [`Wide`] take [`dispatch_wide!`],
//! and the others have a file `avx512.rs` beside them.
//!
//! Instructions are inlined only into code that is itself inlined into `dispatch!`. So every
//! function on the way is `#[inline(always)]`, and none hands a closure to an iterator.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod plain;

mod instructions;
mod slices;
mod wide;

#[cfg(target_arch = "x86_64")]
pub(crate) use avx2::Avx2 as Native;
pub(crate) use instructions::Simd;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
pub(crate) use neon::Neon as Native;
pub(crate) use plain::Plain;
#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_endian = "little")
)))]
pub(crate) use plain::Plain as Native;

pub(crate) use slices::{at, at_mut};
pub(crate) use wide::Wide;

use std::sync::LazyLock;

/// The best instruction set, unless `FOREBAY_SIMD=off`.
#[inline]
pub(crate) fn native() -> Option<Native> {
    static FOUND: LazyLock<Option<Native>> = LazyLock::new(|| {
        Native::detect().filter(|_| std::env::var_os("FOREBAY_SIMD").is_none_or(|set| set != "off"))
    });
    *FOUND
}

/// AVX-512, unless `FOREBAY_SIMD` is `avx2` or `off`.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn avx512() -> Option<avx512::Avx512> {
    static FOUND: LazyLock<Option<avx512::Avx512>> = LazyLock::new(|| {
        let is_allowed = std::env::var_os("FOREBAY_SIMD").is_none_or(|set| set != "avx2");
        native().filter(|_| is_allowed).and_then(|_| avx512::Avx512::detect())
    });
    *FOUND
}

/// Evaluates an expression with the best instruction set, in a function called `$name`, which is
/// what a profile shows. Plain loops within it gain too, as the compiler vectorises them.
///
/// It takes its variables by value: one behind a pointer might change with each store, as far as the
/// compiler knows. So closures within it should be `move` too, and what it is to change must be
/// lent to it.
macro_rules! dispatch {
    ($name:ident, |$simd:pat_param| $work:expr) => {
        match $crate::simd::native() {
            Some(native) => {
                // The module keeps the name from hiding a function that `$work` calls.
                mod kernel {
                    /// # Safety
                    /// The processor must have the features that `Native::detect` looks for.
                    #[cfg_attr(
                        target_arch = "x86_64",
                        target_feature(enable = "avx2,bmi1,bmi2,movbe,popcnt")
                    )]
                    pub unsafe fn $name<R>(work: impl FnOnce() -> R) -> R {
                        work()
                    }
                }
                let work = $crate::simd::once(
                    #[inline(always)]
                    move || {
                        let $simd = native;
                        $work
                    },
                );
                // SAFETY: `native` is proof of the features.
                unsafe { kernel::$name(work) }
            }
            None => {
                let $simd = $crate::simd::Plain;
                $work
            }
        }
    };
}

/// As [`dispatch!`], with the `Avx512` in the variable `$simd`.
#[cfg(target_arch = "x86_64")]
macro_rules! with_avx512 {
    ($name:ident, $simd:ident, $work:expr) => {{
        mod avx512_kernel {
            #[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni")]
            #[target_feature(enable = "bmi1,bmi2,movbe,popcnt")]
            pub fn $name<R>(_: $crate::simd::avx512::Avx512, work: impl FnOnce() -> R) -> R {
                work()
            }
        }
        let work = $crate::simd::once(
            #[inline(always)]
            move || $work,
        );
        // SAFETY: the first argument is proof of the features.
        unsafe { avx512_kernel::$name($simd, work) }
    }};
}

/// As [`dispatch!`], for a kernel that is written over [`Wide`] or in plain loops.
macro_rules! dispatch_wide {
    ($name:ident, |$simd:ident| $work:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = $crate::simd::avx512() {
                break 'done $crate::simd::with_avx512!($name, $simd, $work);
            }
            break 'done $crate::simd::dispatch!($name, |$simd| $work);
        }
    };
}

#[cfg(target_arch = "x86_64")]
pub(crate) use with_avx512;
pub(crate) use {dispatch, dispatch_wide};

/// Has the compiler infer `FnOnce` for a closure, which may then carry an attribute.
#[inline(always)]
pub(crate) fn once<R, F: FnOnce() -> R>(work: F) -> F {
    work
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
    use super::{Native, Plain, Simd, at};
    use crate::rng::mix;

    fn everything<S: Simd>(s: S, a: &[u8; 32], b: &[u8; 32]) -> Vec<[u8; 32]> {
        let (x, y, places) = (s.load(a), s.load(b), s.load(&b.map(|place| place & 0x8f)));
        let singles = [
            s.load_lanes(at(a, 3), at(b, 9)),
            s.load_wide(at(a, 0)),
            s.pair16(a[0].into(), -i16::from(b[0])),
            s.add16(x, y),
            s.sub16(x, y),
            s.mullo16(x, y),
            s.mulhrs16(x, s.load(&b.map(|byte| byte | 1))),
            s.madd16(x, y),
            s.add32(x, y),
            s.sub32(x, y),
            s.sra32(x, (b[0] % 32).into()),
            s.shuffle8(x, places),
            s.packs32(x, s.sra32(y, 15)),
            s.packus16(x, s.mulhrs16(y, s.splat16(300))),
            s.interleave_lanes32(x),
            s.interleave_lanes64(x),
            s.shift_in8(x, b[0]),
            s.add_magnitude16(x, u16::from_le_bytes(*at(b, 0)), b[2].into()),
            s.load(&bytemuck::cast([0, 8, 16, 24].map(|start| {
                s.deposit(u64::from_le_bytes(*at(a, start)), u64::from_le_bytes(*at(b, start)))
            }))),
        ];
        let pairs = [s.unpack8(x, y), s.unpack16(x, y), s.unpack32(x, y)];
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
