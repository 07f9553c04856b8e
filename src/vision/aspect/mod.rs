//! Batches of pictures that have about the same proportions.

mod queues;

use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::plan::{BatchSize, Cursor, ENDLESS, Epoch, Permutation, Private, Sampler, Step, Tail};
use crate::rng::Key;
use queues::{Queues, Resumable};
use std::sync::Arc;

/// A sampler that puts each picture in the bucket nearest to its own aspect ratio, and fills each
/// batch from one bucket, so that little is cropped away.
///
/// Each step carries its bucket's [`Resolution`], for
/// [`ImageBatch::sized_by_step`](crate::ImageBatch::sized_by_step). If the dataset is shuffled, so
/// are the buckets' pictures and the steps, and each bucket's tail is dropped; if not, tails are
/// padded. Under a block shuffle, or after `balanced`, `resize` or `mix`, the pictures are taken in
/// the dataset's order, and a bucket gives a batch whenever it is full. Epochs may then differ in
/// length by a few steps.
///
/// ```
/// use forebay::{AspectBuckets, Dataset, Resolution};
///
/// let pictures = [(480, 640), (640, 480), (375, 500), (900, 600)].map(|(h, w)| Resolution::new(h, w));
/// let buckets = [Resolution::new(192, 256), Resolution::new(256, 192)];
/// let batches = Dataset::from_fn(4, Ok).sample(AspectBuckets::new(buckets, pictures, 2)?);
/// let rows: Vec<_> = batches.blocking().flatten().map(|batch| batch.into_inner()).collect();
/// assert_eq!(rows, [[0, 2], [1, 3]]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AspectBuckets {
    buckets: Vec<(Resolution, Vec<u64>)>,
    /// The bucket of each picture.
    bucket_of: Arc<[u32]>,
    size: usize,
    is_per_rank: bool,
    hash: u64,
    queues: Resumable,
}

impl AspectBuckets {
    /// Batches of `size` rows over all ranks. `pictures` has each sample's size, by
    /// [identity](Epoch::identity): from its metadata, or from [`EncodedImage::size`](crate::EncodedImage::size).
    ///
    /// Fails if there is no bucket, or if a side or `size` is 0.
    pub fn new(
        buckets: impl IntoIterator<Item = Resolution>,
        pictures: impl IntoIterator<Item = Resolution>,
        size: usize,
    ) -> Result<Self> {
        let mut buckets: Vec<_> = buckets
            .into_iter()
            .map(|bucket| bucket.checked().map(|_| (bucket, vec![])))
            .collect::<Result<_>>()?;
        if buckets.is_empty() || size == 0 {
            return Err(Error::config(
                "aspect buckets need a bucket, and a batch size of at least 1",
            ));
        }
        let ratio = |shape: Resolution| shape.width as f64 / shape.height as f64;
        let mut hash = buckets
            .iter()
            .fold(Key::from_bits(0), |key, b| key.with(b.0.height as u64).with(b.0.width as u64));
        let mut bucket_of = Vec::new();
        for (picture, number) in pictures.into_iter().zip(0..) {
            if picture.height == 0 || picture.width == 0 {
                return Err(Error::config(format!("picture {number} has a side of 0")));
            }
            let gaps = buckets
                .iter()
                .map(|bucket| ratio(bucket.0) / ratio(picture))
                .map(|gap| gap.max(gap.recip()));
            let nearest =
                gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |found| found.0);
            buckets[nearest].1.push(number);
            bucket_of.push(nearest as u32);
            hash = hash.with(nearest as u64);
        }
        Ok(Self {
            buckets,
            bucket_of: bucket_of.into(),
            size,
            is_per_rank: false,
            hash: hash.bits(),
            queues: Resumable::default(),
        })
    }

    /// Gives **each rank** `size` rows. The batches then depend on the rank count, so a checkpoint
    /// is refused under another.
    #[must_use]
    pub fn per_rank(self) -> Self {
        Self { is_per_rank: true, ..self }
    }

    /// The rows of a step, over all ranks.
    fn rows(&self, epoch: &Epoch) -> Result<u64> {
        let (known, samples) = (self.bucket_of.len() as u64, epoch.identities()?);
        if known != samples {
            return Err(Error::config(format!(
                "the buckets have {known} pictures, but the dataset {samples}"
            )));
        }
        let size = if self.is_per_rank { BatchSize::PerRank } else { BatchSize::Global };
        size(self.size).rows(epoch, Tail::usual(epoch))
    }

    /// The steps that each bucket gives, if the order is drawn bucket by bucket.
    fn steps_of(&self, epoch: &Epoch) -> Result<impl Iterator<Item = u64> + Clone> {
        let (rows, drops_tail) = (self.rows(epoch)?, epoch.drops_tail());
        let known = self.buckets.iter().map(|bucket| bucket.1.len() as u64);
        let steps = known.map(move |len| if drops_tail { len / rows } else { len.div_ceil(rows) });
        match steps.clone().sum::<u64>() {
            0 => Err(no_batch(rows)),
            _ => Ok(steps),
        }
    }

    /// A step and its bucket, from an order that is drawn bucket by bucket.
    fn drawn(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<(Step, usize)>> {
        let order = |len, key| {
            let shuffled = epoch.is_shuffled().then(|| Permutation::new(len, epoch.key(key)));
            move |place| shuffled.as_ref().map_or(place, |order| order.get(place))
        };
        let (steps, rows) = (self.steps_of(epoch)?, self.rows(epoch)?);
        let Some(total) = Some(steps.clone().sum()).filter(|&total| cursor.epoch_step() < total)
        else {
            return Ok(None);
        };
        let (mut step, mut bucket) = (order(total, 0)(cursor.epoch_step()), 0);
        for count in steps {
            let Some(later) = step.checked_sub(count) else { break };
            (step, bucket) = (later, bucket + 1);
        }
        let members = &self.buckets[bucket].1;
        let places = step * rows..((step + 1) * rows).min(members.len() as u64);
        let order = order(members.len() as u64, bucket as u64 + 1);
        Ok(Some((Step::of(places.map(|place| members[order(place) as usize]).collect()), bucket)))
    }

    fn new_queues(&self, epoch: &Epoch) -> Result<Queues> {
        Ok(Queues::new(epoch, self.bucket_of.clone(), self.buckets.len(), self.rows(epoch)?))
    }
}

