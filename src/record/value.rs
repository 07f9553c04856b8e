//! The value of a field.

use bytes::Bytes;
use serde::ser::{Serialize, Serializer};
use std::borrow::Cow;
use xxhash_rust::xxh3::Xxh3;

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
    /// A list that is still in its column's memory, and the function that reads an item of it.
    #[cfg(feature = "arrow")]
    Column(arrow_array::ArrayRef, fn(&arrow_array::ArrayRef, usize) -> crate::error::Result<Value>),
}

impl Value {
    /// The text of a string, or of bytes that are UTF-8: a tar member or a CSV cell has no type.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bytes(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    fn parsed(&self) -> Option<Self> {
        let text = self.text()?.trim_start_matches('\u{feff}');
        serde_json::from_str::<serde_json::Value>(text).ok().map(Self::from)
    }

    pub(super) fn into_struct(self) -> Result<Vec<(String, Self)>, Self> {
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
            _ => None,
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

    /// Stored checkpoints depend on it, so it must not on how a JSON library writes numbers.
    pub(crate) fn hash(&self, hash: &mut Xxh3) {
        let mut add = |kind: u8, number: u64, bytes: &[u8]| {
            [&[kind], &number.to_le_bytes()[..], bytes].iter().for_each(|part| hash.update(part))
        };
        match self {
            Self::Null => add(0, 0, b""),
            Self::Bool(truth) => add(1, (*truth).into(), b""),
            Self::Integer(number) => add(2, 0, &number.to_le_bytes()),
            Self::Float(number) => add(3, number.to_bits(), b""),
            Self::Text(text) => add(4, text.len() as u64, text.as_bytes()),
            Self::Bytes(bytes) => add(5, bytes.len() as u64, bytes),
            Self::Struct(fields) => {
                add(6, fields.len() as u64, b"");
                for (name, value) in fields {
                    hash.update(&(name.len() as u64).to_le_bytes());
                    hash.update(name.as_bytes());
                    value.hash(hash);
                }
            }
            list => {
                let items = list.items().unwrap_or_default();
                add(7, items.len() as u64, b"");
                items.iter().for_each(|item| item.hash(hash));
            }
        }
    }

    /// Sorted by name. Another crate of the program may have asked serde_json to keep their order.
    pub(crate) fn fields_of(
        object: serde_json::Map<String, serde_json::Value>,
    ) -> Vec<(String, Self)> {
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
