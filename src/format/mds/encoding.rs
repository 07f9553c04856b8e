//! The encodings of an MDS shard's columns.

use crate::error::{Error, Result};
use crate::record::{Dtype, RawArray, Strided, Value, parse_json, pickled};
use bytes::Bytes;

/// The name of each type of number, its code in an array's header, and NumPy's short name.
const NUMBERS: [(&str, u8, &str); 11] = [
    ("uint8", 8, "|u1"),
    ("int8", 9, "|i1"),
    ("uint16", 16, "<u2"),
    ("int16", 17, "<i2"),
    ("float16", 18, "<f2"),
    ("uint32", 32, "<u4"),
    ("int32", 33, "<i4"),
    ("float32", 34, "<f4"),
    ("uint64", 64, "<u8"),
    ("int64", 65, "<i8"),
    ("float64", 66, "<f8"),
];

pub(super) enum Encoding {
    Bytes,
    Text,
    Json,
    /// Pillow's pixels as they are in memory.
    Pixels,
    /// A number has no axes. What the column does not state precedes each value.
    Array {
        dtype: Option<&'static str>,
        shape: Option<Vec<u64>>,
    },
}

impl Encoding {
    pub fn parse(name: &str) -> Result<Self> {
        let dtype = |name: &str| NUMBERS.iter().find(|known| known.0 == name).map(|known| known.2);
        let parsed = || {
            Some(match name.split(':').collect::<Vec<_>>()[..] {
                ["bytes" | "jpeg" | "png"] => Self::Bytes,
                ["str" | "str_int" | "str_float" | "str_decimal"] => Self::Text,
                ["json"] => Self::Json,
                ["pil"] => Self::Pixels,
                ["int"] => Self::Array { dtype: Some("<i8"), shape: Some(vec![]) },
                ["ndarray"] | ["ndarray", ""] => Self::Array { dtype: None, shape: None },
                ["ndarray", name] => Self::Array { dtype: Some(dtype(name)?), shape: None },
                ["ndarray", name, sides] => {
                    let shape = sides
                        .split(',')
                        .map(|side| side.trim().parse().ok())
                        .collect::<Option<_>>();
                    Self::Array { dtype: Some(dtype(name)?), shape: Some(shape?) }
                }
                _ => Self::Array { dtype: Some(dtype(name)?), shape: Some(vec![]) },
            })
        };
        parsed().ok_or_else(|| match name {
            "pkl" => pickled("it"),
            _ => Error::corrupt(format!("its encoding `{name}` is not supported")),
        })
    }

    /// As a column's type is named.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Bytes | Self::Pixels => "binary",
            Self::Text => "text",
            Self::Json => "json",
            Self::Array { dtype: Some(dtype), shape: Some(shape) } if shape.is_empty() => {
                Dtype::parse(dtype).map_or("unsupported", Dtype::type_name)
            }
            Self::Array { .. } => "array",
        }
    }

    pub fn decode(&self, bytes: Bytes) -> Result<Value> {
        let damaged = || Error::corrupt("its header is damaged");
        match self {
            Self::Bytes => Ok(Value::Bytes(bytes)),
            Self::Text => Ok(Value::Text(str::from_utf8(&bytes).map_err(Error::corrupt)?.into())),
            Self::Json => {
                parse_json(str::from_utf8(&bytes).map_err(Error::corrupt)?).map_err(Error::corrupt)
            }
            Self::Pixels => whole(&bytes, pixels(&bytes).ok_or_else(damaged)??),
            Self::Array { dtype, shape } => {
                whole(&bytes, array(&bytes, *dtype, shape.clone()).ok_or_else(damaged)?)
            }
        }
    }
}

/// The array that takes the rest of `bytes`.
fn whole(bytes: &Bytes, layout: Strided) -> Result<Value> {
    let len = layout.checked(bytes.len() as u64)?.bytes() as u64;
    crate::record::check_size(layout.offset + len, bytes.len() as u64)?;
    RawArray::within(bytes, &layout).map(Value::of_array)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn array(bytes: &[u8], dtype: Option<&str>, shape: Option<Vec<u64>>) -> Option<Strided> {
    let mut rest = bytes;
    let dtype = dtype.or_else(|| {
        let code = *rest.split_off_first()?;
        NUMBERS.iter().find(|known| known.1 == code).map(|known| known.2)
    })?;
    let shape = shape.or_else(|| {
        // The upper six bits count the axes, and the lower two give the width of each length.
        let code = *rest.split_off_first()?;
        (0..code >> 2).map(|_| rest.split_off(..1usize << (code & 3)).map(little_endian)).collect()
    })?;
    Some(Strided::row_major(dtype, (bytes.len() - rest.len()) as u64, shape))
}

/// As `numpy.asarray` gives them. The encoding drops a palette, so those are the indices.
fn pixels(bytes: &[u8]) -> Option<Result<Strided>> {
    let [width, height, len] =
        bytes.as_chunks::<4>().0.first_chunk()?.map(|word| little_endian(&word));
    let (dtype, channels) = match bytes[12..].get(..len as usize)? {
        b"L" | b"P" => ("|u1", None),
        b"LA" => ("|u1", Some(2)),
        b"RGB" => ("|u1", Some(3)),
        b"RGBA" => ("|u1", Some(4)),
        b"I;16" => ("<u2", None),
        b"I" => ("<i4", None),
        b"F" => ("<f4", None),
        other => {
            let mode = other[..other.len().min(8)].escape_ascii();
            return Some(Err(Error::corrupt(format!("Pillow's mode {mode} is not supported"))));
        }
    };
    Some(Ok(Strided::row_major(
        dtype,
        12 + len,
        [height, width].into_iter().chain(channels).collect(),
    )))
}
