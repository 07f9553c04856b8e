//! The header of NumPy's `.npy` format.

use super::dtype::{Dtype, pickled};
use super::raw_array::{MAX_AXES, RawArray, Strided, row_major_strides};
use crate::error::{Error, Result};
use bytes::Bytes;
use serde::Deserialize;
use std::io::Read;

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// A structured type of 10,000 fields takes a quarter of this.
const MAX_HEADER_BYTES: u32 = 1 << 20;

#[derive(Deserialize)]
struct Dictionary {
    descr: Descr,
    fortran_order: bool,
    shape: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Descr {
    Plain(String),
    Structured(Vec<Member>),
}

/// A field's name, its type and its own shape.
#[derive(Deserialize)]
struct Member(String, String, #[serde(default)] Vec<u64>);

/// What a header says.
pub(crate) struct NpyHeader {
    /// One with an empty name, or else the fields of a structured type.
    pub arrays: Vec<(String, Strided)>,
    /// That of the whole file, unless the type is not supported.
    size: Option<u64>,
}

/// The Python literal of a header, as JSON.
fn as_json(literal: impl Iterator<Item = char>) -> String {
    let (mut json, mut quote) = (String::new(), None);
    for character in literal {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some(_), '"') => json.push('\\'),
            (None, '\'' | '"') => quote = Some(character),
            // Python 2 marked long integers with `L`.
            (None, ' ' | '\n' | 'L') => continue,
            (None, ')' | ']' | '}') if json.ends_with(',') => _ = json.pop(),
            _ => {}
        }
        json.push(match (quote, character) {
            (Some(open), _) if character != open => character,
            (_, '\'') => '"',
            (_, '(') => '[',
            (_, ')') => ']',
            _ => character.to_ascii_lowercase(),
        });
    }
    json
}

/// The bytes that a field takes, even one of a type that cannot be read.
fn member_bytes(Member(_, descr, shape): &Member) -> Result<u64> {
    let opaque = || descr.get(2..)?.parse().ok();
    let bytes = Dtype::parse(descr).map(|dtype| dtype.bytes as u64);
    let bytes =
        bytes.or_else(|error| opaque().filter(|_| !descr.starts_with("|O")).ok_or(error))?;
    Ok(shape.iter().fold(bytes, |all, &side| all.saturating_mul(side)))
}

impl NpyHeader {
    /// Reads a file up to its first value.
    pub fn read(mut file: impl Read) -> Result<Self> {
        let mut take = |len: u32| {
            let mut bytes = Vec::new();
            file.by_ref().take(len.into()).read_to_end(&mut bytes)?;
            Ok::<_, Error>(Some(bytes).filter(|bytes| bytes.len() == len as usize))
        };
        let invalid =
            |cause: &str| Error::corrupt(format!("it has no valid `.npy` header: {cause}"));
        let truncated = || invalid("it is truncated");
        let start = take(8)?.ok_or_else(truncated)?;
        let (version, width) = match start.strip_prefix(NPY_MAGIC) {
            Some([1, _]) => (1, 2),
            Some(&[version @ (2 | 3), _]) => (version, 4),
            Some(_) => return Err(invalid("its version is unknown")),
            None if matches!(start[..], [0x80, 2..=5, ..]) => return Err(pickled("it")),
            None => return Err(invalid("it begins otherwise")),
        };
        let len = take(width)?.ok_or_else(truncated)?;
        let len = len.iter().rfold(0, |len, &byte| len << 8 | u32::from(byte));
        if len > MAX_HEADER_BYTES {
            return Err(invalid("it is over the limit of 1 MiB"));
        }
        let literal = take(len)?.ok_or_else(truncated)?;
        let json = match version {
            3 => as_json(String::from_utf8_lossy(&literal).chars()),
            _ => as_json(literal.iter().map(|&latin_1| char::from(latin_1))),
        };
        let dictionary: Dictionary = serde_json::from_str(&json)
            .map_err(|_| invalid("it is damaged, or its type is a nested structure"))?;
        match dictionary.shape.len() <= MAX_AXES {
            true => Self::of(dictionary, (8 + width + len).into()),
            false => Err(invalid("its axes are over the limit of 64")),
        }
    }

    fn of(Dictionary { descr, fortran_order, shape }: Dictionary, start: u64) -> Result<Self> {
        let members = match descr {
            Descr::Plain(descr) if Dtype::parse(&descr).is_err() => {
                let array = Strided::row_major(&descr, start, shape);
                return Ok(Self { arrays: vec![(String::new(), array)], size: None });
            }
            Descr::Plain(descr) => vec![Member(String::new(), descr, vec![])],
            Descr::Structured(members) => members,
        };
        let lens = members.iter().map(member_bytes).collect::<Result<Vec<_>>>()?;
        let item = lens.iter().copied().fold(0, u64::saturating_add);
        let reversed = |mut axes: Vec<u64>| {
            axes.reverse();
            axes
        };
        let strides = match fortran_order {
            true => reversed(row_major_strides(&reversed(shape.clone()), item)),
            false => row_major_strides(&shape, item),
        };
        let (mut arrays, mut offset) = (Vec::new(), start);
        for (Member(name, dtype, own_shape), len) in members.into_iter().zip(lens) {
            let mut array = Strided::row_major(&dtype, offset, own_shape);
            array.shape.splice(..0, shape.iter().copied());
            array.strides.splice(..0, strides.iter().copied());
            let is_padding = name.is_empty() && dtype.starts_with("|V");
            arrays.extend((!is_padding).then_some((name, array)));
            offset = offset.saturating_add(len);
        }
        let bytes = shape.iter().fold(item, |all, &side| all.saturating_mul(side));
        Ok(Self { arrays, size: Some(start.saturating_add(bytes)) })
    }

    /// Fails unless the file has as many bytes as its header says.
    pub fn check_size(&self, size: u64) -> Result<()> {
        self.size.map_or(Ok(()), |expected| check_size(expected, size))
    }
}

/// Fails unless a file has the `expected` size, which its header gives.
pub(crate) fn check_size(expected: u64, size: u64) -> Result<()> {
    let verdict = if size < expected { "it is truncated" } else { "it is too long" };
    match size == expected {
        true => Ok(()),
        false => Err(Error::corrupt(format!(
            "{verdict}: its header promises {expected} bytes, but it has {size}"
        ))),
    }
}

/// The array of a whole file, unless that is no `.npy` file.
pub(super) fn array_in(file: &Bytes) -> Option<Result<RawArray>> {
    let read = || {
        let header = NpyHeader::read(&file[..])?;
        header.check_size(file.len() as u64)?;
        match &header.arrays[..] {
            [(name, array)] if name.is_empty() => RawArray::within(file, array),
            _ => Err(Error::corrupt("its type is a structure")),
        }
    };
    file.starts_with(NPY_MAGIC).then(read)
}
