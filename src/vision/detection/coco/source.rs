//! Loads an image with its annotations.

use super::json::Object;
use super::table::{self, About, Annotations, ImageEntry, Wanted};
use crate::array::Array;
use crate::dataset::Source;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::image::{DecodeOptions, EncodedImage, Resolution, is_image};
use crate::row::{Row, Rows};
use crate::source::WholeFiles;
use crate::store::{Location, TableKey};
use crate::transform::{BoundingBoxes, BoxFormat, Image, KeyPoints, Labels, Mask};
use crate::vision::detection::sample::Detection;
use bytes::Bytes;
use std::sync::Arc;

/// For one image. A small file could otherwise ask for any amount of memory.
const MAX_KEYPOINTS: usize = 1 << 24;
const MAX_MASK_BYTES: u64 = 16 << 30;

pub(super) struct Annotated {
    files: WholeFiles,
    annotations: Annotations,
    classes: Vec<String>,
    categories: Arc<[i64]>,
    /// The keypoints of each object.
    points: usize,
    flip_pairs: Vec<[usize; 2]>,
    fingerprint: u64,
    wanted: Wanted,
    decode: DecodeOptions,
}

fn stated_size(image: &ImageEntry) -> Option<Resolution> {
    let [height, width] = image.size.map(|side| side as usize);
    (height > 0 && width > 0).then_some(Resolution { height, width })
}

impl Annotated {
    pub async fn open(
        images: Location,
        annotations: Location,
        wanted: Wanted,
        decode: DecodeOptions,
    ) -> Result<Self> {
        let (name, file) = annotations.one_file(16 << 30).await?;
        let folder = images.select(|name| is_image(name.as_bytes())).await?;
        let store = folder.store.clone();
        let key = TableKey::of_content(&annotations, &file.store, &file.listing, true).await?;
        let key = key.named("coco-2", &(wanted, store.full_names()));
        let key = key.and(&TableKey::of_listing(&images, &store, &folder.listing));
        let build = async {
            let json = file.store.read_large(file.listing.get(0)).await;
            let json = json.map_err(|error| error.context(format!("cannot read {name}")))?;
            let built = runtime::blocking(move || table::build(&json, folder, wanted)).await;
            built.map_err(|error| error.context(format!("cannot open {name}")))
        };
        let (About { files, arrays, classes, categories, points, flip_pairs, fingerprint }, table) =
            key.get_or_await(build).await?;
        Ok(Self {
            files: WholeFiles { store, listing: files.load(&table)? },
            annotations: Annotations::load(arrays, &table)?,
            classes,
            categories: categories.into(),
            points,
            flip_pairs,
            fingerprint,
            wanted,
            decode,
        })
    }

    fn image(&self, bytes: Bytes, listed: Option<Resolution>) -> Result<Image> {
        let image = Image::decode_with(&EncodedImage::new(bytes), self.decode)?;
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
                !self.decode.is_upright()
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
        Ok((
            KeyPoints::new(points, canvas)?
                .per_object(self.points)?
                .flip_pairs(&self.flip_pairs[..])?,
            flags,
        ))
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
        self.annotations.images.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        self.files.fetch(rows).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<Detection> {
        let entry = &self.annotations.images[row.index() as usize];
        let (id, size, objects) = (entry.id, stated_size(entry), &self.annotations.objects(entry)?);
        let image = self.image(self.files.load(fetched, row)?, size)?;
        let canvas = image.size();
        let boxes = objects.iter().map(|(_, object)| {
            corners(object, canvas).map_err(|error| error.context(object.name()))
        });
        let boxes = BoundingBoxes::new(boxes.collect::<Result<_>>()?, BoxFormat::Xyxy, canvas)?;
        let (keypoints, visibility) =
            self.wanted.keypoints.then(|| self.keypoints(objects, canvas)).transpose()?.unzip();
        Ok(Detection {
            categories: self.categories.clone(),
            crowd: objects
                .iter()
                .map(|(_, object)| u8::from(object.is_crowd))
                .collect::<Vec<_>>()
                .into(),
            masks: self.wanted.masks.then(|| masks(objects, canvas)).transpose()?,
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
        let entry = &self.annotations.images[index as usize];
        let planes = 3 + if self.wanted.masks { entry.objects as usize } else { 0 };
        let pixels = stated_size(entry)
            .map_or(0, |size| size.width.saturating_mul(size.height).min(1 << 28));
        self.files.listing.get(index as usize).size + (planes * pixels) as u64
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }
}
