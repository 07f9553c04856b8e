//! The instructions in plain Rust, which is also their definition.

use super::instructions::Simd;
use bytemuck::{Pod, cast};
use std::array::from_fn;

#[derive(Clone, Copy)]
pub(crate) struct Plain;

type V = [u8; 32];

#[inline]
fn each<T: Pod, const N: usize>(a: V, b: V, combine: impl Fn(T, T) -> T) -> V {
    let (a, b): ([T; N], [T; N]) = (cast(a), cast(b));
    cast(from_fn::<_, N, _>(|i| combine(a[i], b[i])))
}

#[inline]
fn zip<T: Pod, const N: usize>(a: V, b: V) -> [V; 2] {
    let (both, lane): ([[T; N]; 2], _) = (cast([a, b]), N / 2);
    let half = |first| from_fn::<_, N, _>(|i| both[i % 2][i / lane * lane + first + i % lane / 2]);
    cast([half(0), half(lane / 2)])
}

#[inline]
fn narrow<T: Pod, U: Pod, const N: usize>(a: V, b: V, saturate: impl Fn(T) -> U) -> V {
    let (both, lane): ([T; N], _) = (cast([a, b]), N / 4);
    cast(from_fn::<_, N, _>(|i| saturate(both[[0, 2, 1, 3][i / lane] * lane + i % lane])))
}

#[inline]
fn weave<T: Pod, const N: usize>(a: V) -> V {
    let a: [T; N] = cast(a);
    cast(from_fn::<_, N, _>(|i| a[i % 2 * (N / 2) + i / 2]))
}

macro_rules! instructions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline]
        fn $name(self, $($argument: $type),*) -> $output {
            $body
        }
    )*};
}

impl Simd for Plain {
    type V = V;

    fn detect() -> Option<Self> {
        Some(Self)
    }

    instructions! {
        fn load(bytes: &[u8; 32]) -> V = *bytes;
        fn load_lanes(low: &[u8; 16], high: &[u8; 16]) -> V = cast([*low, *high]);
        fn load_wide(bytes: &[u8; 16]) -> V = cast(bytes.map(u16::from));
        fn bytes(a: V) -> V = a;
        fn splat32(value: i32) -> V = cast([value; 8]);
        fn add16(a: V, b: V) -> V = each::<_, 16>(a, b, i16::wrapping_add);
        fn sub16(a: V, b: V) -> V = each::<_, 16>(a, b, i16::wrapping_sub);
        fn mullo16(a: V, b: V) -> V = each::<_, 16>(a, b, i16::wrapping_mul);
        fn mulhrs16(a: V, b: V) -> V =
            each::<i16, 16>(a, b, |a, b| ((i32::from(a) * i32::from(b) + (1 << 14)) >> 15) as i16);
        fn madd16(a: V, b: V) -> V = each::<i32, 8>(a, b, |a, b| {
            (i32::from(a as i16) * i32::from(b as i16)).wrapping_add((a >> 16) * (b >> 16))
        });
        fn add32(a: V, b: V) -> V = each::<_, 8>(a, b, i32::wrapping_add);
        fn sub32(a: V, b: V) -> V = each::<_, 8>(a, b, i32::wrapping_sub);
        fn sra32(a: V, bits: i32) -> V = each::<i32, 8>(a, a, |a, _| a >> bits);
        fn unpack8(a: V, b: V) -> [V; 2] = zip::<u8, 32>(a, b);
        fn unpack16(a: V, b: V) -> [V; 2] = zip::<u16, 16>(a, b);
        fn unpack32(a: V, b: V) -> [V; 2] = zip::<u32, 8>(a, b);
        fn shuffle8(a: V, places: V) -> V =
            from_fn(|i| if places[i] < 128 { a[i & 16 | usize::from(places[i] & 15)] } else { 0 });
        fn packs32(a: V, b: V) -> V =
            narrow::<i32, i16, 16>(a, b, |x| x.clamp(-0x8000, 0x7fff) as i16);
        fn packus16(a: V, b: V) -> V = narrow::<i16, u8, 32>(a, b, |x| x.clamp(0, 255) as u8);
        fn interleave_lanes32(a: V) -> V = weave::<u32, 8>(a);
        fn interleave_lanes64(a: V) -> V = weave::<u64, 4>(a);
    }
}
