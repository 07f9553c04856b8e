//! The value of a field.

use super::dtype::{Dtype, Kind};
use super::json::replace_non_finite;
use super::npy::array_in;
use super::raw_array::RawArray;
use bytes::Bytes;
use serde::ser::{Serialize, Serializer};
use std::borrow::Cow;

/// It is `pub` only because the sealed half of [`Field`](crate::Field) names it.
#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(String),
    Bytes(Bytes),
    List(Vec<Value>),
    Struct(Vec<(String, Value)>),
    /// It has at least one axis.
    Array(RawArray),
    /// A list that is still in its column's memory, and the function that reads an item of it.
    #[cfg(feature = "arrow")]
    Column(arrow_array::ArrayRef, fn(&arrow_array::ArrayRef, usize) -> crate::error::Result<Value>),
}

/// Parses JSON in which `NaN`, `Infinity` and `-Infinity` may stand for numbers.
pub(crate) fn parse_json(text: &str) -> serde_json::Result<Value> {
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).map(Value::from);
    parse(text).or_else(|error| {
        match replace_non_finite(text, |word| format!("\"{NUMBER_MARK}{word}\"")) {
            Cow::Borrowed(_) => Err(error),
            Cow::Owned(marked) => parse(&marked).map(Value::with_marked_numbers),
        }
    })
}

/// Begins a string that stands for a number. These are noncharacters, which Unicode keeps for such uses.
const NUMBER_MARK: &str = "\u{fdd0}\u{fdef}";

impl Value {
    /// An array with no axis gives its one value.
    pub(crate) fn of_array(array: RawArray) -> Self {
        let (dtype, bytes) = (array.kind.dtype, &array.bytes);
        match dtype.kind {
            _ if !array.kind.shape.is_empty() => Self::Array(array),
            Kind::Bool => Self::Bool(bytes[0] != 0),
            Kind::Bytes => {
                Self::Bytes(bytes.slice(..bytes.iter().rposition(|&x| x != 0).map_or(0, |x| x + 1)))
            }
            Kind::Text => {
                let read =
                    if dtype.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                let character = |&unit| char::from_u32(read(unit)).unwrap_or('\u{fffd}');
                let text = String::from_iter(bytes.as_chunks().0.iter().map(character));
                Self::Text(text.trim_end_matches('\0').into())
            }
            _ => {
                let mut value = Self::Null;
                dtype.for_each_number(
                    bytes,
                    [&mut value].into_iter(),
                    |out, integer| *out = Self::Integer(integer),
                    |out, float| *out = Self::Float(float),
                );
                value
            }
        }
    }

