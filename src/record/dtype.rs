//! The types of the values in stored arrays, as NumPy names them.

use crate::array::Element;
use crate::error::{Error, Result};
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    BFloat,
    /// Bytes that are padded with zeros.
    Bytes,
    /// UTF-32 that is padded with zeros.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dtype {
    pub kind: Kind,
    pub bytes: usize,
    pub is_big_endian: bool,
}

pub(crate) fn pickled(what: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("{what} is pickled, and forebay runs no pickle"))
        .help("save the data as plain arrays, with `numpy.save` or safetensors")
}

impl Dtype {
    /// Takes a type such as `<f4`, `|u1` or `<U10`. NumPy has no bfloat16, which is `<E2` here.
    pub fn parse(descr: &str) -> Result<Self> {
        let parsed = || {
            let (order, code) = descr.split_at_checked(1)?;
            let (kind, count) = code.split('[').next()?.split_at_checked(1)?;
            let (kind, bytes) = match (kind, count.parse::<u32>().ok()? as usize) {
                ("b", 1) => (Kind::Bool, 1),
                ("u", bytes @ (1 | 2 | 4 | 8)) => (Kind::Unsigned, bytes),
                // Dates and durations are their stored numbers.
                ("i", bytes @ (1 | 2 | 4 | 8)) | ("M" | "m", bytes @ 8) => (Kind::Signed, bytes),
                ("f", bytes @ (2 | 4 | 8)) => (Kind::Float, bytes),
                ("E", 2) => (Kind::BFloat, 2),
                ("S", bytes @ 1..) => (Kind::Bytes, bytes),
                ("U", characters @ 1..) => (Kind::Text, characters.checked_mul(4)?),
                _ => return None,
            };
            ["<", ">", "|"].contains(&order).then_some(Self {
                kind,
                bytes,
                is_big_endian: order == ">",
            })
        };
        parsed().ok_or_else(|| match descr.starts_with("|O") {
            true => pickled("it holds Python objects, so it"),
            false => Error::corrupt(format!("its type {descr:?} is not supported")),
        })
    }

    /// As a column's type is named.
    pub fn type_name(self) -> &'static str {
        match self.kind {
            Kind::Bool => "boolean",
            Kind::Unsigned | Kind::Signed => "integer",
            Kind::Float | Kind::BFloat => "float",
            Kind::Bytes => "binary",
            Kind::Text => "text",
        }
    }

    /// Gives each of the numbers in `bytes` to one of the closures. Text has none.
    #[inline]
    pub(super) fn for_each_number<S>(
        self,
        bytes: &[u8],
        states: impl Iterator<Item = S>,
        integer: impl Fn(S, i128),
        float: impl Fn(S, f64),
    ) {
        macro_rules! each {
            ($type:ty, $take:ident) => {{
                let pairs = states.zip(bytes.as_chunks().0);
                match self.is_big_endian {
                    true => pairs.for_each(|(s, &x)| $take(s, <$type>::from_be_bytes(x).into())),
                    false => pairs.for_each(|(s, &x)| $take(s, <$type>::from_le_bytes(x).into())),
                }
            }};
        }
        match (self.kind, self.bytes) {
            (Kind::Bool | Kind::Unsigned, 1) => each!(u8, integer),
            (Kind::Unsigned, 2) => each!(u16, integer),
            (Kind::Unsigned, 4) => each!(u32, integer),
            (Kind::Unsigned, _) => each!(u64, integer),
            (Kind::Signed, 1) => each!(i8, integer),
            (Kind::Signed, 2) => each!(i16, integer),
            (Kind::Signed, 4) => each!(i32, integer),
            (Kind::Signed, _) => each!(i64, integer),
            (Kind::Float, 2) => each!(f16, float),
            (Kind::Float, 4) => each!(f32, float),
            (Kind::Float, _) => each!(f64, float),
            (Kind::BFloat, _) => each!(bf16, float),
            (Kind::Bool | Kind::Bytes | Kind::Text, _) => {}
        }
    }

    /// The numbers in `bytes`, if an `E` can hold each.
    pub(super) fn convert<E: Element>(self, bytes: &[u8]) -> Option<Vec<E>> {
        let all_fit = std::cell::Cell::new(!matches!(self.kind, Kind::Bytes | Kind::Text));
        let mut values = vec![E::default(); bytes.len() / self.bytes];
        let set = |out: &mut E, value: Option<E>| {
            all_fit.set(all_fit.get() & value.is_some());
            *out = value.unwrap_or_default();
        };
        self.for_each_number(
            bytes,
            values.iter_mut(),
            |out, integer| set(out, E::from_integer(integer)),
            |out, float| set(out, E::from_float(float)),
        );
        all_fit.get().then_some(values)
    }
}
