//! The built-in collators' batches, as entries of a map.

use super::arrays::NamedArrays;
use crate::array::{Array, Element};
use crate::collate::{Padded, RaggedRows};
use crate::error::{Error, Result};
use crate::tokens::{PaddedTokens, TaskLabels};
use crate::vision::detection::PaddedImages;
use crate::vision::{Geometry, LabeledImages, MaskedImages};
use sealed::Sealed;
use std::collections::BTreeMap;

pub(super) mod sealed {
    pub trait Sealed {
        fn add_to(self, name: String, batch: &mut super::NamedArrays) -> super::Result<()>;
    }
}

/// A collator's output that a [`NamedBatch`](crate::NamedBatch) can take.
///
/// | Output of the field `x` | Names |
/// |---|---|
/// | an [`Array`], or strings | `x` |
/// | [`Padded`], [`RaggedRows`], [`PaddedTokens`], [`LabeledImages`], [`MaskedImages`], [`PaddedImages`] | its own fields, such as `x.values` and `x.lengths` |
/// | the views of a [`ViewBatch`](crate::ViewBatch) | `x.0`, `x.1` and so on |
/// | images with their [`Geometry`] | the images' names, and `x.crops` and the like |
pub trait IntoNamed: Sealed {}

impl<T: Sealed> IntoNamed for T {}

fn unused(name: String, batch: &NamedArrays) -> Result<String> {
    match batch.arrays.contains_key(&name) || batch.texts.contains_key(&name) {
        true => Err(Error::config(format!("the batch has two fields called `{name}`"))),
        false => Ok(name),
    }
}

impl<E: Element> Sealed for Array<E> {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        unused(name, batch).map(|name| _ = batch.arrays.insert(name, self.into()))
    }
}

impl Sealed for Vec<String> {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        unused(name, batch).map(|name| _ = batch.texts.insert(name, self))
    }
}

impl<T: Sealed> Sealed for Vec<T> {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        let mut views = self.into_iter().enumerate();
        views.try_for_each(|(number, view)| view.add_to(format!("{name}.{number}"), batch))
    }
}

impl<T: Sealed> Sealed for BTreeMap<String, T> {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        self.into_iter().try_for_each(|(key, value)| value.add_to(format!("{name}.{key}"), batch))
    }
}

impl<T: Sealed> Sealed for Option<T> {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        self.map_or(Ok(()), |value| value.add_to(name, batch))
    }
}

impl<T: Sealed> Sealed for (T, Geometry) {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        self.0.add_to(name.clone(), batch).and_then(|()| self.1.add_to(name, batch))
    }
}

impl Sealed for TaskLabels {
    fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
        match self {
            Self::Integers(labels) => labels.add_to(name, batch),
            Self::Floats(labels) => labels.add_to(name, batch),
        }
    }
}

macro_rules! batches {
    ($($name:ident<$($T:ident),+> { $($field:ident),+ })*) => {$(
        impl<$($T: Sealed),+> Sealed for $name<$($T),+> {
            fn add_to(self, name: String, batch: &mut NamedArrays) -> Result<()> {
                $(self.$field.add_to(format!("{name}.{}", stringify!($field)), batch)?;)+
                Ok(())
            }
        }
    )*};
}

batches! {
    Geometry<I, F> { original_sizes, crops, offsets, flips }
    LabeledImages<I, L> { images, labels }
    MaskedImages<I, M> { images, masks }
    Padded<V, L, M> { values, lengths, mask }
    PaddedImages<P, I> { images, sizes }
    PaddedTokens<T, L, R> { input_ids, attention_mask, token_labels, labels, row_ids }
    RaggedRows<V, O> { values, offsets }
}
