//! Batches of pictures that differ in size.

use super::sample::Detection;
use crate::array::{Array, Element};
use crate::collate::{Collate, IntoRows, RaggedRows, Stack, join_rows};
use crate::error::{Error, Result};
use crate::image::{Conversion, Layout, Normalize, Pixel, Plane, Resolution, Size};
use crate::parallel;
use crate::row::{Row, Rows};
use crate::transform::{Image, Labels, Mask};
use std::marker::PhantomData;

/// Sets RGB [`Image`]s in the top left corner of one array, which is as large as the largest, and
/// 0 elsewhere. They give [`PaddedImages`], and [`Detection`]s give [`Detections`].
///
/// For a sample of your own, put it in a tuple with [`Ragged`](crate::Ragged).
///
/// ```
/// use forebay::transform::Image;
/// use forebay::detection::PadImages;
/// use forebay::{Array, Dataset};
///
/// let images = Dataset::from_fn(2, |n| Image::new(Array::from_vec(&[3, 5, 1 + n as usize], vec![9u8; 15 << n])?));
/// let batch = images.batch(2).collate(PadImages::new().multiple_of(4)).blocking().next().unwrap()?;
/// assert_eq!((batch.images.shape(), batch.sizes.as_slice()), (&[2, 3, 8, 4][..], &[5, 1, 5, 2][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PadImages<P = f32> {
    multiple: usize,
    least: Resolution,
    normalize: Option<Normalize>,
    layout: Layout,
    pixel: PhantomData<P>,
}

/// A batch of padded images: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PaddedImages<P = Array<f32>, I = Array<i64>> {
    /// One image a row.
    pub images: P,
    /// `[B, 2]`: each one's own height and width.
    pub sizes: I,
}

/// A batch of padded images and all their `N` objects: arrays on the host, tensors after
/// `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detections<P = Array<f32>, F = Array<f32>, I = Array<i64>, U = Array<u8>> {
    /// One image a row.
    pub images: P,
    /// `[B, 2]`: each one's own height and width.
    pub sizes: I,
    /// Each one's id. It stays on the host, as the next two do.
    pub ids: Vec<i64>,
    /// Each one's size before any transform.
    pub original_sizes: Vec<Resolution>,
    /// Image `i` has the objects from `offsets[i]` up to `offsets[i + 1]`.
    pub offsets: Vec<i64>,
    /// `[N, 4]`, in the samples' format.
    pub boxes: F,
    /// `[N]`
    pub labels: I,
    /// `[N]`
    pub crowd: U,
    /// `[N, H, W]`, padded as the images are.
    pub masks: Option<U>,
    /// `[N, K, 2]`
    pub keypoints: Option<F>,
    /// `[N, K]`
    pub visibility: Option<U>,
}

impl Default for PadImages {
    fn default() -> Self {
        Self {
            multiple: 1,
            least: Resolution::new(1, 1),
            normalize: None,
            layout: Layout::Nchw,
            pixel: PhantomData,
        }
    }
}

impl PadImages {
    /// Gives `f32` from 0 to 1, in NCHW order.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<P: Pixel> PadImages<P> {
    /// Rounds the height and the width up to a multiple of this, such as a network's stride.
    pub fn multiple_of(self, multiple: usize) -> Self {
        Self { multiple, ..self }
    }

    /// Pads to at least this size, so that all batches have one shape if no image is larger.
    pub fn at_least(self, least: Resolution) -> Self {
        Self { least, ..self }
    }

    /// Subtracts each channel's mean and divides by its deviation. The padding stays 0.
    pub fn normalize(self, normalize: Normalize) -> Self {
        Self { normalize: Some(normalize), ..self }
    }

    /// Sets the order of the axes.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Sets the output type. `u8` holds levels from 0 to 255.
    pub fn dtype<Q: Pixel>(self) -> PadImages<Q> {
        let Self { multiple, least, normalize, layout, .. } = self;
        PadImages { multiple, least, normalize, layout, pixel: PhantomData }
    }

    /// With the size that they were padded to.
    fn pad(&self, images: &[&Image], rows: &Rows) -> Result<(PaddedImages<Array<P>>, Size)> {
        let side = |side: fn(Resolution) -> usize| {
            let largest =
                images.iter().map(|image| side(image.size())).fold(side(self.least), usize::max);
            largest.checked_next_multiple_of(self.multiple).ok_or_else(|| {
                Error::config(format!("there is no padding to a multiple of {}", self.multiple))
            })
        };
        let size =
            Resolution::new(side(|size| size.height)?, side(|size| size.width)?).checked()?;
        let (scale, bias) = Normalize::for_type::<P>(self.normalize.as_ref())?;
        let mut padded = rows.unwritten(&self.layout.shape(3, size))?;
        let threads = parallel::threads_for(size_of_val(padded.as_slice()));
        let outs = padded.as_mut_slice().chunks_exact_mut(3 * size.pixels());
        parallel::for_each(threads, images.iter().zip(outs), |(image, out)| {
            let (own, unit) =
                (image.size().size(), if self.layout == Layout::Nchw { 1 } else { 3 });
            for plane in out.chunks_exact_mut(unit * size.pixels()) {
                clear_margins(plane, unit * size.width, Size { width: unit * own.width, ..own });
            }
            let planes = Plane::three(image.values().as_slice(), own);
            Conversion { scale, bias, layout: self.layout, flip: false }
                .write_within(&planes, size.width, out);
        });
        let sizes =
            images.iter().map(|image| vec![image.size().height as i64, image.size().width as i64]);
        let sizes = Collate::<Vec<i64>>::finish(&Stack, (), sizes.collect(), rows)?;
        Ok((PaddedImages { images: padded, sizes }, size))
    }
}

