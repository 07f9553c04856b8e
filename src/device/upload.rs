//! The copies of one batch.

use std::fmt;

/// The [`Backend`](crate::Backend) of a `tch::Device`, with the feature `tch`.
#[non_exhaustive]
pub struct Torch {
    #[cfg(feature = "tch")]
    pub(super) copies: super::torch::Copies,
}

/// One batch's way to the device, which [`ToDevice`](crate::ToDevice) passes on to each field.
pub struct Upload<'a, K = Torch>(pub(super) &'a mut K);

impl<K> Upload<'_, K> {
    /// The back end, for a field that needs more than a copy.
    pub fn backend(&mut self) -> &mut K {
        self.0
    }
}

impl fmt::Debug for Torch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Torch").finish_non_exhaustive()
    }
}

impl<K> fmt::Debug for Upload<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").finish_non_exhaustive()
    }
}
