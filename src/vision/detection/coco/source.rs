//! Ties annotations to their images, and loads both.

use super::json::{self, Category, File, Object, Picture};
use super::scalars::Id;
use crate::array::Array;
use crate::dataset::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::image::{DecodeOptions, EncodedImage, Resolution, is_image};
use crate::row::{Row, Rows};
use crate::source::WholeFiles;
use crate::store::{Listing, Location, Selection, resolve_path};
use crate::transform::{BoundingBoxes, BoxFormat, Image, KeyPoints, Labels, Mask};
use crate::vision::detection::sample::Detection;
use bytes::Bytes;
use std::collections::HashMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// For one image. A small file could otherwise ask for any amount of memory.
const MAX_KEYPOINTS: usize = 1 << 24;
const MAX_MASK_BYTES: u64 = 16 << 30;

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub masks: bool,
    pub keypoints: bool,
    pub skips_empty: bool,
    pub decode: DecodeOptions,
}

struct ImageEntry {
    id: i64,
    size: Option<Resolution>,
    /// Each with its label.
    objects: Vec<(i64, Object)>,
}

pub(super) struct Annotated {
    files: WholeFiles,
    entries: Vec<ImageEntry>,
    classes: Vec<String>,
    categories: Arc<[i64]>,
    /// The keypoints of each object.
    points: usize,
    fingerprint: u64,
    settings: Settings,
}

/// The place of each of `ids`, none of which may come twice.
fn places<'a>(what: &str, ids: impl Iterator<Item = &'a Id>) -> Result<HashMap<&'a Id, usize>> {
    let mut places = HashMap::new();
    match ids.enumerate().find(|&(place, id)| places.insert(id, place).is_some()) {
        Some((_, id)) => Err(Error::corrupt(format!("two {what} have the id {id}"))),
        None => Ok(places),
    }
}

fn entries(
    images: &[Picture],
    categories: &[Category],
    objects: Vec<Object>,
) -> Result<Vec<ImageEntry>> {
    let owners = places("images", images.iter().map(|image| &image.id))?;
    let labels = places("categories", categories.iter().map(|category| &category.id))?;
    let entry = |(place, image): (usize, &Picture)| {
        let side = |side: &Option<Id>| {
            usize::try_from(side.as_ref()?.number()?).ok().filter(|&side| side > 0)
        };
        let size = side(&image.height)
            .zip(side(&image.width))
            .map(|(height, width)| Resolution { height, width });
        ImageEntry { id: image.id.number().unwrap_or(place as i64), size, objects: vec![] }
    };
    let mut entries: Vec<_> = images.iter().enumerate().map(entry).collect();
    for object in objects {
        let unlisted = |what, id| {
            Error::corrupt(format!("{} is for the {what} {id}, which is not listed", object.name()))
        };
        let &owner =
            owners.get(&object.image_id).ok_or_else(|| unlisted("image", &object.image_id))?;
        let &label = labels
            .get(&object.category_id)
            .ok_or_else(|| unlisted("category", &object.category_id))?;
        entries[owner].objects.push((label as i64, object));
    }
    Ok(entries)
}

impl Annotated {
    pub async fn open(images: Location, annotations: Location, settings: Settings) -> Result<Self> {
        let (file, json) = annotations.read_file(16 << 30).await?;
        let images = images.select(|name| is_image(name.as_bytes())).await?;
        runtime::blocking(move || {
            Self::new(&json, images, settings)
                .map_err(|error| error.context(format!("cannot open {file}")))
        })
        .await
    }

