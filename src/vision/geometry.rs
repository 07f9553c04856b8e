//! Each row's crop, flip and original size, beside the images.

use super::image_batch::ImageBatch;
use super::recipe::Framing;
use super::views::{Canvas, ImageSample, ViewBatch};
use crate::array::{Array, Element};
use crate::collate::Collate;
use crate::error::Result;
use crate::image::{Pixel, Placement};
use crate::row::{Row, Rows};

/// Which part of its picture each of `B` images shows: arrays on the host, tensors after
/// `prefetch_to`. It does not cover what an [`ImageBatch::transform`] does afterwards.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Geometry<I = Array<i64>, F = Array<f32>> {
    /// `[B, 2]`: the upright picture's height and width.
    pub original_sizes: I,
    /// `[B, 4]`: the crop's top, left, height and width, in the picture's own pixels and before any flip.
    pub crops: F,
    /// `[B, 2]`: the image's top and left, had the whole picture been resized and flipped as it is. These
    /// are SDXL's crop coordinates.
    pub offsets: I,
    /// `[B]`: 1 if the image is mirrored, and otherwise 0.
    pub flips: I,
}

/// The collator that [`ImageBatch::with_geometry`] and [`ViewBatch::with_geometry`] make.
#[derive(Clone, Debug)]
#[must_use]
pub struct WithGeometry<C = ImageBatch>(C);

impl<P: Pixel> ImageBatch<P> {
    /// Gives each batch as a pair with its [`Geometry`]. The images are the same. Call it after the
    /// other settings.
    pub fn with_geometry(self) -> WithGeometry<Self> {
        WithGeometry(self)
    }
}

impl<P: Pixel> ViewBatch<P> {
    /// Gives each view as a pair with its [`Geometry`].
    pub fn with_geometry(self) -> WithGeometry<Self> {
        WithGeometry(self)
    }
}

impl Framing {
    /// The top, left, height and width of what is shown, and the scale of each axis.
    fn shown(&self) -> ([f64; 4], [f64; 2]) {
        let Placement { source, resized, crop, .. } = self.placement;
        let (y, x) = (
            source.height as f64 / resized.height as f64,
            source.width as f64 / resized.width as f64,
        );
        let (top, left) =
            (source.top as f64 + crop.top as f64 * y, source.left as f64 + crop.left as f64 * x);
        ([top, left, crop.height as f64 * y, crop.width as f64 * x], [y, x])
    }

    fn offset(&self) -> [i64; 2] {
        let ([top, left, _, width], [y, x]) = self.shown();
        let left = if self.flip { self.picture.width as f64 - left - width } else { left };
        [top / y, left / x].map(|offset| offset.round() as i64)
    }
}

fn table<E: Element, const N: usize>(
    rows: &Rows,
    framings: &[Framing],
    values: impl Fn(&Framing) -> [E; N],
) -> Result<Array<E>> {
    let mut table = rows.unwritten(if N == 1 { &[] } else { &[N] })?;
    table
        .as_mut_slice()
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(framings)
        .for_each(|(out, own)| *out = values(own));
    Ok(table)
}

impl Geometry {
    fn of(framings: &[Framing], rows: &Rows) -> Result<Self> {
        Ok(Self {
            original_sizes: table(rows, framings, |own| {
                [own.picture.height as i64, own.picture.width as i64]
            })?,
            crops: table(rows, framings, |own| own.shown().0.map(|length| length as f32))?,
            offsets: table(rows, framings, Framing::offset)?,
            flips: table(rows, framings, |own| [own.flip.into()])?,
        })
    }
}

impl<P: Pixel, T: ImageSample> Collate<T> for WithGeometry<ImageBatch<P>> {
    type Buffer = Canvas<P>;
    type Part = (i64, Framing);
    type Output = (T::Batch<P>, Geometry);

    fn start(&self, rows: &Rows) -> Result<Canvas<P>> {
        Canvas::new::<T>(&self.0.recipe, rows)
    }

    fn write(&self, canvas: &Canvas<P>, sample: T, row: &mut Row) -> Result<Self::Part> {
        canvas.write(&self.0.recipe, &sample, row)
    }

    fn finish(
        &self,
        canvas: Canvas<P>,
        parts: Vec<Self::Part>,
        rows: &Rows,
    ) -> Result<Self::Output> {
        let (labels, framings): (_, Vec<_>) = parts.into_iter().unzip();
        Ok((T::batch(canvas, labels, rows)?, Geometry::of(&framings, rows)?))
    }
}

impl<P: Pixel, T: ImageSample> Collate<T> for WithGeometry<ViewBatch<P>> {
    type Buffer = Vec<Canvas<P>>;
    type Part = (i64, Vec<Framing>);
    type Output = Vec<(T::Batch<P>, Geometry)>;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        Collate::<T>::start(&self.0, rows)
    }

    fn write(&self, canvases: &Self::Buffer, sample: T, row: &mut Row) -> Result<Self::Part> {
        self.0.write(canvases, sample, row)
    }

    fn finish(
        &self,
        canvases: Self::Buffer,
        parts: Vec<Self::Part>,
        rows: &Rows,
    ) -> Result<Self::Output> {
        let geometry = |view: usize| {
            Geometry::of(&Vec::from_iter(parts.iter().map(|part| part.1[view])), rows)
        };
        let geometries = (0..canvases.len()).map(geometry).collect::<Result<Vec<_>>>()?;
        Ok(Collate::<T>::finish(&self.0, canvases, parts, rows)?
            .into_iter()
            .zip(geometries)
            .collect())
    }
}
