//! The annotation file, as the tools that write it vary. A field that was not asked for is passed
//! over, whatever it holds.

use super::masks::{Runs, Segmentation, fine};
use super::scalars::{Count, Id, Number, PlainId};
use crate::error::{Error, Result};
use crate::record::{ForEach, with_finite_numbers};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::fmt;
use std::marker::PhantomData;

/// Is given a file's content as it is parsed.
pub(super) trait Sink: Default {
    fn image(&mut self, image: Picture);
    fn object(&mut self, link: Link, object: Object);
    fn category(&mut self, category: Category);
}

#[derive(Deserialize)]
pub(super) struct Picture {
    pub id: Id,
    file_name: Option<String>,
    coco_url: Option<serde_json::Value>,
    pub width: Option<Id>,
    pub height: Option<Id>,
}

impl Picture {
    /// Where the file may be, in order of preference. LVIS gives only a URL, which ends in COCO's
    /// folder and the file's name, and mixes the images of two such folders.
    pub fn file_names(&self) -> Vec<&str> {
        if let Some(name) = &self.file_name {
            return vec![name];
        }
        let url = self.coco_url.as_ref().and_then(|url| url.as_str()).unwrap_or_default();
        let mut ends: Vec<_> =
            url.rmatch_indices('/').take(2).map(|(slash, _)| &url[slash + 1..]).collect();
        ends.reverse();
        ends
    }
}

#[derive(Deserialize)]
pub(super) struct Category {
    pub id: Id,
    #[serde(default)]
    name: serde_json::Value,
    /// Their names.
    #[serde(default)]
    keypoints: serde_json::Value,
}

impl Category {
    /// The places of keypoints whose names differ only in left and right, or `None` if it names none.
    pub fn flip_pairs(&self) -> Option<Vec<[usize; 2]>> {
        let names = self.keypoints.as_array().filter(|names| !names.is_empty())?;
        let names: Vec<_> =
            names.iter().map(|name| name.as_str().unwrap_or_default().to_lowercase()).collect();
        let places: std::collections::HashMap<_, _> = names.iter().zip(0..).collect();
        let mirrored = |name: &String| match name.strip_prefix("l_") {
            Some(part) => Some(format!("r_{part}")),
            None => name.contains("left").then(|| name.replace("left", "right")),
        };
        Some(
            names
                .iter()
                .zip(0..)
                .filter_map(|(name, left)| Some([left, *places.get(&mirrored(name)?)?]))
                .collect(),
        )
    }

    pub fn name(&self) -> String {
        match &self.name {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(name) => name.clone(),
            other => other.to_string(),
        }
    }
}

/// What an annotation refers to.
#[derive(Serialize, Deserialize)]
pub(super) struct Link {
    #[serde(with = "PlainId")]
    pub image_id: Id,
    #[serde(with = "PlainId")]
    pub category_id: Id,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Object {
    /// As messages show it.
    id: Option<String>,
    pub bbox: Option<[f64; 4]>,
    pub is_crowd: bool,
    /// Kept if masks were asked for, or if there is no box.
    pub segmentation: Option<Segmentation>,
    /// Kept if they were asked for, or if there is neither a box nor a mask.
    pub keypoints: Option<Box<[f32]>>,
}

impl Object {
    pub fn name(&self) -> String {
        self.id.as_ref().map_or("an annotation".into(), |id| format!("annotation {id}"))
    }
}

/// `S` reads a segmentation, or keeps its text.
#[derive(Deserialize)]
#[serde(bound = "'de: 'a, S: Deserialize<'de>")]
struct StoredObject<'a, S> {
    id: Option<&'a RawValue>,
    image_id: Id,
    category_id: Id,
    bbox: Option<StoredBox>,
    iscrowd: Option<Id>,
    segmentation: Option<S>,
    keypoints: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(try_from = "Vec<Number>")]
struct StoredBox(Option<[f64; 4]>);

impl TryFrom<Vec<Number>> for StoredBox {
    type Error = String;

    fn try_from(numbers: Vec<Number>) -> Result<Self, String> {
        match numbers[..] {
            [] => Ok(Self(None)),
            [x, y, width, height] => Ok(Self(Some([x.0, y.0, width.0, height.0]))),
            _ => Err(format!("a box has {} numbers, not 4", numbers.len())),
        }
    }
}

/// One of a polygon's numbers, kept in a quarter of the memory that a JSON value would take.
#[derive(Deserialize)]
#[serde(from = "Number")]
struct Fine(i32);

impl From<Number> for Fine {
    fn from(coordinate: Number) -> Self {
        Self(fine(coordinate.0))
    }
}

/// A segmentation as JSON has it.
struct Written(Segmentation);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Encoded {
            size: [Count; 2],
            counts: Counts,
        }

        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected the counts as a string, or as a list of lengths")]
        enum Counts {
            Plain(Vec<Count>),
            Compressed(Box<str>),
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
                let runs = match counts {
                    Counts::Plain(counts) => {
                        Runs::Plain(counts.iter().map(|count| count.0).collect())
                    }
                    Counts::Compressed(text) => Runs::Compressed(text),
                };
                Ok(Segmentation::Runs(Box::new((size.map(|side| side.0 as usize), runs))))
            }
        }

        deserializer.deserialize_any(Either).map(Self)
    }
}