    fn new(
        json: &[u8],
        Selection { store, listing: all, .. }: Selection,
        settings: Settings,
    ) -> Result<Self> {
        let File { images, annotations, mut categories } =
            json::parse(json, settings.masks, settings.keypoints)?;
        categories.sort_by(|a, b| a.id.cmp(&b.id));
        let points = annotations
            .iter()
            .filter_map(|object| Some(object.keypoints.as_ref()?.len().div_ceil(3)))
            .max()
            .unwrap_or(0);
        let has_masks = annotations
            .iter()
            .any(|object| object.segmentation.as_ref().is_some_and(|mask| !mask.is_empty()));
        for (what, lacks) in [
            ("masks", settings.masks && !has_masks),
            ("keypoints", settings.keypoints && points == 0),
        ] {
            if lacks && !annotations.is_empty() {
                return Err(Error::config(format!(
                    "{what} were asked for, but no annotation has any"
                )));
            }
        }
        let (mut entries, mut listing) =
            (entries(&images, &categories, annotations)?, Listing::default());
        let is_kept = |entry: &ImageEntry| !(settings.skips_empty && entry.objects.is_empty());
        let (roots, files): (_, HashMap<_, _>) =
            (store.full_names(), all.iter().map(|file| (file.name, file)).collect());
        for (image, _) in images.iter().zip(&entries).filter(|pair| is_kept(pair.1)) {
            let (id, names) = (&image.id, image.file_names());
            let Some(name) = names.last() else {
                return Err(Error::corrupt(format!(
                    "image {id} has neither a `file_name` nor a `coco_url`"
                )));
            };
            let mut found = None;
            for name in &names {
                let path = resolve_path(name, "", &roots, true)
                    .map_err(|error| error.context(format!("image {id}")))?;
                found = found.or(files.get(path.as_bytes()));
            }
            listing.push(*found.ok_or_else(|| {
                Error::new(
                    ErrorKind::NotFound,
                    format!("image {id} is {name}, which is not in {}", store.locate("")),
                )
            })?);
        }
        entries.retain(is_kept);
        if entries.is_empty() {
            let why = if images.is_empty() {
                "it lists no images"
            } else {
                "none of its images has an object"
            };
            return Err(Error::new(ErrorKind::NotFound, why));
        }
        Ok(Self {
            files: WholeFiles { store, listing },
            entries,
            categories: (0..)
                .zip(&categories)
                .map(|(place, category)| category.id.number().unwrap_or(place))
                .collect(),
            classes: categories.iter().map(Category::name).collect(),
            points: points.max(1),
            fingerprint: xxh3_64(json),
            settings,
        })
    }

    fn image(&self, bytes: Bytes, listed: Option<Resolution>) -> Result<Image> {
        let image = Image::decode_with(&EncodedImage::new(bytes), self.settings.decode)?;
        let Resolution { height, width } = image.size();
        let Some(listed) = listed.filter(|&listed| listed != image.size()) else {
            return Ok(image);
        };
        let error = Error::corrupt(format!(
            "it is {width}×{height}, but was annotated as {}×{}",
            listed.width, listed.height
        ));
        Err(match listed == Resolution::new(width, height) {
            true => error.help(format!(
                "the annotating tool may have taken its EXIF orientation otherwise: try `DecodeOptions::upright({})`",
                !self.settings.decode.is_upright()
            )),
            false => error,
        })
    }

    fn keypoints(
        &self,
        objects: &[(i64, Object)],
        canvas: Resolution,
    ) -> Result<(KeyPoints, Labels<u8>)> {
        if objects.len().saturating_mul(self.points) > MAX_KEYPOINTS {
            return Err(Error::corrupt(format!(
                "{} objects of {} keypoints are over the limit of 2^24",
                objects.len(),
                self.points
            )));
        }
        let (mut points, mut flags) = (vec![], vec![]);
        for (_, object) in objects {
            let (triples, []) = object.keypoints.as_deref().unwrap_or(&[]).as_chunks() else {
                return Err(Error::corrupt(format!(
                    "{}: its keypoints are not triples",
                    object.name()
                )));
            };
            for &[x, y, flag] in
                triples.iter().chain(std::iter::repeat(&[0.0; 3])).take(self.points)
            {
                points.push([x, y]);
                flags.push(flag as u8);
            }
        }
        let flags = Labels::new(Array::from_vec(&[objects.len(), self.points], flags)?)?;
        Ok((KeyPoints::new(points, canvas)?.per_object(self.points)?, flags))
    }
}

