//! Ties annotations to their images, in a mapped table.

use super::json::{self, Category, Link, Object, Picture, Sink};
use super::scalars::Id;
use crate::array::SharedSlice;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{
    Envelope, ListingBuilder, MappedTable, Selection, Span, Spill, SpillVec, StoredListing,
    TableWriter, resolve_path,
};
use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Wanted {
    pub masks: bool,
    pub keypoints: bool,
    pub flip_pairs: bool,
    pub skips_empty: bool,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ImageEntry {
    pub id: i64,
    /// The height and the width, or 0 for one that the file does not give.
    pub size: [u64; 2],
    first_object: u64,
    pub objects: u64,
}

/// What the table says beside its arrays.
#[derive(Serialize, Deserialize)]
pub(super) struct About {
    pub files: StoredListing,
    pub arrays: [Span; 3],
    pub classes: Vec<String>,
    pub categories: Vec<i64>,
    /// The keypoints of each object.
    pub points: usize,
    pub flip_pairs: Vec<[usize; 2]>,
    pub fingerprint: u64,
}

pub(super) struct Annotations {
    pub images: SharedSlice<ImageEntry>,
    /// Each object's offset in `encoded` and its label, image by image.
    objects: SharedSlice<[u64; 2]>,
    encoded: Bytes,
}

impl Annotations {
    pub fn load([images, objects, encoded]: [Span; 3], table: &MappedTable) -> Result<Self> {
        Ok(Self {
            images: table.get(images)?,
            objects: table.get(objects)?,
            encoded: table.bytes(encoded)?,
        })
    }

    /// An image's objects, each with its label.
    pub fn objects(&self, image: &ImageEntry) -> Result<Vec<(i64, Object)>> {
        let objects = &self.objects[image.first_object as usize..][..image.objects as usize];
        let decoded = |&[start, label]: &[u64; 2]| {
            Ok((label as i64, decode::<(Link, Object)>(&self.encoded, start)?.1))
        };
        objects.iter().map(decoded).collect()
    }
}

fn decode<'a, T: Deserialize<'a>>(encoded: &'a [u8], start: u64) -> Result<T> {
    postcard::from_bytes(&encoded[start as usize..]).map_err(|_| Envelope::damaged())
}

/// A [`Picture`] in less memory.
struct ListedImage {
    id: Id,
    size: [u64; 2],
    file_names: Box<[Box<str>]>,
}

/// A parsed file. Its objects, which are most of it, are not held in memory.
#[derive(Default)]
struct Parsed {
    images: Vec<ListedImage>,
    categories: Vec<Category>,
    encoded: Spill,
    starts: SpillVec<u64>,
    has_masks: bool,
    points: usize,
}

impl Sink for Parsed {
    fn image(&mut self, image: Picture) {
        let side = |side: &Option<Id>| {
            side.as_ref().and_then(Id::number).map_or(0, |side| side.max(0) as u64)
        };
        let (size, file_names) = (
            [&image.height, &image.width].map(side),
            image.file_names().into_iter().map(Box::from).collect(),
        );
        self.images.push(ListedImage { id: image.id, size, file_names });
    }

    fn object(&mut self, link: Link, object: Object) {
        self.has_masks |= object.segmentation.as_ref().is_some_and(|mask| !mask.is_empty());
        self.points =
            self.points.max(object.keypoints.as_ref().map_or(0, |all| all.len().div_ceil(3)));
        self.starts.push(self.encoded.len());
        self.encoded
            .append(&postcard::to_allocvec(&(link, object)).expect("an object is plain data"));
    }

    fn category(&mut self, category: Category) {
        self.categories.push(category);
    }
}

/// The place of each of `ids`, none of which may come twice.
fn places<'a>(what: &str, ids: impl Iterator<Item = &'a Id>) -> Result<HashMap<&'a Id, usize>> {
    let mut places = HashMap::with_capacity(ids.size_hint().0);
    match ids.enumerate().find(|&(place, id)| places.insert(id, place).is_some()) {
        Some((_, id)) => Err(Error::corrupt(format!("two {what} have the id {id}"))),
        None => Ok(places),
    }
}

