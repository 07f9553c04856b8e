//! Takes one string out of a JSON object, without building the others.

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use std::borrow::Cow;
use std::fmt;

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Field<'n>(&'n str);

impl<'de> DeserializeSeed<'de> for Field<'_> {
    type Value = Option<Cow<'de, str>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Field<'_> {
    type Value = Option<Cow<'de, str>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut object: M) -> Result<Self::Value, M::Error> {
        let mut found = None;
        while let Some(Text(name)) = object.next_key()? {
            match name == self.0 {
                true => found = Some(object.next_value::<Text>()?.0),
                false => object.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(found)
    }
}

/// `None` unless `line` is strict JSON, with a string under exactly this name.
pub(super) fn string_field<'a>(line: &'a [u8], name: &str) -> Option<Cow<'a, str>> {
    let mut json = serde_json::Deserializer::from_slice(line);
    Field(name).deserialize(&mut json).ok()?.filter(|_| json.end().is_ok())
}

/// Whether `line` ends within a value, or in the zeros that a broken download leaves.
pub(super) fn is_unfinished(line: &[u8]) -> bool {
    let ends_early =
        || serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof());
    line.last().is_some_and(|&last| last == 0 || ends_early())
}