/// The object's box. Where the file gives none, it is the least that holds the mask, or else the
/// labelled keypoints.
fn corners(object: &Object, canvas: Resolution) -> Result<[f32; 4]> {
    let Some(bbox @ [x, y, width, height]) = object.bbox else {
        if let Some(segmentation) = object.segmentation.as_ref().filter(|mask| !mask.is_empty()) {
            return Ok(segmentation.extent(canvas.size())?.map(|side| side as f32));
        }
        let triples = object.keypoints.as_deref().unwrap_or(&[]).as_chunks().0;
        let labelled =
            triples.iter().filter(|[_, _, flag]| *flag > 0.0).map(|&[x, y, _]| [x, y, x, y]);
        let union = |a: [f32; 4], b: [f32; 4]| {
            [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
        };
        return Ok(labelled.reduce(union).unwrap_or_default());
    };
    let corners = [x, y, x + width, y + height].map(|x| x as f32);
    match width.min(height) >= 0.0 && corners.iter().all(|x| x.is_finite()) {
        true => Ok(corners),
        false => Err(Error::corrupt(format!("its box {bbox:?} is inverted or not finite"))),
    }
}

fn masks(objects: &[(i64, Object)], canvas: Resolution) -> Result<Mask> {
    let (size, count) = (canvas.size(), objects.len());
    if (count as u64).saturating_mul(size.pixels() as u64) > MAX_MASK_BYTES {
        return Err(Error::corrupt(format!("its {count} masks are over the limit of 16 GiB")));
    }
    let mut planes = bytemuck::allocation::try_zeroed_vec(count.saturating_mul(size.pixels()))
        .map_err(|()| Error::out_of_memory(format!("its {count} masks")))?;
    for ((_, object), plane) in objects.iter().zip(planes.chunks_exact_mut(size.pixels())) {
        if let Some(segmentation) = &object.segmentation {
            segmentation.draw(size, plane).map_err(|error| error.context(object.name()))?;
        }
    }
    Mask::new(Array::from_vec(&[count, size.height, size.width], planes)?)
}

impl Source for Annotated {
    type Sample = Detection;
    type Fetched = Vec<Bytes>;

    fn len(&self) -> u64 {
        self.entries.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        self.files.fetch(rows).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<Detection> {
        let ImageEntry { id, size, ref objects } = self.entries[row.index() as usize];
        let image = self.image(self.files.load(fetched, row)?, size)?;
        let canvas = image.size();
        let boxes = objects.iter().map(|(_, object)| {
            corners(object, canvas).map_err(|error| error.context(object.name()))
        });
        let boxes = BoundingBoxes::new(boxes.collect::<Result<_>>()?, BoxFormat::Xyxy, canvas)?;
        let (keypoints, visibility) =
            self.settings.keypoints.then(|| self.keypoints(objects, canvas)).transpose()?.unzip();
        Ok(Detection {
            categories: self.categories.clone(),
            crowd: objects
                .iter()
                .map(|(_, object)| u8::from(object.is_crowd))
                .collect::<Vec<_>>()
                .into(),
            masks: self.settings.masks.then(|| masks(objects, canvas)).transpose()?,
            keypoints,
            visibility,
            ..Detection::new(id, image, boxes, objects.iter().map(|object| object.0).collect())
        })
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.files.key(index)
    }

    fn locate(&self, index: u64) -> String {
        self.files.locate(index)
    }

    fn bytes(&self, index: u64) -> u64 {
        let ImageEntry { size, objects, .. } = &self.entries[index as usize];
        let planes = 3 + if self.settings.masks { objects.len() } else { 0 };
        let pixels = size.map_or(0, |size| size.width.saturating_mul(size.height).min(1 << 28));
        self.files.listing.get(index as usize).size + (planes * pixels) as u64
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }
}