    /// A stored array, or that of a `.npy` file.
    pub(super) fn array(&self) -> Option<Cow<'_, RawArray>> {
        match self {
            Self::Array(array) => Some(Cow::Borrowed(array)),
            other => array_in(other.file()?)?.ok().map(Cow::Owned),
        }
    }

    /// The type of that array's values.
    pub(crate) fn array_dtype(&self) -> Option<Dtype> {
        Some(self.array()?.kind.dtype)
    }

    fn with_marked_numbers(self) -> Self {
        match self {
            Self::Text(text) => match text.strip_prefix(NUMBER_MARK).map(str::parse) {
                Some(Ok(number)) => Self::Float(number),
                _ => Self::Text(text),
            },
            Self::List(items) => {
                Self::List(items.into_iter().map(Self::with_marked_numbers).collect())
            }
            Self::Struct(fields) => Self::Struct(
                fields
                    .into_iter()
                    .map(|(name, value)| (name, value.with_marked_numbers()))
                    .collect(),
            ),
            other => other,
        }
    }

    /// The text of a string, or of bytes that are UTF-8: a tar member or a CSV cell has no type.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bytes(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Integer(_) | Self::Float(_) | Self::Text(_))
    }

    pub(super) fn parsed(&self) -> Option<Self> {
        let text = self.text()?.trim_start_matches('\u{feff}');
        parse_json(text).ok()
    }

    pub(crate) fn into_struct(self) -> Result<Vec<(String, Self)>, Self> {
        match (self.parsed(), self) {
            (Some(Self::Struct(fields)), _) | (_, Self::Struct(fields)) => Ok(fields),
            (_, other) => Err(other),
        }
    }

    pub(crate) fn items(&self) -> Option<Cow<'_, [Self]>> {
        match (self.parsed(), self) {
            (Some(Self::List(items)), _) => Some(items.into()),
            (_, Self::List(items)) => Some(items.into()),
            #[cfg(feature = "arrow")]
            (_, Self::Column(column, item)) => {
                (0..column.len()).map(|i| item(column, i).ok()).collect()
            }
            _ => Some(self.array()?.rows()?.map(Self::of_array).collect()),
        }
    }

    /// The bytes of a binary value, or of Hugging Face's `{bytes, path}`.
    pub(crate) fn file(&self) -> Option<&Bytes> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Struct(fields) => fields.iter().find(|field| field.0 == "bytes")?.1.file(),
            _ => None,
        }
    }

    /// Gives `write` the bytes that stand for the value in a hash. Stored checkpoints depend on
    /// them, so they must not depend on how a JSON library writes numbers.
    pub(crate) fn encode(&self, write: &mut impl FnMut(&[u8])) {
        let mut add = |kind: u8, number: u64, bytes: &[u8]| {
            [&[kind], &number.to_le_bytes()[..], bytes].into_iter().for_each(&mut *write)
        };
        match self {
            Self::Null => add(0, 0, b""),
            Self::Bool(truth) => add(1, (*truth).into(), b""),
            Self::Integer(number) => add(2, 0, &number.to_le_bytes()),
            Self::Float(number) => add(3, number.to_bits(), b""),
            Self::Text(text) => add(4, text.len() as u64, text.as_bytes()),
            Self::Bytes(bytes) => add(5, bytes.len() as u64, bytes),
            Self::Struct(fields) => {
                Self::encode_struct_header(fields.len(), write);
                fields.iter().for_each(|(name, value)| value.encode_field(name, write));
            }
            list => {
                let items = list.items().unwrap_or_default();
                add(7, items.len() as u64, b"");
                items.iter().for_each(|item| item.encode(write));
            }
        }
    }

    pub(crate) fn encode_struct_header(fields: usize, write: &mut impl FnMut(&[u8])) {
        write(&[6]);
        write(&(fields as u64).to_le_bytes());
    }

    pub(crate) fn encode_field(&self, name: &str, write: &mut impl FnMut(&[u8])) {
        write(&(name.len() as u64).to_le_bytes());
        write(name.as_bytes());
        self.encode(write);
    }

    /// Sorted by name. Another crate of the program may have asked serde_json to keep their order.
    fn fields_of(object: serde_json::Map<String, serde_json::Value>) -> Vec<(String, Self)> {
        let mut fields: Vec<_> =
            object.into_iter().map(|(name, value)| (name, value.into())).collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields
    }

    pub(crate) fn describe(&self) -> String {
        let json = || serde_json::to_string(self).unwrap_or_default();
        let shown = match self {
            Self::Bytes(bytes) => match self.text().filter(|text| text.len() <= 40) {
                Some(text) => format!("{text:?}"),
                None => format!("{} bytes", bytes.len()),
            },
            Self::Array(array) if array.kind.shape != [1] => format!("an {}", array.kind.name()),
            _ => json(),
        };
        match shown.char_indices().nth(80) {
            Some((end, _)) => format!("{}…", &shown[..end]),
            None => shown,
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value::*;
        match json {
            Null => Self::Null,
            Bool(truth) => Self::Bool(truth),
            Number(n) => (n.as_i64().map(i128::from).or(n.as_u64().map(i128::from)))
                .map_or(Self::Float(n.as_f64().unwrap_or(f64::NAN)), Self::Integer),
            String(text) => Self::Text(text),
            Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Object(fields) => Self::Struct(Self::fields_of(fields)),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_none(),
            Self::Bool(truth) => out.serialize_bool(*truth),
            Self::Integer(number) => out.serialize_i128(*number),
            Self::Float(number) if number.is_finite() => out.serialize_f64(*number),
            Self::Float(number) => out.collect_str(number), // JSON has no NaN or infinity.
            Self::Text(text) => out.serialize_str(text),
            Self::Bytes(bytes) => out.collect_map([("bytes", bytes.len())]),
            Self::List(items) => out.collect_seq(items),
            Self::Array(array) => {
                out.collect_seq(array.rows().into_iter().flatten().map(Self::of_array))
            }
            Self::Struct(fields) => {
                out.collect_map(fields.iter().map(|(name, value)| (name, value)))
            }
            #[cfg(feature = "arrow")]
            Self::Column(column, item) => {
                let items: Result<Vec<_>, _> = (0..column.len()).map(|i| item(column, i)).collect();
                out.collect_seq(items.map_err(serde::ser::Error::custom)?)
            }
        }
    }
}
