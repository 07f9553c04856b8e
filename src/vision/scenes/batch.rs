//! The collator of scenes.

use super::{Frame, Scene, Views};
use crate::array::{Array, Slots};
use crate::collate::Collate;
use crate::error::{Error, Result};
use crate::image::{
    Conversion, DecodeOptions, Filter, Layout, Normalize, Picture, Rect, Resolution, SeekIndex,
    Size, Window, render,
};
use crate::row::{Row, Rows};
use std::sync::OnceLock;

/// Where the intrinsics put the centre of the top left pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PixelCenters {
    /// At (0.5, 0.5), as in COLMAP.
    #[default]
    Half,
    /// At (0, 0), as in OpenCV.
    Integer,
}

/// Decodes [`Scene`]s into [`SceneViews`].
///
/// Each picture is resized with the Lanczos filter until it covers the output, its centre is kept,
/// and its intrinsics follow. The step's [`Resolution`], if its sampler draws one, is the size.
/// EXIF orientation is not applied, because intrinsics describe the stored pixels.
#[derive(Clone, Debug)]
#[must_use]
pub struct SceneBatch {
    resolution: Resolution,
    centers: PixelCenters,
    square: bool,
    around_principal_point: bool,
    decode: DecodeOptions,
    index: Option<SeekIndex>,
}

/// A batch of scenes: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SceneViews<F = Array<f32>, I = Array<i64>> {
    /// Each scene's name.
    pub names: Vec<String>,
    /// The input views.
    pub inputs: ViewArrays<F, I>,
    /// The target views.
    pub targets: ViewArrays<F, I>,
}

/// V views of each of B scenes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewArrays<F = Array<f32>, I = Array<i64>> {
    /// `[B, V, 3, H, W]`, from 0 to 1.
    pub images: F,
    /// `[B, V, 4]`: `fx`, `fy`, `cx` and `cy`, in the pixels of `images`.
    pub intrinsics: F,
    /// `[B, V, 4, 4]`, from camera to scene.
    pub poses: F,
    /// `[B, V, 1]`: each frame's place in its scene.
    pub indices: I,
}

/// The inputs' arrays and the targets'.
type Unfilled = [ViewArrays<Slots<f32>, Slots<i64>>; 2];

/// It is `pub` only because it is a collator's buffer.
#[derive(Debug)]
pub struct Filling {
    /// The size that a picture must cover, and the size that is kept of it.
    sizes: [Size; 2],
    /// Made for the first scene, which tells the numbers of views.
    arrays: OnceLock<Result<(Views, Unfilled)>>,
    rows: crate::row::BatchAllocator,
}

impl SceneBatch {
    /// Pictures of `height` by `width`, in steps whose sampler draws no [`Resolution`].
    pub fn new(height: usize, width: usize) -> Self {
        let (resolution, decode) = (Resolution::new(height, width), DecodeOptions::new());
        Self {
            resolution,
            centers: PixelCenters::Half,
            square: false,
            around_principal_point: false,
            decode,
            index: None,
        }
    }

    /// Sets the convention of the intrinsics, in the files and in the batch.
    pub fn pixel_centers(self, centers: PixelCenters) -> Self {
        Self { centers, ..self }
    }

    /// Keeps only a square, whose side is the shorter of the height and the width.
    pub fn square_crop(self) -> Self {
        Self { square: true, ..self }
    }

    /// First crops each picture so that its principal point is in the middle.
    pub fn around_principal_point(self) -> Self {
        Self { around_principal_point: true, ..self }
    }

    /// Sets the pixel limit, and what is done with EXIF orientation and transparency.
    pub fn decode_options(self, decode: DecodeOptions) -> Self {
        Self { decode, ..self }
    }

    /// Jumps to each JPEG's crop through `index`, and adds the files that it lacks. The output is
    /// the same.
    pub fn seek_index(self, index: SeekIndex) -> Self {
        Self { index: Some(index), ..self }
    }

    /// The part of a picture to show, and the intrinsics of the result.
    fn frame(
        &self,
        picture: Size,
        [cover, kept]: [Size; 2],
        [fx, fy, cx, cy]: [f64; 4],
    ) -> Result<(Window, [f64; 4])> {
        // From here on, pixel centres are at halves.
        let shift = if self.centers == PixelCenters::Integer { 0.5 } else { 0.0 };
        let (cx, cy) = (cx + shift, cy + shift);
        let mut part = picture.whole();
        if self.around_principal_point {
            let around = |center: f64, side: usize| {
                let middle = (center.round() as usize).min(side);
                let reach = middle.min(side - middle);
                (middle - reach, 2 * reach)
            };
            ((part.left, part.width), (part.top, part.height)) =
                (around(cx, picture.width), around(cy, picture.height));
            if !part.lies_within(picture) {
                return Err(Error::corrupt(format!(
                    "its principal point ({cx}, {cy}) is not inside it"
                )));
            }
        }
        let resized = part.size().covering(cover);
        let crop = Rect {
            left: (resized.width - kept.width) / 2,
            top: (resized.height - kept.height) / 2,
            ..kept.whole()
        };
        let mut window = Window::of_resized(part.size(), resized, crop, Filter::Lanczos);
        window.region.left += part.left;
        window.region.top += part.top;

        let (across, down) =
            (resized.width as f64 / part.width as f64, resized.height as f64 / part.height as f64);
        let cx = (cx - part.left as f64) * across - crop.left as f64;
        let cy = (cy - part.top as f64) * down - crop.top as f64;
        Ok((window, [fx * across, fy * down, cx - shift, cy - shift]))
    }

