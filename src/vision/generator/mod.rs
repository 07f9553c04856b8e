//! Endless batches of several aligned views of each picture, for image-to-image training.
//!
//! ```no_run
//! use forebay::generator::{ImageGenerator, Output};
//!
//! let batches = ImageGenerator::open("faces")
//!     .output(Output::new(256).warp().affine()) // the input
//!     .output(Output::new(256).affine()) // the target, which lies where the input does
//!     .batch(16)
//!     .blocking()?;
//! for batch in batches.blocking().take(1000) {
//!     let [input, target] = &batch?[..] else { unreachable!() };
//! }
//! # Ok::<(), forebay::Error>(())
//! ```

mod degrade;
mod geometry;
mod output;
mod views;

pub use degrade::Degradation;
pub use output::{Channels, Output};

use crate::array::Array;
use crate::dataset::{Batches, Dataset};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::image::{DecodeOptions, EncodedImage};
use crate::rng::ranges::Span;
use crate::source::ImageFolder;
use crate::store::Location;
use async_stream::try_stream;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, TryStreamExt};
use geometry::Ranges;
use views::{Seeded, Views};

#[derive(Clone, Debug)]
enum Pictures {
    Folder(Box<Location>),
    Dataset(Box<Dataset<EncodedImage>>),
}

/// Makes endless [`Batches`] with one array for each [`Output`]: await it, or call
/// [`blocking`](Self::blocking).
///
/// The pictures are shuffled anew for each pass, and a batch runs on from one pass into the next.
/// The whole stream is one epoch. Set the rank and the checkpoint on the batches, as for any others.
#[derive(Clone, Debug)]
#[must_use = "the generator starts when this is awaited"]
pub struct ImageGenerator {
    pictures: Pictures,
    views: Views,
    seed: u64,
    batch: (usize, bool),
    is_recursive: bool,
    allows_empty: bool,
}

impl ImageGenerator {
    /// From the images that lie directly in a folder.
    pub fn open(location: impl Into<Location>) -> Self {
        Self::new(Pictures::Folder(Box::new(location.into())))
    }

    /// From any dataset of image files, such as shards. It keeps a shuffle of its own.
    pub fn over(pictures: Dataset<EncodedImage>) -> Self {
        Self::new(Pictures::Dataset(Box::new(pictures)))
    }

    fn new(pictures: Pictures) -> Self {
        let views = Views { outputs: vec![], ranges: Ranges::USUAL, decode: DecodeOptions::new() };
        Self {
            pictures,
            views,
            seed: 0,
            batch: (1, false),
            is_recursive: false,
            allows_empty: false,
        }
    }

    /// Adds an array to each batch. There must be at least one.
    pub fn output(mut self, output: Output) -> Self {
        self.views.outputs.push(output);
        self
    }

    /// Sets the rows of a batch **over all ranks**. The default is 1.
    pub fn batch(self, size: usize) -> Self {
        Self { batch: (size, false), ..self }
    }

    /// Sets the rows of a batch **on each rank**.
    pub fn batch_per_rank(self, size: usize) -> Self {
        Self { batch: (size, true), ..self }
    }

    /// Sets the seed of the order and of all draws. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the range of the counter-clockwise turn, in degrees. The default is ±10.
    pub fn rotation(mut self, degrees: Span) -> Self {
        self.views.ranges.degrees = degrees;
        self
    }

    /// Sets the range of the factor by which pictures grow. The default is 1/1.05 to 1.05.
    pub fn scale(mut self, scale: Span) -> Self {
        self.views.ranges.scale = scale;
        self
    }

    /// Sets the ranges of the shift to the right and down, as shares of the side. The default is ±0.05.
    pub fn translate(mut self, x: Span, y: Span) -> Self {
        self.views.ranges.shift = [x, y];
        self
    }

    /// Sets the probability of mirroring left to right. The default is 0.4.
    pub fn flip(mut self, probability: f64) -> Self {
        self.views.ranges.flip = probability;
        self
    }

    /// Sets the pixel limit, and what is done with EXIF orientation and transparency.
    pub fn decode_options(mut self, options: DecodeOptions) -> Self {
        self.views.decode = options;
        self
    }

    /// Takes the images in the folder's subfolders too.
    pub fn recursive(self) -> Self {
        Self { is_recursive: true, ..self }
    }

    /// Gives a stream that ends at once, and not an error, if the folder is missing or has no
    /// images. Its [`samples`](Batches::samples) are then 0.
    pub fn allow_empty(self) -> Self {
        Self { allows_empty: true, ..self }
    }

    /// Starts the generator without an async runtime.
    pub fn blocking(self) -> Result<Batches<Vec<Array<f32>>>> {
        runtime::block_on(self.into_future())
    }

    /// The debug mode: the same samples, one at a time, each decoded and drawn on the thread that
    /// polls, and only then. A breakpoint or a profile sees them there.
    pub fn inline(self) -> BoxStream<'static, Result<Vec<Array<f32>>>> {
        Box::pin(try_stream! {
            let mut files = self.files().await?.batch(1).threads(1).prefetch(1);
            while let Some(batch) = files.try_next().await? {
                let drawn = self.views.draw_alone(&batch[0]);
                yield drawn.map_err(|error| error.about(|| files.locate(batch.indices()[0])))?;
            }
        })
    }

    fn files(&self) -> impl Future<Output = Result<Dataset<Seeded>>> + use<> {
        let (checked, Self { pictures, seed, is_recursive, allows_empty, .. }) =
            (self.views.check(), self.clone());
        async move {
            checked?;
            let pictures = match pictures {
                Pictures::Dataset(pictures) => Ok(*pictures),
                Pictures::Folder(location) => {
                    let folder = ImageFolder::open(*location).unlabeled();
                    let folder = if is_recursive { folder } else { folder.shallow() };
                    folder.await.map(|files| files.converted(vec![], |file, _| Ok(file.image)))
                }
            };
            let endless = match pictures.and_then(|pictures| pictures.endless(seed)) {
                Err(error) if allows_empty && error.kind() == ErrorKind::NotFound => {
                    Dataset::from_fn(0, |_| Err(Error::config("there is no picture"))).epochs(0)
                }
                endless => endless?,
            };
            Ok(endless.par_map(|file, row| Ok(Seeded(file, row.rng().word()))))
        }
    }
}

impl IntoFuture for ImageGenerator {
    type Output = Result<Batches<Vec<Array<f32>>>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (files, (size, is_per_rank), views) = (self.files(), self.batch, self.views);
        let batched = move |files: Dataset<_>| {
            if is_per_rank { files.batch_per_rank(size) } else { files.batch(size) }
        };
        async move { Ok(batched(files.await?).collate(views)) }.boxed()
    }
}