/// Each image's entry, and [`Annotations::objects`].
fn grouped(
    images: &[ListedImage],
    categories: &[Category],
    encoded: &[u8],
    starts: &[u64],
) -> Result<(Vec<ImageEntry>, Vec<[u64; 2]>)> {
    let owners = places("images", images.iter().map(|image| &image.id))?;
    let labels = places("categories", categories.iter().map(|category| &category.id))?;
    let entry = |(image, place): (&ListedImage, i64)| ImageEntry {
        id: image.id.number().unwrap_or(place),
        size: image.size,
        first_object: 0,
        objects: 0,
    };
    let (mut entries, mut links): (Vec<_>, _) =
        (images.iter().zip(0..).map(entry).collect(), SpillVec::default());
    for &start in starts {
        let Link { image_id, category_id } = decode(encoded, start)?;
        let unlisted = |what, id| match decode::<(Link, Object)>(encoded, start) {
            Ok((_, object)) => Error::corrupt(format!(
                "{} is for the {what} {id}, which is not listed",
                object.name()
            )),
            Err(error) => error,
        };
        let &owner = owners.get(&image_id).ok_or_else(|| unlisted("image", &image_id))?;
        let &label = labels.get(&category_id).ok_or_else(|| unlisted("category", &category_id))?;
        entries[owner].objects += 1;
        links.push([owner as u64, label as u64]);
    }
    drop(owners);
    let mut end = 0;
    for entry in &mut entries {
        entry.first_object = end;
        end += std::mem::take(&mut entry.objects);
    }
    let mut objects = vec![[0; 2]; starts.len()];
    for (&start, &[owner, label]) in starts.iter().zip(links.finish()?.iter()) {
        let entry = &mut entries[owner as usize];
        objects[(entry.first_object + entry.objects) as usize] = [start, label];
        entry.objects += 1;
    }
    Ok((entries, objects))
}

fn flip_pairs(categories: &[Category]) -> Result<Vec<[usize; 2]>> {
    let mut each = categories.iter().filter_map(Category::flip_pairs);
    let first = each.next().filter(|first| !first.is_empty() && each.all(|other| other == *first));
    first.ok_or_else(|| {
        Error::config("its categories do not name one set of left and right keypoints")
            .help("give each sample its pairs with `KeyPoints::flip_pairs`")
    })
}

/// `folder` has the images' files. It blocks.
pub(super) fn build(
    json: &[u8],
    folder: Selection,
    wanted: Wanted,
) -> Result<(About, TableWriter)> {
    let Parsed { images, mut categories, encoded, starts, has_masks, points } =
        json::parse(json, wanted.masks, wanted.keypoints)?;
    categories.sort_by(|a, b| a.id.cmp(&b.id));
    for (what, lacks) in
        [("masks", wanted.masks && !has_masks), ("keypoints", wanted.keypoints && points == 0)]
    {
        if lacks && starts.len() > 0 {
            return Err(Error::config(format!("{what} were asked for, but no annotation has any")));
        }
    }
    let encoded = encoded.finish()?;
    let (mut entries, objects) = grouped(&images, &categories, &encoded, &starts.finish()?)?;

    let is_kept = |entry: &ImageEntry| !(wanted.skips_empty && entry.objects == 0);
    let (store, all, mut files) =
        (folder.store, folder.listing.sorted()?, ListingBuilder::default());
    let roots = store.full_names();
    for (ListedImage { id, file_names, .. }, _) in
        images.iter().zip(&entries).filter(|pair| is_kept(pair.1))
    {
        let Some(name) = file_names.last() else {
            return Err(Error::corrupt(format!(
                "image {id} has neither a `file_name` nor a `coco_url`"
            )));
        };
        let mut found = None;
        for name in file_names {
            let path = resolve_path(name, "", &roots, true)
                .map_err(|error| error.context(format!("image {id}")))?;
            found = found.or_else(|| all.find(path.as_bytes()));
        }
        let missing = || format!("image {id} is {name}, which is not in {}", store.locate(""));
        files.push(found.ok_or_else(|| Error::new(ErrorKind::NotFound, missing()))?);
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

    let mut table = TableWriter::default();
    let about = About {
        files: StoredListing::new(&files.finish()?, &mut table),
        arrays: [table.add(&entries), table.add(&objects), table.add(&encoded)],
        categories: (0..)
            .zip(&categories)
            .map(|(place, category)| category.id.number().unwrap_or(place))
            .collect(),
        classes: categories.iter().map(Category::name).collect(),
        points: points.max(1),
        flip_pairs: if wanted.flip_pairs { flip_pairs(&categories)? } else { vec![] },
        fingerprint: xxh3_64(json),
    };
    Ok((about, table))
}
