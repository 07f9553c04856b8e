//! forebay keeps GPUs fed.
//!
//! A [`Dataset`] is an async stream of samples from memory, a disk or a bucket. Its combinators
//! shuffle it, slice it among ranks and turn it into [`Batches`] on all cores. **What step `k`
//! holds depends only on the data, the seed and `k`**: not on threads, ranks, storage or restarts.
//!
//! ```no_run
//! use forebay::{Checkpoint, IMAGENET, ImageBatch, ImageFolder, Rank};
//! use forebay::futures::TryStreamExt;
//!
//! # async fn train() -> forebay::Result<()> {
//! let mut batches = ImageFolder::open("s3://my-bucket/train")
//!     .await?
//!     .shuffle(42)
//!     .epochs(90)
//!     .rank(Rank::from_env()?)
//!     .batch(1024) // over all ranks
//!     .collate(ImageBatch::train(224).normalize(IMAGENET))
//!     .resume(Checkpoint::load_if_exists("data.ckpt")?);
//!
//! while let Some(batch) = batches.try_next().await? {
//!     println!("{:?} {:?}", batch.images.shape(), batch.labels);
//!     batch.checkpoint().save("data.ckpt")?;
//! }
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | read images from a folder or a bucket | [`ImageFolder`], [`Location`] |
//! | read shards, tables, manifests, arrays, archives or groups of files | [`Records`], [`Record`], [`BlockShuffle`] |
//! | read anything else | [`Dataset::from_vec`], [`Dataset::from_async_fn`], [`Source`], [`Files`] |
//! | transform samples | [`Dataset::par_map`], [`Dataset::par_map_async`] |
//! | move images with their boxes, masks and keypoints | [`transform`] |
//! | train detectors | [`detection`], [`Ragged`] |
//! | train image-to-image models | [`generator`] |
//! | train language models on raw text, token files or chats | [`tokens::Corpus`], [`tokens::TokenFiles`], [`Schedule`] |
//! | pad, group or pack token sequences | [`tokens`] |
//! | generate datasets for prior-fitted networks | the module `prior`, with that feature |
//! | make batches | [`Dataset::batch`], [`ImageBatch`], [`Stack`], [`PadBatch`], [`Collate`], [`Sampler`] |
//! | give batches named fields | [`NamedBatch`], [`struct_batch!`] |
//! | get masks, several views or the crops with the images | [`MaskedImage`], [`ViewBatch`], [`Geometry`] |
//! | join, mix and weight datasets | [`Dataset::append`], [`Dataset::mix`], [`Dataset::weighted`] |
//! | vary the shape from step to step | [`DynamicBatches`], [`AspectBuckets`] |
//! | load multi-view scenes | [`scenes`] |
//! | put them on a GPU | [`Batches::prefetch_to`], with the feature `tch` or the crate `forebay-candle` or `forebay-burn` |
//! | loop over epochs, and validate after each | [`Batches::each_epoch`] |
//! | train on many GPUs, and resume | [`Rank`], [`Checkpoint`] |
//! | evaluate each sample once | [`Tail`], [`Batch::padding`] |
//! | train on despite bad files | [`OnCorrupt`] |
//! | load from a stream of your own | [`PipelineExt`] |
//! | work without an async runtime | [`Batches::blocking`] |
//! | learn why the GPU waits | [`Stats`] |
//!
//! Any executor can poll the streams, because the work runs on forebay's own threads.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `s3` (default) | `s3://` URLs |
//! | `compression` (default) | zstd, xz and bzip2; gzip is always read |
//! | `gcs`, `azure`, `http` | the URLs of those stores; `http` adds `hf://` too |
//! | `arrow`, `parquet` | those formats |
//! | `tokenizer` | Hugging Face's `tokenizer.json`, and chat templates |
//! | `prior` | synthetic priors |
//! | `tch` | zero-copy tensors, and `prefetch_to` a device of libtorch, which it needs |
//! | `ndarray` | zero-copy `ndarray` views |
//! | `cli` | the `forebay` command |

