//! The built-in collators' batches, field by field.

use super::to_device::ToDevice;
use super::upload::Upload;
use crate::collate::RaggedRows;
use crate::error::Result;
use crate::vision::{Detections, LabeledImages, PaddedImages, SceneViews, ViewArrays};

macro_rules! batches {
    ($($name:ident<$($T:ident),+> { $($moved:ident),+ $(; $($kept:ident),+)? })*) => {$(
        impl<$($T: ToDevice),+> ToDevice for $name<$($T),+> {
            type Output = $name<$($T::Output),+>;

            fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
                Ok($name { $($moved: self.$moved.to_device(upload)?,)+ $($($kept: self.$kept,)+)? })
            }
        }
    )*};
}

// The fields after a semicolon stay on the host.
batches! {
    Detections<P, F, I, U> { images, sizes, boxes, labels, crowd, masks, keypoints, visibility; ids, original_sizes, offsets }
    LabeledImages<I, L> { images, labels }
    PaddedImages<P, I> { images, sizes }
    RaggedRows<V, O> { values, offsets }
    SceneViews<F, I> { inputs, targets; names }
    ViewArrays<F, I> { images, intrinsics, poses, indices }
}
