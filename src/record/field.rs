//! The types that a field can be read as.

use super::value::Value;
use crate::image::EncodedImage;
use bytes::Bytes;
use sealed::Sealed;

pub(crate) mod sealed {
    pub trait Sealed: Sized {
        /// A phrase such as `an integer`.
        fn describe() -> String;

        fn from_value(value: &super::Value) -> Option<Self>;

        /// A short cut for text: if it gives anything, `from_value` would give the same.
        fn from_text(_: &str) -> Option<Self> {
            None
        }

        /// Why `from_value` gives nothing, if the value does not show that.
        fn explain(_: &super::Value) -> Option<String> {
            None
        }

        /// What a missing field gives, if that is no error.
        fn absent() -> Option<Self> {
            None
        }
    }
}

/// A type that [`Record::get`](crate::Record::get) can give.
///
/// | Type | Takes |
/// |---|---|
/// | integers | an integer that fits, or a whole float; a date or time, in its column's unit |
/// | `f32`, `f64` | any number |
/// | `bool` | a boolean |
/// | `String` | text, UTF-8 bytes, a decimal |
/// | `Bytes`, [`EncodedImage`] | a binary value, or Hugging Face's `{bytes, path}` |
/// | [`EncodedImage`] | also an array of grey, RGB or RGBA bytes |
/// | `Vec<T>` | a list, or the first axis of an array |
/// | [`Array<E>`](crate::Array) | an array, nested lists of one shape, a number, or a `.npy` file. If `E` is an integer type, it must hold each number. |
/// | [`AnyArray`](crate::AnyArray) | an array or a `.npy` file, in its stored type. Booleans become `u8`, `u16` becomes `i32`, and wider unsigned types `i64`. |
/// | [`Serde<T>`](crate::Serde) | anything that serde can read as a `T` |
/// | [`Tokens`](crate::tokens::Tokens) | a list of integers, without a copy |
/// | `Option<T>` | also a null or missing field |
///
/// Numbers, booleans and JSON lists are parsed from text too, as in a CSV cell or a tar member.
pub trait Field: Sealed {}

impl<T: Sealed> Field for T {}

pub(super) fn float(value: &Value) -> Option<f64> {
    match *value {
        Value::Array(ref array) => float(&Value::of_array(array.only()?)),
        Value::Float(number) => Some(number),
        Value::Integer(number) => Some(number as f64),
        _ => value.text()?.trim().parse().ok(),
    }
}

/// Whole numbers are common in tables, and several times as quick to parse.
#[inline]
fn plain_float(text: &str) -> Option<f64> {
    text.parse::<u32>().map(f64::from).or_else(|_| text.parse()).ok()
}

pub(super) fn integer(value: &Value) -> Option<i128> {
    match *value {
        Value::Array(ref array) => integer(&Value::of_array(array.only()?)),
        Value::Integer(number) => Some(number),
        _ => value.text().and_then(|text| text.trim().parse().ok()).or_else(|| {
            // Spreadsheets and pandas turn a column of integers into floats.
            let exact = |number: &f64| number.fract() == 0.0 && number.abs() <= (1u64 << 53) as f64;
            float(value).filter(exact).map(|number| number as i128)
        }),
    }
}

macro_rules! fields {
    ($($($type:ty),+: $what:expr, $convert:expr, $parse:expr;)*) => {$($(
        impl Sealed for $type {
            fn describe() -> String {
                $what.replace("TYPE", stringify!($type))
            }

            fn from_value(value: &Value) -> Option<Self> {
                let convert: fn(&Value) -> Option<Self> = $convert;
                convert(value)
            }

            #[inline]
            fn from_text(text: &str) -> Option<Self> {
                let parse: fn(&str) -> Option<Self> = $parse;
                parse(text)
            }
        }
    )+)*};
}

fields! {
    u8, u16, u32, u64, usize, i8, i16, i32, i64: "an integer that fits TYPE",
        |v| integer(v)?.try_into().ok(), |t| t.parse().ok();
    f32: "a number", |v| float(v).map(|number| number as f32), |t| plain_float(t).map(|number| number as f32);
    f64: "a number", float, plain_float;
    bool: "a boolean", |v| match v {
        Value::Bool(truth) => Some(*truth),
        _ => v.text()?.trim().to_ascii_lowercase().parse().ok(),
    }, |_| None;
    String: "text", |v| v.text().or_else(|| str::from_utf8(v.file()?).ok()).map(str::to_owned), |t| Some(t.to_owned());
    Bytes: "binary", |v| v.file().cloned(), |_| None;
    EncodedImage: "an image's bytes", |v| match v {
        Value::Array(array) => array.to_picture(),
        _ => v.file().cloned(),
    }.map(EncodedImage::new), |_| None;
}

impl<T: Sealed> Sealed for Vec<T> {
    fn describe() -> String {
        format!("a list whose every item is {}", T::describe())
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.items()?.iter().map(T::from_value).collect()
    }

    fn explain(value: &Value) -> Option<String> {
        value.items()?.iter().find_map(T::explain)
    }
}

impl<T: Sealed> Sealed for Option<T> {
    fn describe() -> String {
        format!("null or {}", T::describe())
    }

    fn from_value(value: &Value) -> Option<Self> {
        let is_blank =
            || matches!(value, Value::Null) || value.text().is_some_and(|t| t.trim().is_empty());
        T::from_value(value).map(Some).or_else(|| is_blank().then_some(None))
    }

    fn from_text(text: &str) -> Option<Self> {
        T::from_text(text).map(Some)
    }

    fn explain(value: &Value) -> Option<String> {
        T::explain(value)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}
