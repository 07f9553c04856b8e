//! Fields as any type that serde can read.

use super::field::{float, integer, sealed::Sealed};
use super::value::Value;
use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

/// Reads a [`Field`](crate::Field) as any type that implements serde's `Deserialize`.
///
/// A struct, a list or the JSON in a text field all give their members. As for other fields, numbers
/// and booleans are parsed from text.
///
/// ```no_run
/// use forebay::{Records, Serde};
///
/// #[derive(serde::Deserialize)]
/// struct Message { role: String, content: String }
///
/// let chats = Records::open("chats.jsonl").blocking()?.par_map(|record, _| {
///     let Serde(messages): Serde<Vec<Message>> = record.get("messages")?;
///     Ok(messages)
/// });
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: DeserializeOwned> Sealed for Serde<T> {
    fn describe() -> String {
        format!("a `{}`", std::any::type_name::<T>())
    }

    fn from_value(value: &Value) -> Option<Self> {
        T::deserialize(Reader(value)).ok().map(Self)
    }

    fn explain(value: &Value) -> Option<String> {
        T::deserialize(Reader(value)).err().map(|error| error.to_string())
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Value);

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn members<'a, 'de>(
    fields: &'a [(String, Value)],
) -> MapDeserializer<'de, impl Iterator<Item = (&'a str, Reader<'a>)>, Error> {
    MapDeserializer::new(fields.iter().map(|(name, value)| (name.as_str(), Reader(value))))
}

/// Defines methods that first turn the value into what they want, if `$convert` can.
macro_rules! wanting {
    ($($($method:ident($($ignored:ty),*))+ => $convert:expr;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value, Error> {
            let convert: fn(&Value) -> Option<Value> = $convert;
            Reader(convert(self.0).as_ref().unwrap_or(self.0)).deserialize_any(visitor)
        }
    )+)*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            &Value::Bool(truth) => visitor.visit_bool(truth),
            &Value::Integer(negative @ ..0) => visitor.visit_i64(negative as i64),
            &Value::Integer(number) => match number.try_into() {
                Ok(number) => visitor.visit_u64(number),
                Err(_) => visitor.visit_i128(number),
            },
            &Value::Float(number) => visitor.visit_f64(number),
            Value::Text(text) => visitor.visit_str(text),
            // A member of an archive has no type.
            Value::Bytes(bytes) => match (self.0.parsed(), self.0.text()) {
                (Some(json), _) => Reader(&json).deserialize_any(visitor),
                (_, Some(text)) => visitor.visit_str(text),
                _ => visitor.visit_bytes(bytes),
            },
            Value::Struct(fields) => members(fields).deserialize_any(visitor),
            list => match list.items() {
                Some(items) => {
                    SeqDeserializer::new(items.iter().map(Reader)).deserialize_any(visitor)
                }
                None => Err(serde::de::Error::custom("its items are of an unsupported type")),
            },
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.file() {
            Some(bytes) => visitor.visit_bytes(bytes),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let parsed = self.0.parsed().filter(|json| matches!(json, Value::Struct(_)));
        match (parsed.as_ref().unwrap_or(self.0), self.0.text()) {
            (Value::Struct(fields), _) => {
                visitor.visit_enum(MapAccessDeserializer::new(members(fields)))
            }
            (_, Some(name)) => visitor.visit_enum(name.trim().into_deserializer()),
            _ => self.deserialize_any(visitor),
        }
    }

    wanting! {
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
            => |value| integer(value).filter(|&number| number >= i64::MIN.into()).map(Value::Integer);
        deserialize_f32() deserialize_f64() => |value| float(value).map(Value::Float);
        deserialize_bool() => |value| bool::from_value(value).map(Value::Bool);
        deserialize_char() deserialize_str() deserialize_string() deserialize_identifier()
            => |value| value.text().map(|text| Value::Text(text.into()));
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
        deserialize_map() deserialize_struct(&'static str, &'static [&'static str])
            => |value| value.parsed().or_else(|| Some(Value::of_array(value.array()?.into_owned())));
        deserialize_unit() deserialize_unit_struct(&'static str) => |_| None;
        deserialize_ignored_any() => |_| Some(Value::Null);
    }
}
