//! The horizontal pass.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;

pub(super) use lanes::{BAND, Lanes};

use super::taps::FixedPointTaps;
use crate::image::plane::Plane;
use crate::simd::dispatch;

pub(super) enum HorizontalPass {
    Lanes(Lanes),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Permuted),
}

impl HorizontalPass {
    pub fn new(taps: FixedPointTaps) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(pass) = avx512::Permuted::new(&taps) {
            return Self::Avx512(pass);
        }
        Self::Lanes(Lanes::new(taps))
    }

    /// `out` has rows of `stride`, a multiple of 64, for a whole number of bands.
    pub fn run(&self, plane: Plane, out: &mut [u8], stride: usize) {
        match self {
            Self::Lanes(pass) => dispatch!(resize_horizontal, |s| pass.run(s, plane, out, stride)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(pass) => pass.run(plane, out, stride),
        }
    }
}
