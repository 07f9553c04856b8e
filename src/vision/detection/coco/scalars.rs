//! Ids and numbers, which tools write as numbers or as strings.

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A whole number however it is written, or else text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Id {
    Number(i64),
    Text(Box<str>),
}

/// An [`Id`] in a format that does not describe itself.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Id")]
pub(super) enum PlainId {
    Number(i64),
    Text(Box<str>),
}

impl Id {
    pub fn number(&self) -> Option<i64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        let text = match Value::deserialize(deserializer)? {
            Value::Bool(flag) => return Ok(Self::Number(flag.into())),
            Value::Number(number) => match number.as_i64() {
                Some(number) => return Ok(Self::Number(number)),
                None => number.to_string().trim_end_matches(".0").to_owned(),
            },
            Value::String(text) => text,
            _ => return Err(de::Error::custom("expected a number or a string")),
        };
        Ok(text.parse().map_or_else(|_| Self::Text(text.into()), Self::Number))
    }
}

/// A number, in quotes or not.
#[derive(Clone, Copy)]
pub(super) struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Quotable;

        impl Visitor<'_> for Quotable {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number")
            }

            fn visit_f64<E>(self, number: f64) -> Result<Number, E> {
                Ok(Number(number))
            }

            fn visit_i64<E>(self, number: i64) -> Result<Number, E> {
                Ok(Number(number as f64))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Number, E> {
                Ok(Number(number as f64))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
                match text.trim().parse::<f64>() {
                    Ok(number) if number.is_finite() => Ok(Number(number)),
                    Err(_) if !text.is_empty() => {
                        Err(E::invalid_type(de::Unexpected::Str(text), &self))
                    }
                    // Python's `NaN` and `Infinity` arrive as empty strings.
                    _ => Err(E::custom(
                        "a NaN, an infinite number or an empty string stands for a number",
                    )),
                }
            }
        }

        deserializer.deserialize_any(Quotable)
    }
}

/// A size or a run length.
#[derive(Deserialize)]
#[serde(try_from = "Number")]
pub(super) struct Count(pub u32);

impl TryFrom<Number> for Count {
    type Error = String;

    fn try_from(Number(number): Number) -> Result<Self, String> {
        match f64::from(number as u32) == number {
            true => Ok(Self(number as u32)),
            false => Err(format!("{number} is not a count")),
        }
    }
}
