//! MixUp and CutMix.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Layout, Pixel};
use crate::rng::SampleRng;
use crate::rng::ranges::happens;

/// Mixes each image of a batch with the one before it, and their labels likewise.
///
/// Given both MixUp and CutMix, each batch gets one of them. Partners are rows of one rank.
/// [`ImageBatch::mix`](crate::ImageBatch::mix) applies it as the batch is made.
///
/// ```
/// use forebay::transform::BatchMix;
/// use forebay::{Dataset, EncodedImage, ImageBatch, LabeledImage};
///
/// let image = EncodedImage::new(&b"P5 2 2 255 abcd"[..]);
/// let samples = Dataset::from_fn(8, move |n| Ok(LabeledImage { image: image.clone(), label: n as i64 }));
/// let collator = ImageBatch::train(32).mix(BatchMix::new(10).mixup(0.2).cutmix(1.0));
/// let batch = samples.batch(8).collate(collator).blocking().next().unwrap()?;
/// assert_eq!(batch.labels.shape(), [8, 10]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct BatchMix {
    classes: usize,
    mixup: Option<f64>,
    cutmix: Option<f64>,
    probability: f64,
}

impl BatchMix {
    /// Only makes the labels one-hot, until it is given a kind of mixing.
    pub fn new(classes: usize) -> Self {
        Self { classes, mixup: None, cutmix: None, probability: 1.0 }
    }

    /// Blends whole images, by a share from the distribution Beta(`alpha`, `alpha`).
    pub fn mixup(self, alpha: f64) -> Self {
        Self { mixup: Some(alpha), ..self }
    }

    /// Pastes a rectangle, whose share of the area is from Beta(`alpha`, `alpha`) before it is cut
    /// to the picture.
    pub fn cutmix(self, alpha: f64) -> Self {
        Self { cutmix: Some(alpha), ..self }
    }

    /// Sets the share of batches that are mixed. The default is all.
    pub fn probability(self, probability: f64) -> Self {
        Self { probability, ..self }
    }

    /// Mixes a batch of images or videos in place, and gives its labels as `[batch, classes]`.
    /// Fails if a label is not one of the classes, or there is not one for each row.
    pub fn apply<P: Pixel>(
        &self,
        images: &mut Array<P>,
        layout: Layout,
        labels: &[i64],
        rng: &mut SampleRng,
    ) -> Result<Array<f32>> {
        let (rows, [height, width, unit]) = match (images.shape(), layout) {
            (&[rows, _, .., height, width], Layout::Nchw) => (rows, [height, width, 1]),
            (&[rows, .., height, width, channels], Layout::Nhwc) => {
                (rows, [height, width, channels])
            }
            _ => (0, [0; 3]),
        };
        if rows != labels.len() || images.as_slice().is_empty() || rows == 0 {
            return Err(Error::config(format!(
                "images of shape {:?} do not suit {} labels",
                images.shape(),
                labels.len()
            )));
        }
        self.check()?;
        labels.iter().try_for_each(|&label| self.check_label(label))?;

        let kinds: Vec<_> = [(false, self.mixup), (true, self.cutmix)]
            .into_iter()
            .filter_map(|(cuts, alpha)| Some((cuts, alpha?)))
            .collect();
        let mut own = 1.0;
        if happens(self.probability, rng)? && !kinds.is_empty() {
            let (cuts, alpha) = kinds[rng.index(kinds.len())];
            own = rng.beta(alpha, alpha);
            if cuts {
                let [down, across] = [height, width].map(|side| {
                    let (middle, half) =
                        (rng.index(side), (0.5 * (1.0 - own).sqrt() * side as f64) as usize);
                    middle.saturating_sub(half)..side.min(middle + half)
                });
                own = 1.0 - (down.len() * across.len()) as f64 / (height * width) as f64;
                with_row_before(images, |row, before| {
                    let lines = (0..row.len() / (width * unit))
                        .filter(|line| down.contains(&(line % height)));
                    for part in lines.map(|line| {
                        (line * width + across.start) * unit..(line * width + across.end) * unit
                    }) {
                        row[part.clone()].copy_from_slice(&before[part]);
                    }
                });
            } else {
                with_row_before(images, |row, before| P::blend(row, before, own as f32));
            }
        }
        let mut shares = vec![0.0; rows * self.classes];
        for (row, shares) in shares.chunks_exact_mut(self.classes).enumerate() {
            shares[labels[row] as usize] += own as f32;
            shares[labels[(row + rows - 1) % rows] as usize] += (1.0 - own) as f32;
        }
        Array::from_vec(&[rows, self.classes], shares)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_usable = |alpha: &f64| *alpha > 0.0 && alpha.is_normal();
        match self.mixup.iter().chain(&self.cutmix).all(is_usable)
            && (1..=1 << 24).contains(&self.classes)
        {
            true => Ok(()),
            false => {
                Err(Error::config(format!("{self:?} needs alphas above 0, and 1 to 2^24 classes")))
            }
        }
    }

    pub(crate) fn check_label(&self, label: i64) -> Result<()> {
        match (0..self.classes as i64).contains(&label) {
            true => Ok(()),
            false => Err(Error::config(format!(
                "the label {label} is not one of the mix's {} classes",
                self.classes
            ))),
        }
    }
}

/// Gives `mix` each row, and the one before it as it was. The last comes before the first.
fn with_row_before<P: Pixel>(images: &mut Array<P>, mix: impl Fn(&mut [P], &[P])) {
    let last = images.row(images.shape()[0] - 1).to_vec();
    let mut rows = images.as_mut_slice().chunks_exact_mut(last.len()).rev().peekable();
    while let Some(row) = rows.next() {
        mix(row, rows.peek().map_or(&last[..], |before| before));
    }
}