#![cfg_attr(docsrs, feature(doc_cfg))]

// Each group imports only from the groups above it.
mod error;
mod macros;
mod simd;
mod sync;
mod warning;

mod parallel;

mod rng;

mod array;
mod stats;

mod image;

mod plan;

mod exec;

mod store;

mod row;

mod collate;

mod dataset;

mod record;

mod format;

mod source;
pub mod transform;

#[cfg(feature = "prior")]
pub mod prior;
pub mod tokens;
mod vision;

mod named;

mod device;

#[cfg(fuzzing)]
pub use crate::image::fuzzing;
pub use crate::image::{
    DecodeOptions, EncodedImage, IMAGENET, LabeledImage, Layout, Normalize, Pixel, PixelCache,
    Rect, Resolution, SeekIndex,
};
pub use array::{Array, Element, ElementType, Slots};
pub use collate::{Collate, IntoRows, PadBatch, Padded, Ragged, RaggedRows, Stack};
pub use dataset::{
    Batch, Batches, Blocking, Dataset, OnCorrupt, Pipeline, PipelineExt, Replacement, Source,
};
pub use device::{
    Backend, HandOver, IntoBackend, NormalizeOnDevice, ToDevice, Torch, Unnormalized, Upload,
};
pub use error::{Error, ErrorKind, Result};
pub use named::{AnyArray, IntoNamed, NamedArrays, NamedBatch};
pub use plan::{
    Block, BlockShuffle, Checkpoint, Cursor, DynamicBatches, Epoch, Pool, Rank,
    RepeatedAugmentation, Sampler, Schedule, Step, Tail,
};
pub use record::{Field, Record, Serde};
pub use rng::SampleRng;
pub use row::{Row, Rows};
pub use source::{
    ClassCount, Description, FieldType, FileGroup, ImageFolder, ImageRecords, Records, SavedIndex,
};
pub use stats::{Bottleneck, StageTimes, Stats, Summary};
pub use store::{Files, Location, SavedListing};
pub use vision::{
    AspectBuckets, Cropping, Geometry, ImageBatch, ImageSample, LabeledImages, MaskedImage,
    MaskedImages, MixedBatch, ViewBatch, WithGeometry, detection, generator, scenes,
};
pub use warning::silence_warnings;

/// What forebay's macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use crate::collate::{FieldOf, by_fields};
}

// The crates whose types appear in this one's signatures.
#[doc(no_inline)]
pub use half::{bf16, f16};
#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "tch")]
pub use tch;
pub use {bytes, futures, object_store, rand};

/// Compiles and runs the manual's examples.
#[cfg(all(
    doctest,
    feature = "parquet",
    feature = "prior",
    feature = "tch",
    feature = "tokenizer"
))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/concepts.md")]
#[doc = include_str!("../docs/datasets.md")]
#[doc = include_str!("../docs/detection.md")]
#[doc = include_str!("../docs/devices.md")]
#[doc = include_str!("../docs/distributed.md")]
#[doc = include_str!("../docs/generator.md")]
#[doc = include_str!("../docs/images.md")]
#[doc = include_str!("../docs/priors.md")]
#[doc = include_str!("../docs/pytorch.md")]
#[doc = include_str!("../docs/recipes.md")]
#[doc = include_str!("../docs/records.md")]
#[doc = include_str!("../docs/sampling.md")]
#[doc = include_str!("../docs/scenes.md")]
#[doc = include_str!("../docs/storage.md")]
#[doc = include_str!("../docs/text.md")]
#[doc = include_str!("../docs/tokens.md")]
#[doc = include_str!("../docs/transforms.md")]
#[doc = include_str!("../docs/tuning.md")]
#[doc = include_str!("../docs/tutorial.md")]
struct Manual;