    /// Gives the new intrinsics.
    fn draw(&self, frame: &Frame, sizes: [Size; 2], out: &mut [f32]) -> Result<[f64; 4]> {
        let picture = Picture::open(frame.image.as_bytes(), self.decode.stored_by_default())?;
        let (window, intrinsics) = self.frame(picture.size(), sizes, frame.intrinsics)?;
        let (scale, bias) = Normalize::for_type::<f32>(None)?;
        render(picture.indexed(self.index.as_ref()), window, sizes[1], |planes| {
            Conversion { scale, bias, layout: Layout::Nchw, flip: false }.write(planes, out);
            Ok(())
        })?;
        Ok(intrinsics)
    }
}

impl Filling {
    fn arrays(&self, views: Views) -> Result<&Unfilled> {
        let Size { width, height } = self.sizes[1];
        let make = |count| {
            Ok::<_, Error>(ViewArrays {
                images: self.rows.slots(&[count, 3, height, width])?,
                intrinsics: self.rows.slots(&[count, 4])?,
                poses: self.rows.slots(&[count, 4, 4])?,
                indices: self.rows.slots(&[count, 1])?,
            })
        };
        match self.arrays.get_or_init(|| Ok((views, [make(views.inputs)?, make(views.targets)?]))) {
            Ok((first, arrays)) if *first == views => Ok(arrays),
            Ok((first, _)) => {
                Err(Error::config(format!("one batch has scenes of {first:?} and of {views:?}")))
            }
            Err(error) => Err(error.duplicate()),
        }
    }
}

impl Collate<Scene> for SceneBatch {
    type Buffer = Filling;
    type Part = String;
    type Output = SceneViews;

    fn start(&self, rows: &Rows) -> Result<Filling> {
        let cover = rows.params::<Resolution>().copied().unwrap_or(self.resolution).checked()?;
        let side = cover.width.min(cover.height);
        let kept = if self.square { Size { width: side, height: side } } else { cover };
        Ok(Filling { sizes: [cover, kept], arrays: OnceLock::new(), rows: rows.allocate() })
    }

    fn write(&self, filling: &Filling, scene: Scene, row: &mut Row) -> Result<String> {
        let (arrays, slot) =
            (filling.arrays(Views::new(scene.inputs.len(), scene.targets.len()))?, row.slot());
        for (arrays, frames) in arrays.iter().zip([&scene.inputs, &scene.targets]) {
            let intrinsics = arrays.images.overwrite(slot, |images| {
                let draw = |(frame, out): (&Frame, _)| {
                    self.draw(frame, filling.sizes, out)
                        .map_err(|error| error.context(Frame::name(frame.index, &frame.path)))
                };
                frames
                    .iter()
                    .zip(images.chunks_exact_mut(3 * filling.sizes[1].pixels()))
                    .map(draw)
                    .collect::<Result<Vec<_>>>()
            })?;
            let fill = |out: &mut [f32], values: &mut dyn Iterator<Item = &f64>| {
                out.iter_mut().zip(values).for_each(|(out, &x)| *out = x as f32)
            };
            arrays.intrinsics.overwrite(slot, |out| fill(out, &mut intrinsics.iter().flatten()));
            arrays.poses.overwrite(slot, |out| {
                fill(out, &mut frames.iter().flat_map(|frame| frame.pose.as_flattened()))
            });
            arrays.indices.overwrite(slot, |out| {
                out.iter_mut().zip(frames).for_each(|(out, frame)| *out = frame.index as i64)
            });
        }
        Ok(scene.name)
    }

    fn finish(&self, filling: Filling, names: Vec<String>, _: &Rows) -> Result<SceneViews> {
        let (_, arrays) = filling.arrays.into_inner().expect("a batch has a row")?;
        let [inputs, targets] =
            arrays.map(|ViewArrays { images, intrinsics, poses, indices }| ViewArrays {
                images: images.finish(),
                intrinsics: intrinsics.finish(),
                poses: poses.finish(),
                indices: indices.finish(),
            });
        Ok(SceneViews { names, inputs, targets })
    }
}