/// Reads one flat list, or a list of triples.
fn keypoints(text: &str) -> serde_json::Result<Box<[f32]>> {
    let numbers: Vec<Number> =
        match text.get(1..).is_some_and(|rest| rest.trim_start().starts_with('[')) {
            true => serde_json::from_str::<Vec<[Number; 3]>>(text)?.into_flattened(),
            false => serde_json::from_str(text)?,
        };
    Ok(numbers.iter().map(|number| number.0 as f32).collect())
}

impl<S> StoredObject<'_, S> {
    /// `mask` is given the stored segmentation, and whether the box must come from it.
    fn read(
        self,
        with_keypoints: bool,
        mask: impl Fn(S, bool) -> serde_json::Result<Option<Segmentation>>,
    ) -> Result<(Link, Object)> {
        let is_crowd = match &self.iscrowd {
            Some(Id::Text(text)) => !text.is_empty() && !text.eq_ignore_ascii_case("false"),
            flag => flag.as_ref().is_some_and(|flag| *flag != Id::Number(0)),
        };
        let mut object = Object {
            id: self.id.and_then(|id| Some(serde_json::from_str::<Id>(id.get()).ok()?.to_string())),
            bbox: self.bbox.and_then(|bbox| bbox.0),
            is_crowd,
            segmentation: None,
            keypoints: None,
        };
        let unreadable = |object: &Object, what, error| {
            Error::corrupt(error).context(format!("{}: cannot read its {what}", object.name()))
        };
        if let Some(stored) = self.segmentation {
            object.segmentation = mask(stored, object.bbox.is_none())
                .map_err(|error| unreadable(&object, "segmentation", error))?;
        }
        let has_extent = object.bbox.is_some()
            || object.segmentation.as_ref().is_some_and(|mask| !mask.is_empty());
        if let Some(stored) = self.keypoints.filter(|_| with_keypoints || !has_extent) {
            object.keypoints = Some(
                keypoints(stored.get()).map_err(|error| unreadable(&object, "keypoints", error))?,
            );
        }
        match has_extent || object.keypoints.as_ref().is_some_and(|points| !points.is_empty()) {
            true => Ok((Link { image_id: self.image_id, category_id: self.category_id }, object)),
            false => Err(Error::corrupt(format!(
                "{} has no box, no mask and no keypoints",
                object.name()
            ))),
        }
    }
}

/// Reads the top level of a file. Its value is the first fault in an annotation's meaning.
struct FileVisitor<'a, K, S, F> {
    sink: &'a mut K,
    read_object: F,
    segmentation: PhantomData<S>,
}

impl<'de, K: Sink, S: Deserialize<'de>, F> Visitor<'de> for FileVisitor<'_, K, S, F>
where
    F: Fn(StoredObject<'de, S>) -> Result<(Link, Object)>,
{
    type Value = Result<()>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with `images`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Result<()>, A::Error> {
        let (Self { sink, read_object, .. }, mut seen, mut outcome) = (self, Vec::new(), Ok(()));
        while let Some(key) = map.next_key::<String>()? {
            let Some(key) =
                ["images", "annotations", "categories"].into_iter().find(|&known| known == key)
            else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            if seen.contains(&key) {
                return Err(de::Error::duplicate_field(key));
            }
            seen.push(key);
            match key {
                "images" => map.next_value_seed(ForEach::new(|image| sink.image(image))),
                "categories" => {
                    map.next_value_seed(ForEach::new(|category| sink.category(category)))
                }
                _ => map.next_value_seed(ForEach::new(|stored| {
                    if outcome.is_ok() {
                        outcome =
                            read_object(stored).map(|(link, object)| sink.object(link, object));
                    }
                })),
            }?;
        }
        // A test set has no annotations.
        if seen.contains(&"images") { Ok(outcome) } else { Err(de::Error::missing_field("images")) }
    }
}

/// The outer error is for the file's syntax, and the inner one for an annotation's meaning.
fn read<'a, K: Sink, S: Deserialize<'a>>(
    json: &'a [u8],
    with_keypoints: bool,
    mask: impl Fn(S, bool) -> serde_json::Result<Option<Segmentation>>,
) -> serde_json::Result<Result<K>> {
    let (mut sink, mut json) = (K::default(), serde_json::Deserializer::from_slice(json));
    let read_object = |stored: StoredObject<'a, S>| stored.read(with_keypoints, &mask);
    let outcome = json.deserialize_map(FileVisitor {
        sink: &mut sink,
        read_object,
        segmentation: PhantomData,
    })?;
    json.end().map(|()| outcome.map(|()| sink))
}

pub(super) fn parse<K: Sink>(json: &[u8], with_masks: bool, with_keypoints: bool) -> Result<K> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let attempt = |json: &[u8]| match with_masks {
        true => read(json, with_keypoints, |mask: Written, _| Ok(Some(mask.0))),
        false => read(json, with_keypoints, |text: &RawValue, is_needed| {
            is_needed
                .then(|| serde_json::from_str(text.get()).map(|mask: Written| mask.0))
                .transpose()
        }),
    };
    // Few files have Python's `NaN`, so it is looked for only in one that is not standard JSON.
    let file = attempt(json).or_else(|error| match error.is_syntax() {
        true => attempt(with_finite_numbers(&String::from_utf8_lossy(json)).as_bytes()),
        false => Err(error),
    });
    file.map_err(|error| Error::corrupt(error).context("it is not a COCO file"))?
}
