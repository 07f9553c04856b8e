//! NEON, with a register for each lane.

use super::instructions::Simd;
use std::arch::aarch64::*;
use std::mem::transmute;

/// Only `detect` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Neon(());

type V = [uint8x16_t; 2];

/// Defines an instruction by what it does to one lane, whose elements are of the given type.
macro_rules! in_each_lane {
    ($(fn $name:ident($a:ident, $b:ident: $lane:ty) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $a: V, $b: V) -> $output {
            // SAFETY: `self` proves the feature, and any 16 bytes are a value of any lane type.
            #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
            unsafe {
                let [[a0, a1], [b0, b1]]: [[$lane; 2]; 2] = transmute([$a, $b]);
                let low = { let ($a, $b) = (a0, b0); $body };
                let high = { let ($a, $b) = (a1, b1); $body };
                Join::join(transmute(low), transmute(high))
            }
        }
    )*};
}

/// Puts the results of the two lanes together.
trait Join {
    type Lane;

    fn join(low: Self::Lane, high: Self::Lane) -> Self;
}

impl Join for V {
    type Lane = uint8x16_t;

    #[inline(always)]
    fn join(low: uint8x16_t, high: uint8x16_t) -> V {
        [low, high]
    }
}

impl Join for [V; 2] {
    type Lane = V;

    #[inline(always)]
    fn join(low: V, high: V) -> [V; 2] {
        [[low[0], high[0]], [low[1], high[1]]]
    }
}

macro_rules! instructions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: as in `in_each_lane`, and a load reads no more than its array.
            #[allow(clippy::missing_transmute_annotations)]
            unsafe { transmute($body) }
        }
    )*};
}

impl Simd for Neon {
    type V = V;

    fn detect() -> Option<Self> {
        cfg!(target_feature = "neon").then_some(Self(()))
    }

    instructions! {
        fn load(bytes: &[u8; 32]) -> V = *bytes;
        fn load_lanes(low: &[u8; 16], high: &[u8; 16]) -> V = [*low, *high];
        fn load_wide(bytes: &[u8; 16]) -> V = {
            let bytes = vld1q_u8(bytes.as_ptr());
            [vmovl_u8(vget_low_u8(bytes)), vmovl_high_u8(bytes)]
        };
        fn bytes(a: V) -> [u8; 32] = a;
        fn splat32(value: i32) -> V = [vdupq_n_s32(value); 2];
        fn sra32(a: V, bits: i32) -> V = {
            let ([low, high], by): ([int32x4_t; 2], _) = (transmute(a), vdupq_n_s32(-bits));
            [vshlq_s32(low, by), vshlq_s32(high, by)]
        };
        fn interleave_lanes32(a: V) -> V = {
            let [low, high]: [int32x4_t; 2] = transmute(a);
            [vzip1q_s32(low, high), vzip2q_s32(low, high)]
        };
        fn interleave_lanes64(a: V) -> V = {
            let [low, high]: [int64x2_t; 2] = transmute(a);
            [vzip1q_s64(low, high), vzip2q_s64(low, high)]
        };
    }

    in_each_lane! {
        fn add16(a, b: int16x8_t) -> V = vaddq_s16(a, b);
        fn sub16(a, b: int16x8_t) -> V = vsubq_s16(a, b);
        fn mullo16(a, b: int16x8_t) -> V = vmulq_s16(a, b);
        fn mulhrs16(a, b: int16x8_t) -> V = vqrdmulhq_s16(a, b);
        fn madd16(a, b: int16x8_t) -> V =
            vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
        fn add32(a, b: int32x4_t) -> V = vaddq_s32(a, b);
        fn sub32(a, b: int32x4_t) -> V = vsubq_s32(a, b);
        fn unpack8(a, b: uint8x16_t) -> [V; 2] = [vzip1q_u8(a, b), vzip2q_u8(a, b)];
        fn unpack16(a, b: int16x8_t) -> [V; 2] = [vzip1q_s16(a, b), vzip2q_s16(a, b)];
        fn unpack32(a, b: int32x4_t) -> [V; 2] = [vzip1q_s32(a, b), vzip2q_s32(a, b)];
        fn shuffle8(a, b: uint8x16_t) -> V = vqtbl1q_u8(a, b);
        fn packs32(a, b: int32x4_t) -> V = vqmovn_high_s32(vqmovn_s32(a), b);
        fn packus16(a, b: int16x8_t) -> V = vqmovun_high_s16(vqmovun_s16(a), b);
    }
}