fn no_batch(rows: u64) -> Error {
    Error::config(format!("no bucket has the {rows} pictures of a batch"))
}

/// Whether the pictures must be taken in the epoch's own order.
fn follows_order(epoch: &Epoch) -> bool {
    !epoch.is_legacy() && (epoch.is_in_lanes() || !epoch.is_in_place())
}

impl Sampler for AspectBuckets {
    // Stored checkpoints hold these texts.
    fn settings(&self) -> String {
        let whose = if self.is_per_rank { " per rank" } else { "" };
        format!("aspect buckets {:016x}, batch size {}{whose}", self.hash, self.size)
    }

    fn revision(&self, epoch: &Epoch, _: Private) -> Option<String> {
        let order = follows_order(epoch).then(|| "buckets filled in order".to_owned());
        let ranks = self.is_per_rank.then(|| format!("{} ranks", epoch.world()));
        order.into_iter().chain(ranks).reduce(|order, ranks| format!("{order} for {ranks}"))
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let rows = self.rows(epoch)?;
        let found = match follows_order(epoch) {
            true => self.queues.step(self.new_queues(epoch)?, cursor.epoch_step()),
            false => self.drawn(epoch, cursor)?,
        };
        let Some((step, bucket)) = found else {
            return if cursor.epoch_step() == 0 { Err(no_batch(rows)) } else { Ok(None) };
        };
        let (lacking, bucket_of) = (rows - step.real_rows(), self.bucket_of.clone());
        let step = step.with_params(self.buckets[bucket].0);
        let step = step.fitting(move |identity| bucket_of[identity as usize] as usize == bucket);
        Ok(Some(if epoch.drops_tail() { step } else { step.padded(lacking) }))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        let steps = match follows_order(epoch) {
            true if epoch.samples() == ENDLESS => u64::MAX,
            true => self.new_queues(epoch)?.count() as u64,
            false => self.steps_of(epoch)?.sum(),
        };
        Ok(steps.saturating_sub(cursor.epoch_step()))
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        if follows_order(first) {
            return Ok(None);
        }
        let steps = self.steps(first, Cursor::default())?;
        Ok(Some(Cursor::new(step / steps, step % steps, step % steps * self.rows(first)?)))
    }
}
