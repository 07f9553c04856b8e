//! The built-in collators' batches, field by field.

use super::backend::Backend;
use super::to_device::ToDevice;
use super::upload::Upload;
use crate::collate::{Padded, RaggedRows};
use crate::error::Result;
use crate::named::NamedArrays;
#[cfg(feature = "prior")]
use crate::prior::Tables;
use crate::tokens::{PackedTokens, PaddedTokens, TaskLabels};
use crate::vision::detection::{Detections, PaddedImages};
use crate::vision::scenes::{SceneViews, ViewArrays};
use crate::vision::{Geometry, LabeledImages, MaskedImages};

macro_rules! batches {
    ($($name:ident<$($T:ident),+> { $($moved:ident),+ $(; $($kept:ident),+)? })*) => {$(
        impl<K, $($T: ToDevice<K>),+> ToDevice<K> for $name<$($T),+> {
            type Output = $name<$($T::Output),+>;

            fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
                Ok($name { $($moved: self.$moved.to_device(upload)?,)+ $($($kept: self.$kept,)+)? })
            }
        }
    )*};
}

// The fields after a semicolon stay on the host.
batches! {
    Detections<P, F, I, U> { images, sizes, boxes, labels, crowd, masks, keypoints, visibility; ids, original_sizes, offsets }
    Geometry<I, F> { original_sizes, crops, offsets, flips }
    LabeledImages<I, L> { images, labels }
    MaskedImages<I, M> { images, masks }
    NamedArrays<A> { arrays; texts }
    Padded<V, L, M> { values, lengths, mask }
    PackedTokens<T, C> { input_ids, position_ids, segment_ids, token_labels, cumulative_lengths; max_length }
    PaddedTokens<T, L, R> { input_ids, attention_mask, token_labels, labels, row_ids }
    PaddedImages<P, I> { images, sizes }
    RaggedRows<V, O> { values, offsets }
    SceneViews<F, I> { inputs, targets; names }
    ViewArrays<F, I> { images, intrinsics, poses, indices }
}

impl<K: Backend> ToDevice<K> for TaskLabels {
    type Output = K::Tensor;

    fn to_device(self, upload: &mut Upload<K>) -> Result<K::Tensor> {
        match self {
            Self::Integers(labels) => labels.to_device(upload),
            Self::Floats(labels) => labels.to_device(upload),
        }
    }
}

#[cfg(feature = "prior")]
batches! {
    Tables<A> { x, y, target_y, style; split, origins, extras }
}
