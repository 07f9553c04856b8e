//! Lists of integers that stay where they were read.

use super::value::Value;
use crate::simd::dispatch;
use bytes::Bytes;
use std::fmt;
use std::ops::Range;

/// A list of integers of any width, such as token ids. Cloning it is cheap.
///
/// As a [`Field`](crate::Field) of an Arrow or Parquet list column it shares the column's memory.
///
/// ```
/// let tokens = forebay::tokens::Tokens::from(vec![5u16, 6, 7]);
/// assert_eq!(tokens.slice(1..3).to_vec(), [6, 7]);
/// ```
#[derive(Clone)]
pub struct Tokens {
    /// Aligned for the kind, unless there are none.
    bytes: Bytes,
    kind: Kind,
}

struct Owned<T>(Vec<T>);

impl<T: bytemuck::Pod> AsRef<[u8]> for Owned<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

fn typed<T: bytemuck::Pod>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}

macro_rules! kinds {
    ($($kind:ident: $type:ty,)*) => {
        #[derive(Clone, Copy)]
        enum Kind {
            $($kind),*
        }

        $(impl From<Vec<$type>> for Tokens {
            fn from(values: Vec<$type>) -> Self {
                Self { bytes: Bytes::from_owner(Owned(values)), kind: Kind::$kind }
            }
        })*

        impl Tokens {
            /// The value at `place`, which must be below the length.
            pub(crate) fn get(&self, place: usize) -> i64 {
                match self.kind {
                    $(Kind::$kind => typed::<$type>(&self.bytes)[place] as i64),*
                }
            }

            fn width(&self) -> usize {
                match self.kind {
                    $(Kind::$kind => size_of::<$type>()),*
                }
            }

            /// The least and the greatest, if there are any.
            pub(crate) fn extremes(&self) -> Option<[i128; 2]> {
                match self.kind {
                    $(Kind::$kind => dispatch!(token_range, |_| {
                        let (mut low, mut high) = (<$type>::MAX, <$type>::MIN);
                        for &token in typed::<$type>(&self.bytes) {
                            (low, high) = (low.min(token), high.max(token));
                        }
                        (low <= high).then(|| [low.into(), high.into()])
                    })),*
                }
            }

            /// `out` is as long as they are.
            pub(crate) fn write_i64(&self, out: &mut [i64]) {
                match self.kind {
                    $(Kind::$kind => dispatch!(tokens_to_i64, |_| for (out, &token) in out.iter_mut().zip(typed::<$type>(&self.bytes)) {
                        *out = token as i64;
                    })),*
                }
            }

            pub(crate) fn write_i32(&self, out: &mut [i32]) {
                match self.kind {
                    $(Kind::$kind => dispatch!(tokens_to_i32, |_| for (out, &token) in out.iter_mut().zip(typed::<$type>(&self.bytes)) {
                        *out = token as i32;
                    })),*
                }
            }

            /// Shares a column of integers that has no nulls.
            #[cfg(feature = "arrow")]
            fn of_column(column: &arrow_array::ArrayRef) -> Option<Self> {
                use arrow_array::cast::AsArray;
                let (values, kind) = match column.data_type() {
                    _ if column.null_count() > 0 => return None,
                    $(arrow_schema::DataType::$kind => {
                        (column.as_primitive::<<$type as Native>::Arrow>().values().inner(), Kind::$kind)
                    })*
                    _ => return None,
                };
                Some(Self { bytes: Bytes::from_owner(super::arrow::Shared(values.clone())), kind })
            }
        }
    };
}

kinds! {
    Int8: i8, Int16: i16, Int32: i32, Int64: i64, UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64,
}

#[cfg(feature = "arrow")]
trait Native {
    type Arrow: arrow_array::ArrowPrimitiveType;
}

macro_rules! natives {
    ($($type:ty => $arrow:ident),*) => {$(
        #[cfg(feature = "arrow")]
        impl Native for $type {
            type Arrow = arrow_array::types::$arrow;
        }
    )*};
}

natives!(
    i8 => Int8Type, i16 => Int16Type, i32 => Int32Type, i64 => Int64Type,
    u8 => UInt8Type, u16 => UInt16Type, u32 => UInt32Type, u64 => UInt64Type
);

impl Tokens {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Some of them, without a copy.
    ///
    /// # Panics
    /// If `range` goes past the end.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            bytes: self.bytes.slice(range.start * self.width()..range.end * self.width()),
            kind: self.kind,
        }
    }

    /// A copy. A `u64` above `i64::MAX` wraps.
    pub fn to_vec(&self) -> Vec<i64> {
        let mut values = vec![0; self.len()];
        self.write_i64(&mut values);
        values
    }
}

impl super::field::sealed::Sealed for Tokens {
    fn describe() -> String {
        "a list of integers".into()
    }

    fn from_value(value: &Value) -> Option<Self> {
        #[cfg(feature = "arrow")]
        if let Value::Column(column, _) = value
            && let Some(shared) = Self::of_column(column)
        {
            return Some(shared);
        }
        match value.array() {
            Some(array) if array.kind.shape.len() == 1 => {
                Some(array.to_array::<i64>()?.into_vec().into())
            }
            _ => Vec::<i64>::from_value(value).map(Self::from),
        }
    }
}

/// By value, whatever their widths.
impl PartialEq for Tokens {
    fn eq(&self, other: &Self) -> bool {
        self.to_vec() == other.to_vec()
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.slice(0..self.len().min(8)).to_vec();
        write!(f, "Tokens[{}] {shown:?}{}", self.len(), if self.len() > 8 { " …" } else { "" })
    }
}
