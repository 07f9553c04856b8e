//! Arrays of any type, by their names.

use crate::array::{Array, Element, ElementType};
use crate::error::{Error, Result};
use crate::record::{DtypeKind, FieldSealed as Sealed, Value, missing};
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

            /// The type of the values.
            pub fn element_type(&self) -> ElementType {
                match self {
                    $(Self::$variant(_) => ElementType::$variant),*
                }
            }

            /// The values' bytes, in this machine's byte order and aligned for their type.
            pub fn as_bytes(&self) -> &[u8] {
                match self {
                    $(Self::$variant(array) => bytemuck::cast_slice(array.as_slice())),*
                }
            }

            /// The same bytes, for writing.
            pub fn as_mut_bytes(&mut self) -> &mut [u8] {
                match self {
                    $(Self::$variant(array) => bytemuck::cast_slice_mut(array.as_mut_slice())),*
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

impl Sealed for AnyArray {
    fn describe() -> String {
        "a stored array of numbers".into()
    }

    fn from_value(value: &Value) -> Option<Self> {
        fn read<E: Element>(value: &Value) -> Option<AnyArray> {
            Array::<E>::from_value(value).map(AnyArray::from)
        }
        let dtype = value.array_dtype()?;
        match (dtype.kind, dtype.bytes) {
            (DtypeKind::Bool | DtypeKind::Unsigned, 1) => read::<u8>(value),
            (DtypeKind::Signed, 1) => read::<i8>(value),
            (DtypeKind::Signed, 2) => read::<i16>(value),
            (DtypeKind::Unsigned, 2) | (DtypeKind::Signed, 4) => read::<i32>(value),
            (DtypeKind::Unsigned | DtypeKind::Signed, _) => read::<i64>(value),
            (DtypeKind::BFloat, _) => read::<bf16>(value),
            (DtypeKind::Float, 2) => read::<f16>(value),
            (DtypeKind::Float, 4) => read::<f32>(value),
            (DtypeKind::Float, _) => read::<f64>(value),
            (DtypeKind::Bool | DtypeKind::Bytes | DtypeKind::Text, _) => None,
        }
    }

    fn explain(value: &Value) -> Option<String> {
        Array::<u8>::explain(value)
    }
}