/// Zeroes all but the top left `own` of a plane.
fn clear_margins<E: Element>(plane: &mut [E], stride: usize, own: Size) {
    let (rows, below) = plane.split_at_mut(own.height * stride);
    rows.chunks_exact_mut(stride).for_each(|row| row[own.width..].fill(E::default()));
    below.fill(E::default());
}

fn pad_masks(masks: &[Mask], size: Size, rows: &Rows) -> Result<Array<u8>> {
    let planes = masks.iter().flat_map(|mask| {
        let own = mask.size().size();
        mask.values()
            .as_slice()
            .chunks_exact(own.pixels())
            .map(move |levels| Plane::whole(levels, own))
    });
    let mut padded = rows.array(&[planes.clone().count(), size.height, size.width])?;
    let threads = parallel::threads_for(padded.as_slice().len());
    let outs = padded.as_mut_slice().chunks_exact_mut(size.pixels());
    parallel::for_each(threads, planes.zip(outs), |(plane, out)| {
        clear_margins(out, size.width, plane.size);
        plane
            .rows()
            .zip(out.chunks_exact_mut(size.width))
            .for_each(|(row, out)| out[..row.len()].copy_from_slice(row));
    });
    Ok(padded)
}

fn check(image: &Image) -> Result<()> {
    match image.values().shape() {
        [3, _, _] => Ok(()),
        shape => Err(Error::config(format!("its image has the shape {shape:?}, not [3, H, W]"))),
    }
}

impl<P: Pixel> Collate<Image> for PadImages<P> {
    type Buffer = ();
    type Part = Image;
    type Output = PaddedImages<Array<P>>;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), image: Image, _: &mut Row) -> Result<Image> {
        check(&image).map(|()| image)
    }

    fn finish(&self, _: (), images: Vec<Image>, rows: &Rows) -> Result<Self::Output> {
        Ok(self.pad(&images.iter().collect::<Vec<_>>(), rows)?.0)
    }
}

/// The parts, if every sample has one.
fn all_or_none<T>(what: &str, parts: Vec<Option<T>>) -> Result<Option<Vec<T>>> {
    match parts.iter().any(Option::is_some) && parts.iter().any(Option::is_none) {
        true => Err(Error::config(format!("only some of its samples have {what}"))),
        false => Ok(parts.into_iter().collect()),
    }
}

fn joined<T: IntoRows>(parts: Vec<T>, rows: &Rows) -> Result<RaggedRows<Array<T::Element>>> {
    join_rows(rows, &parts.into_iter().map(T::into_rows).collect::<Vec<_>>())
}

impl<P: Pixel> Collate<Detection> for PadImages<P> {
    type Buffer = ();
    type Part = Detection;
    type Output = Detections<Array<P>>;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), sample: Detection, _: &mut Row) -> Result<Detection> {
        let (objects, Resolution { height, width }) =
            (sample.boxes.boxes().len(), sample.image.size());
        let counts = |labels: &Labels<u8>| labels.values().shape()[0] == objects;
        let agrees = sample.labels.values().shape()[0] == objects
            && sample.visibility.iter().chain([&sample.crowd]).all(counts)
            && sample.masks.iter().all(|masks| masks.values().shape() == [objects, height, width])
            && sample.keypoints.iter().all(|points| points.objects() == objects);
        match agrees {
            true => check(&sample.image).map(|()| sample),
            false => Err(Error::corrupt(format!(
                "its labels, masks or keypoints do not match its {objects} boxes on {width}×{height}"
            ))),
        }
    }

    fn finish(&self, _: (), samples: Vec<Detection>, rows: &Rows) -> Result<Self::Output> {
        let (PaddedImages { images, sizes }, size) =
            self.pad(&samples.iter().map(|sample| &sample.image).collect::<Vec<_>>(), rows)?;
        let (ids, original_sizes, boxes, labels, crowd, masks, keypoints, visibility) = (samples
            .into_iter())
        .map(|s| {
            (s.id, s.original_size, s.boxes, s.labels, s.crowd, s.masks, s.keypoints, s.visibility)
        })
        .collect();
        let RaggedRows { values: boxes, offsets } = joined(boxes, rows)?;
        Ok(Detections {
            images,
            sizes,
            ids,
            original_sizes,
            offsets: offsets.into_vec(),
            boxes,
            labels: joined(labels, rows)?.values,
            crowd: joined(crowd, rows)?.values,
            masks: all_or_none("masks", masks)?
                .map(|masks| pad_masks(&masks, size, rows))
                .transpose()?,
            keypoints: all_or_none("keypoints", keypoints)?
                .map(|all| joined(all, rows))
                .transpose()?
                .map(|all| all.values),
            visibility: all_or_none("visibility", visibility)?
                .map(|all| joined(all, rows))
                .transpose()?
                .map(|all| all.values),
        })
    }
}
