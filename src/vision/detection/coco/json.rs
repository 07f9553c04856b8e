//! The annotation file, as the tools that write it vary.

use super::masks::{Runs, Segmentation, fine};
use crate::error::{Error, Result};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, de::IgnoredAny};
use std::fmt;

/// `S` reads a segmentation, or passes over it.
#[derive(Deserialize)]
pub(super) struct File<S> {
    pub images: Vec<Picture>,
    /// A test set has none.
    #[serde(default = "Vec::new")]
    pub annotations: Vec<Object<S>>,
    #[serde(default)]
    pub categories: Vec<Category>,
}

#[derive(Deserialize)]
pub(super) struct Picture {
    pub id: Id,
    pub file_name: String,
    pub width: Option<Id>,
    pub height: Option<Id>,
}

#[derive(Deserialize)]
pub(super) struct Category {
    pub id: Id,
    #[serde(default)]
    pub name: String,
}

#[derive(Deserialize)]
pub(super) struct Object<S = Segmentation> {
    pub id: Option<Id>,
    pub image_id: Id,
    pub category_id: Id,
    pub bbox: [f64; 4],
    pub iscrowd: Option<Id>,
    pub segmentation: Option<S>,
    pub keypoints: Option<Box<[f32]>>,
}

/// A whole number however it is written, or else text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Id {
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

/// One of a polygon's numbers, kept in a quarter of the memory that a JSON value would take.
#[derive(Deserialize)]
#[serde(from = "f64")]
struct Fine(i32);

impl From<f64> for Fine {
    fn from(coordinate: f64) -> Self {
        Self(fine(coordinate))
    }
}

impl<'de> Deserialize<'de> for Segmentation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Encoded {
            size: [usize; 2],
            counts: Runs,
        }

        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Segmentation;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of polygons, or run lengths")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Segmentation, A::Error> {
                let polygons = Vec::<Vec<Fine>>::deserialize(SeqAccessDeserializer::new(list))?;
                let numbers =
                    |polygon: Vec<Fine>| polygon.into_iter().map(|number| number.0).collect();
                Ok(Segmentation::Polygons(polygons.into_iter().map(numbers).collect()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Segmentation, A::Error> {
                let Encoded { size, counts } =
                    Encoded::deserialize(MapAccessDeserializer::new(map))?;
                Ok(Segmentation::Runs(Box::new((size, counts))))
            }
        }

        deserializer.deserialize_any(Either)
    }
}

pub(super) fn parse(json: &[u8], with_masks: bool) -> Result<File<Segmentation>> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let explain = |error: serde_json::Error| {
        let line =
            json.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or(&[]);
        let at = line.get(error.column().saturating_sub(1)..).unwrap_or(&[]);
        let is_not_finite = at.starts_with(b"NaN") || at.starts_with(b"Infinity");
        Error::corrupt(error).context(if is_not_finite {
            "it has a NaN or an infinite number"
        } else {
            "it is not a COCO file"
        })
    };
    if with_masks {
        return serde_json::from_slice(json).map_err(explain);
    }
    let File::<IgnoredAny> { images, annotations, categories } =
        serde_json::from_slice(json).map_err(explain)?;
    let without = |Object { id, image_id, category_id, bbox, iscrowd, keypoints, .. }| Object {
        id,
        image_id,
        category_id,
        bbox,
        iscrowd,
        keypoints,
        segmentation: None,
    };
    Ok(File { images, annotations: annotations.into_iter().map(without).collect(), categories })
}
