//! The built-in collators' batches, as the Python classes of the same names.

use crate::array::type_name;
use crate::value::{Value, fields};
use forebay::detection::{Detections, PaddedImages};
use forebay::prior::{Origin, Tables};
use forebay::scenes::{SceneViews, ViewArrays};
use forebay::tokens::{PackedTokens, PaddedTokens, TaskLabels};
use forebay::{Geometry, LabeledImages, MaskedImages, Padded, RaggedRows, Unnormalized};

macro_rules! outputs {
    ($($name:ident$(<$($T:ident),+>)? { $($field:ident),+ })*) => {$(
        impl$(<$($T: Into<Value>),+>)? From<$name$(<$($T),+>)?> for Value {
            fn from(batch: $name$(<$($T),+>)?) -> Self {
                Self::Struct(stringify!($name), vec![$((stringify!($field), batch.$field.into())),+])
            }
        }
    )*};
}

outputs! {
    Detections<P> { images, sizes, ids, original_sizes, offsets, boxes, labels, crowd, masks, keypoints, visibility }
    Geometry { original_sizes, crops, offsets, flips }
    LabeledImages<I, L> { images, labels }
    MaskedImages<I> { images, masks }
    Origin { name, choices }
    PackedTokens<T> { input_ids, position_ids, segment_ids, token_labels, cumulative_lengths, max_length }
    Padded<V> { values, lengths, mask }
    PaddedImages<P> { images, sizes }
    PaddedTokens<T> { input_ids, attention_mask, token_labels, labels, row_ids }
    RaggedRows<V> { values, offsets }
    SceneViews { names, inputs, targets }
    Tables { x, y, target_y, style, split, origins, extras }
    ViewArrays { images, intrinsics, poses, indices }
}

impl From<TaskLabels> for Value {
    fn from(labels: TaskLabels) -> Self {
        match labels {
            TaskLabels::Integers(labels) => labels.into(),
            TaskLabels::Floats(labels) => labels.into(),
            other => unreachable!("{other:?} is of a new type"),
        }
    }
}

impl From<Unnormalized> for Value {
    fn from(images: Unnormalized) -> Self {
        fields!("Unnormalized", images => levels, scale, bias; dtype: type_name(images.element_type))
    }
}
