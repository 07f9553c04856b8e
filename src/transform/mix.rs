//! MixUp and CutMix.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Layout, Pixel};
use crate::parallel;
use crate::rng::SampleRng;
use crate::rng::ranges::happens;

/// Mixes each image of a batch with the one before it, and their labels likewise.
///
/// Given both MixUp and CutMix, each batch gets one of them. Images are mixed within a rank's slice.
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
    /// Makes the labels one-hot. Nothing is mixed until [`mixup`](Self::mixup) or
    /// [`cutmix`](Self::cutmix) is called.
    pub fn new(classes: usize) -> Self {
        Self { classes, mixup: None, cutmix: None, probability: 1.0 }
    }

    /// Turns on MixUp, which blends whole images with a weight drawn from Beta(`alpha`, `alpha`).
    pub fn mixup(self, alpha: f64) -> Self {
        Self { mixup: Some(alpha), ..self }
    }

    /// Turns on CutMix, which pastes a rectangle. Its fraction of the area is drawn from
    /// Beta(`alpha`, `alpha`), and it is then clipped to the image.
    pub fn cutmix(self, alpha: f64) -> Self {
        Self { cutmix: Some(alpha), ..self }
    }

    /// Sets the probability that a batch is mixed. The default is 1.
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
        self.apply_on(1, images, layout, labels, rng)
    }

    /// As `apply`, on up to `threads` workers.
    pub(crate) fn apply_on<P: Pixel>(
        &self,
        threads: usize,
        images: &mut Array<P>,
        layout: Layout,
        labels: &[i64],
        rng: &mut SampleRng,
    ) -> Result<Array<f32>> {
        let (rows, [height, width, values_per_pixel]) = match (images.shape(), layout) {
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

        let methods: Vec<_> = [(false, self.mixup), (true, self.cutmix)]
            .into_iter()
            .filter_map(|(is_cutmix, alpha)| Some((is_cutmix, alpha?)))
            .collect();
        let line_len = width * values_per_pixel;
        // The weight of each row's own image and label.
        let mut lambda = 1.0;
        if happens(self.probability, rng)? && !methods.is_empty() {
            let (is_cutmix, alpha) = methods[rng.index(methods.len())];
            lambda = rng.beta(alpha, alpha);
            if is_cutmix {
                let [ys, xs] = [height, width].map(|side| {
                    let (center, half) =
                        (rng.index(side), (0.5 * (1.0 - lambda).sqrt() * side as f64) as usize);
                    center.saturating_sub(half)..side.min(center + half)
                });
                lambda = 1.0 - (ys.len() * xs.len()) as f64 / (height * width) as f64;
                mix_with_previous_row(images, line_len, threads, |first_line, row, previous| {
                    for line in 0..row.len() / line_len {
                        if ys.contains(&((first_line + line) % height)) {
                            let start = (line * width + xs.start) * values_per_pixel;
                            let span = start..start + xs.len() * values_per_pixel;
                            row[span.clone()].copy_from_slice(&previous[span]);
                        }
                    }
                });
            } else {
                mix_with_previous_row(images, line_len, threads, |_, row, previous| {
                    P::blend(row, previous, lambda as f32)
                });
            }
        }
        let mut soft_labels = vec![0.0; rows * self.classes];
        for (row, soft_labels) in soft_labels.chunks_exact_mut(self.classes).enumerate() {
            soft_labels[labels[row] as usize] += lambda as f32;
            soft_labels[labels[(row + rows - 1) % rows] as usize] += (1.0 - lambda) as f32;
        }
        Array::from_vec(&[rows, self.classes], soft_labels)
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

/// Calls `mix` with some whole lines of each row, the same lines of the unmixed row before it, and the
/// number of the first of them. The first row gets the last.
fn mix_with_previous_row<P: Pixel>(
    images: &mut Array<P>,
    line_len: usize,
    threads: usize,
    mix: impl Fn(usize, &mut [P], &[P]) + Sync,
) {
    let row_len = images.row(0).len();
    let lines = (row_len / line_len).div_ceil(threads);
    // Each strip is the same lines of all rows, so it needs no other.
    let mut strips: Vec<_> = (0..row_len.div_ceil(lines * line_len)).map(|_| Vec::new()).collect();
    for row in images.as_mut_slice().chunks_exact_mut(row_len) {
        strips
            .iter_mut()
            .zip(row.chunks_mut(lines * line_len))
            .for_each(|(strip, part)| strip.push(part));
    }
    parallel::for_each(threads, strips.into_iter().enumerate(), |(number, mut strip)| {
        let last = strip[strip.len() - 1].to_vec();
        while let Some(part) = strip.pop() {
            mix(number * lines, part, strip.last().map_or(&last[..], |previous| previous));
        }
    });
}
