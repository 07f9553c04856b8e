//! Parts of slices as arrays, which take one check of their bounds.

/// The `N` values from `start`.
#[inline(always)]
pub(crate) fn at<T, const N: usize>(values: &[T], start: usize) -> &[T; N] {
    values[start..start + N].try_into().expect("it has that length")
}

#[inline(always)]
pub(crate) fn at_mut<T, const N: usize>(values: &mut [T], start: usize) -> &mut [T; N] {
    (&mut values[start..start + N]).try_into().expect("it has that length")
}
