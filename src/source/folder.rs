//! A folder or bucket of image files.

use super::whole::WholeFiles;
use crate::dataset::{Dataset, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::image::{EncodedImage, LabeledImage};
use crate::row::{Row, Rows};
use crate::store::{Listing, Location, Object, Selection, Store};
use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use xxhash_rust::xxh3::Xxh3;

const EXTENSIONS: [&str; 11] =
    ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "ppm", "pgm"];
/// Pictures that torchvision's `ImageFolder` leaves out too.
const OTHER_PICTURES: [&str; 6] = ["gif", "avif", "heic", "heif", "jxl", "jp2"];

/// Opens a tree of image files as a [`Dataset`]: await it, or call [`blocking`](Self::blocking).
///
/// With subfolders, each is a class, and labels and order are those of torchvision's
/// `ImageFolder`. A flat folder has no classes, and every label is 0.
///
/// A file is a sample if its extension, in any letter case, is one of JPEG, PNG, WebP, TIFF, BMP,
/// PPM or PGM; its bytes decide how it is decoded. Names that begin with a dot, and `__MACOSX`
/// folders, are passed over.
///
/// ```no_run
/// use forebay::{IMAGENET, ImageBatch, ImageFolder};
///
/// # async fn train() -> forebay::Result<()> {
/// let photos = ImageFolder::open("s3://my-bucket/train").await?;
/// println!("{} photos in {} classes", photos.samples(), photos.classes().len());
/// let batches = photos.shuffle(42).batch(256).collate(ImageBatch::train(224).normalize(IMAGENET));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "the folder is opened when this is awaited"]
pub struct ImageFolder {
    location: Location,
    labeled: bool,
    is_shallow: bool,
}

impl ImageFolder {
    /// The images at or below `location`.
    ///
    /// Opening fails if the location is missing, cannot be listed or holds no image, and if
    /// images lie both in subfolders and beside them, where they would have no class.
    pub fn open(location: impl Into<Location>) -> Self {
        Self { location: location.into(), labeled: true, is_shallow: false }
    }

    /// Takes every image in the tree, wherever it lies, with the label 0.
    pub fn unlabeled(self) -> Self {
        Self { labeled: false, ..self }
    }

    /// Leaves out what is in subfolders.
    pub(crate) fn shallow(self) -> Self {
        Self { is_shallow: true, ..self }
    }

    /// Opens the folder without an async runtime.
    pub fn blocking(self) -> Result<Dataset<LabeledImage>> {
        runtime::block_on(self.into_future())
    }
}

impl IntoFuture for ImageFolder {
    type Output = Result<Dataset<LabeledImage>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let open = async move {
            let Selection { store, mut listing, is_folder, .. } =
                self.location.select(|name| is_image(name.as_bytes())).await?;
            if self.is_shallow && is_folder {
                let has_images = |listing: &Listing| listing.iter().any(|file| is_image(file.name));
                let had_images = has_images(&listing);
                listing.retain(|file| file.top_folder().is_none());
                if had_images && !has_images(&listing) {
                    let problem = format!("{} has images only in its subfolders", store.locate(""));
                    return Err(Error::config(problem).help("`recursive` takes those"));
                }
            }
            runtime::blocking(move || Files::new(store, listing, self.labeled)).await
        };
        async { runtime::spawn(open)?.await.map(Dataset::new) }.boxed()
    }
}

pub(super) struct Files {
    files: WholeFiles,
    /// The class folders, sorted, and the same as text.
    folders: Vec<Vec<u8>>,
    classes: Vec<String>,
    fingerprint: u64,
}

pub(crate) fn is_image(name: &[u8]) -> bool {
    has_extension(name, &EXTENSIONS)
}

fn has_extension(name: &[u8], extensions: &[&str]) -> bool {
    let extension = memchr::memrchr(b'.', name).map(|dot| &name[dot + 1..]);
    extension.is_some_and(|given| {
        extensions.iter().any(|known| given.eq_ignore_ascii_case(known.as_bytes()))
    })
}

impl Files {
    pub(super) fn new(store: Store, listing: Listing, labeled: bool) -> Result<Self> {
        let (root, mut listing) = (store.locate(""), listing.sorted());
        let others =
            || listing.iter().filter(|&object| has_extension(object.name, &OTHER_PICTURES));
        if let Some(first) = others().next() {
            let (first, count) = (first.key(), others().count());
            tracing::warn!(
                "{root}: leaving out {count} pictures in unsupported formats, such as {first}"
            );
        }
        let (files, mut folders) = (listing.len(), listing.top_folders());
        listing.retain(|object| is_image(object.name));
        if listing.len() == 0 {
            let why = match files {
                0 => "it is empty or does not exist".to_owned(),
                _ => format!("none of its {files} files ends in .{}", EXTENSIONS.join(", .")),
            };
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there are no images in {root}: {why}"),
            ));
        }

        // Files beside the folders sort first.
        let (first, last) = (listing.get(0), listing.get(listing.len() - 1));
        if !labeled || last.top_folder().is_none() {
            folders.clear();
        } else if first.top_folder().is_none() {
            let (loose, sorted) = (first.key(), last.key());
            let problem = format!(
                "{root} has images in class folders, such as {sorted}, but {loose} is in none"
            );
            return Err(Error::config(problem).help("move it, or open the folder as unlabeled"));
        }
        let classes =
            folders.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        let mut files =
            Self { files: WholeFiles { store, listing }, folders, classes, fingerprint: 0 };
        files.fingerprint = files.hash();
        files.warn_of_empty_classes();
        Ok(files)
    }

    fn class_of(&self, object: Object) -> usize {
        let search =
            |name: &[u8]| self.folders.binary_search_by(|folder| folder[..].cmp(name)).ok();
        object.top_folder().and_then(search).unwrap_or(0)
    }

    /// Covers names, sizes and labels, but no dates or ETags, which a copy of the data would change.
    /// Stored checkpoints hold it.
    fn hash(&self) -> u64 {
        let mut hash = Xxh3::new();
        for object in self.files.listing.iter() {
            let numbers = [object.name.len() as u64, object.size, self.class_of(object) as u64];
            hash.update(numbers.map(u64::to_le_bytes).as_flattened());
            hash.update(object.name);
        }
        hash.digest()
    }

    fn warn_of_empty_classes(&self) {
        let mut used = vec![self.classes.is_empty(); self.classes.len().max(1)];
        self.files.listing.iter().for_each(|object| used[self.class_of(object)] = true);
        if let Some(label) = used.iter().position(|used| !used) {
            let folder = self.files.store.locate(&self.classes[label]);
            tracing::warn!(
                "the class folder {folder} holds no images; it still takes label {label}"
            );
        }
    }
}

impl Source for Files {
    type Sample = LabeledImage;
    type Fetched = Vec<Bytes>;

    fn len(&self) -> u64 {
        self.files.listing.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        self.files.fetch(rows).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<LabeledImage> {
        let label = self.class_of(self.files.listing.get(row.index() as usize)) as i64;
        Ok(LabeledImage { image: EncodedImage::new(self.files.load(fetched, row)?), label })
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
        self.files.listing.get(index as usize).size
    }

    fn label(&self, index: u64) -> Option<i64> {
        Some(self.class_of(self.files.listing.get(index as usize)) as i64)
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }
}
