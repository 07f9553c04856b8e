//! The fused collator, with MixUp or CutMix.

use super::image_batch::{ImageBatch, LabeledImages};
use crate::array::{Array, Slots};
use crate::collate::Collate;
use crate::error::Result;
use crate::image::{LabeledImage, Pixel};
use crate::parallel;
use crate::row::{Row, Rows};
use crate::transform::BatchMix;

/// The collator that [`ImageBatch::mix`] makes.
#[derive(Clone, Debug)]
#[must_use]
pub struct MixedBatch<P = f32> {
    pub(crate) images: ImageBatch<P>,
    pub(crate) mix: BatchMix,
}

impl<P: Pixel> ImageBatch<P> {
    /// Mixes each finished batch, whose labels become shares of shape `[batch, classes]`. Call it
    /// after the other settings.
    pub fn mix(self, mix: BatchMix) -> MixedBatch<P> {
        MixedBatch { images: self, mix }
    }
}

impl<P: Pixel> Collate<LabeledImage> for MixedBatch<P> {
    type Buffer = Slots<P>;
    type Part = i64;
    type Output = LabeledImages<Array<P>, Array<f32>>;

    fn start(&self, rows: &Rows) -> Result<Slots<P>> {
        self.mix.check()?;
        Collate::<LabeledImage>::start(&self.images, rows)
    }

    fn write(&self, buffer: &Slots<P>, sample: LabeledImage, row: &mut Row) -> Result<i64> {
        self.mix.check_label(sample.label)?;
        self.images.write(buffer, sample, row)
    }

    fn finish(&self, buffer: Slots<P>, labels: Vec<i64>, rows: &Rows) -> Result<Self::Output> {
        let mut images = buffer.finish();
        let threads = parallel::threads_for(size_of_val(images.as_slice()));
        let labels = self.mix.apply_on(
            threads,
            &mut images,
            self.images.recipe.layout,
            &labels,
            &mut rows.rng(),
        )?;
        Ok(LabeledImages { images, labels })
    }
}
