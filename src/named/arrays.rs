//! Arrays of any type, by their names.

use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::record::missing;
use half::{bf16, f16};
use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Index;

macro_rules! any_array {
    ($($variant:ident: $type:ty),*) => {
        /// An [`Array`] whose type is known only at run time.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum AnyArray {
            $(#[doc = concat!("Of `", stringify!($type), "`.")] $variant(Array<$type>)),*
        }

        impl AnyArray {
            /// The length of each axis.
            pub fn shape(&self) -> &[usize] {
                match self {
                    $(Self::$variant(array) => array.shape()),*
                }
            }

            /// The array, and the name of its type.
            fn as_any(&self) -> (&dyn Any, &'static str) {
                match self {
                    $(Self::$variant(array) => (array, stringify!($type))),*
                }
            }
        }

        impl<E: Element> From<Array<E>> for AnyArray {
            fn from(array: Array<E>) -> Self {
                let array: &mut dyn Any = &mut Some(array);
                $(if let Some(array) = array.downcast_mut().and_then(Option::take) {
                    return Self::$variant(array);
                })*
                unreachable!("each element type has a variant")
            }
        }
    };
}

any_array!(U8: u8, I8: i8, I16: i16, I32: i32, I64: i64, F16: f16, Bf16: bf16, F32: f32, F64: f64);

/// What a [`NamedBatch`](crate::NamedBatch) makes: arrays on the host, tensors after `prefetch_to`.
///
/// `batch["label"]` gives one of them, and panics if there is no such name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedArrays<A = AnyArray> {
    /// The numbers.
    pub arrays: BTreeMap<String, A>,
    /// The fields that are a string for each row. They stay on the host.
    pub texts: BTreeMap<String, Vec<String>>,
}

impl<A> NamedArrays<A> {
    fn lacks(&self, name: &str) -> Error {
        Error::config(missing(name, self.arrays.keys().chain(self.texts.keys())))
    }

    fn get(&self, name: &str) -> Result<&A> {
        self.arrays.get(name).ok_or_else(|| match self.texts.contains_key(name) {
            true => Error::config(format!("the field `{name}` is text")).help("`text` gives it"),
            false => self.lacks(name),
        })
    }

    /// The strings of the field `name`. Fails if there is no such text.
    pub fn text(&self, name: &str) -> Result<&[String]> {
        self.texts.get(name).map(Vec::as_slice).ok_or_else(|| {
            match self.arrays.contains_key(name) {
                true => Error::config(format!("the field `{name}` is numbers, not text")),
                false => self.lacks(name),
            }
        })
    }
}

impl NamedArrays {
    /// The array `name`. Fails if there is none, or if it has another type.
    pub fn array<E: Element>(&self, name: &str) -> Result<&Array<E>> {
        let (array, kind) = self.get(name)?.as_any();
        array
            .downcast_ref()
            .ok_or_else(|| Error::config(format!("the field `{name}` is {kind}, not {}", E::NAME)))
    }
}

impl<A> Index<&str> for NamedArrays<A> {
    type Output = A;

    #[track_caller]
    fn index(&self, name: &str) -> &A {
        match self.get(name) {
            Ok(array) => array,
            Err(error) => panic!("{error}"),
        }
    }
}
