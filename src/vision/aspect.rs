//! Batches of pictures that have about the same proportions.

use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::plan::{BatchSize, Cursor, Epoch, Permutation, Sampler, Step, Tail};
use crate::rng::Key;

/// A sampler that puts each picture in the bucket nearest to its own aspect ratio, and fills each
/// batch from one bucket, so that little is cropped away.
///
/// Each step carries its bucket's [`Resolution`], for
/// [`ImageBatch::sized_by_step`](crate::ImageBatch::sized_by_step). If the dataset is shuffled, so
/// are the buckets' pictures and the steps, and each bucket's tail is dropped; if not, tails are
/// padded.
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
    size: usize,
    hash: u64,
}

impl AspectBuckets {
    /// Batches of `size` rows over all ranks. `pictures` has each sample's size, in the dataset's
    /// order: from its metadata, or from [`EncodedImage::size`](crate::EncodedImage::size).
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
            hash = hash.with(nearest as u64);
        }
        Ok(Self { buckets, size, hash: hash.bits() })
    }

    /// The steps that each bucket gives.
    fn steps_of(&self, epoch: &Epoch) -> Result<impl Iterator<Item = u64> + Clone> {
        let (known, tail) =
            (self.buckets.iter().map(|bucket| bucket.1.len() as u64), Tail::usual(epoch));
        let (rows, total) =
            (BatchSize::Global(self.size).rows(epoch, tail)?, known.clone().sum::<u64>());
        if total != epoch.samples() {
            return Err(Error::config(format!(
                "the buckets have {total} pictures, but the dataset {}",
                epoch.samples()
            )));
        }
        let steps =
            known.map(move |len| if tail == Tail::Drop { len / rows } else { len.div_ceil(rows) });
        match steps.clone().sum::<u64>() {
            0 => Err(Error::config(format!("no bucket has the {rows} pictures of a batch"))),
            _ => Ok(steps),
        }
    }
}

impl Sampler for AspectBuckets {
    // Stored checkpoints hold this text.
    fn settings(&self) -> String {
        format!("aspect buckets {:016x}, batch size {}", self.hash, self.size)
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let order = |len, key| {
            let shuffled = epoch.is_shuffled().then(|| Permutation::new(len, epoch.key(key)));
            move |place| shuffled.as_ref().map_or(place, |order| order.get(place))
        };
        let (steps, rows) = (self.steps_of(epoch)?, self.size as u64);
        let Some(total) = Some(steps.clone().sum()).filter(|&total| cursor.epoch_step() < total)
        else {
            return Ok(None);
        };
        let (mut step, mut bucket) = (order(total, 0)(cursor.epoch_step()), 0);
        for count in steps {
            let Some(later) = step.checked_sub(count) else { break };
            (step, bucket) = (later, bucket + 1);
        }
        let (resolution, members) = &self.buckets[bucket];
        let places = step * rows..((step + 1) * rows).min(members.len() as u64);
        let (real, order) =
            (places.end - places.start, order(members.len() as u64, bucket as u64 + 1));
        let step = Step::of(places.map(|place| members[order(place) as usize]).collect())
            .with_params(*resolution);
        Ok(Some(if epoch.is_shuffled() { step } else { step.padded(rows - real) }))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        Ok(self.steps_of(epoch)?.sum::<u64>().saturating_sub(cursor.epoch_step()))
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        let steps = self.steps(first, Cursor::default())?;
        Ok(Some(Cursor::new(step / steps, step % steps, step % steps * self.size as u64)))
    }
}
