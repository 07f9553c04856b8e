//! The operations of kernels that work at any width of vector.

use super::instructions::Simd;
use super::slices::{at, at_mut};

/// Defines the trait, whose lane-wise instructions are those of [`Simd`] by the same names.
macro_rules! wide {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        /// As [`Simd`], with any number of lanes.
        pub(crate) trait Wide: Copy {
            type W: Copy;
            /// The bytes of a vector.
            const LEN: usize;

            fn load_at(self, bytes: &[u8], start: usize) -> Self::W;
            fn store_at(self, bytes: &mut [u8], start: usize, a: Self::W);
            /// `sums` plus [`Simd::madd16`].
            fn madd_add16(self, sums: Self::W, a: Self::W, b: Self::W) -> Self::W;
            $(fn $name(self, $($argument: $type),*) -> $output;)*
        }

        impl<S: Simd> Wide for S {
            type W = S::V;
            const LEN: usize = 32;

            #[inline(always)]
            fn load_at(self, bytes: &[u8], start: usize) -> S::V {
                self.load(at(bytes, start))
            }

            #[inline(always)]
            fn store_at(self, bytes: &mut [u8], start: usize, a: S::V) {
                *at_mut(bytes, start) = self.bytes(a);
            }

            #[inline(always)]
            fn madd_add16(self, sums: S::V, a: S::V, b: S::V) -> S::V {
                self.add32(sums, self.madd16(a, b))
            }

            $(
                #[inline(always)]
                fn $name(self, $($argument: $type),*) -> $output {
                    Simd::$name(self, $($argument),*)
                }
            )*
        }
    };
}

wide! {
    fn splat32(value: i32) -> Self::W;
    fn pair16(a: i16, b: i16) -> Self::W;
    fn add16(a: Self::W, b: Self::W) -> Self::W;
    fn mulhrs16(a: Self::W, b: Self::W) -> Self::W;
    fn sra32(a: Self::W, bits: i32) -> Self::W;
    fn unpack8(a: Self::W, b: Self::W) -> [Self::W; 2];
    fn unpack16(a: Self::W, b: Self::W) -> [Self::W; 2];
    fn packs32(a: Self::W, b: Self::W) -> Self::W;
    fn packus16(a: Self::W, b: Self::W) -> Self::W;
}
