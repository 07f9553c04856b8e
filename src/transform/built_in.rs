//! Which kernels a new registry has.

use super::ops::*;
use super::types::{
    BoundingBoxes, Coordinate, Figures, Image, KeyPoints, Labels, Level, Mask, Raster, Video,
};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::image::Normalize;
use crate::transform::registry::Registry;
use half::{bf16, f16};
use std::any::TypeId;
use std::sync::LazyLock;

fn geometry<O: Geometry>(registry: &mut Registry) -> Result<()> {
    fn raster<R: Raster, O: Geometry>(raster: &mut R, operation: &O) -> Result<()> {
        operation.raster(raster.planes(), R::IS_MASK)
    }
    fn rasters<O: Geometry, E: Level>(registry: &mut Registry) -> Result<()> {
        registry.register(raster::<Array<E>, O>)?;
        registry.register(raster::<Image<E>, O>)?;
        registry.register(raster::<Video<E>, O>)?;
        registry.register(raster::<Mask<E>, O>)
    }
    fn figures<O: Geometry, C: Coordinate>(registry: &mut Registry) -> Result<()> {
        registry
            .register(|boxes: &mut BoundingBoxes<C>, operation: &O| operation.figures(boxes))?;
        registry.register(|points: &mut KeyPoints<C>, operation: &O| operation.figures(points))
    }
    let all = [
        rasters::<O, u8>,
        rasters::<O, i32>,
        rasters::<O, f32>,
        figures::<O, f32>,
        figures::<O, i64>,
    ];
    all.iter().try_for_each(|register| register(registry))
}

fn colour<O: Colour>(registry: &mut Registry) -> Result<()> {
    fn of<O: Colour, E: Shade>(registry: &mut Registry) -> Result<()> {
        registry.register(|array: &mut Array<E>, operation: &O| operation.pixels(array))?;
        registry
            .register(|image: &mut Image<E>, operation: &O| operation.pixels(image.planes()))?;
        registry.register(|video: &mut Video<E>, operation: &O| operation.pixels(video.planes()))
    }
    // With no kernel, such a picture would pass through in silence.
    fn refuse<T, O>(_: &mut T, _: &O) -> Result<()> {
        Err(Error::config("it needs u8 or f32 pixels, not i32"))
    }
    registry.register(refuse::<Image<i32>, O>).and(registry.register(refuse::<Video<i32>, O>))?;
    of::<O, u8>(registry).and_then(|()| of::<O, f32>(registry))
}

fn annotations<C: Coordinate>(registry: &mut Registry) -> Result<()> {
    fn clamp(figures: &mut impl Figures, _: &Clamp) -> Result<()> {
        figures.clamp();
        Ok(())
    }
    registry.register::<BoundingBoxes<C>, _>(clamp)?;
    registry.register::<KeyPoints<C>, _>(clamp)?;
    registry.register(|boxes: &mut BoundingBoxes<C>, keep: &Keep| {
        keep.among(&mut boxes.boxes, 1, "boxes")
    })?;
    registry.register(|points: &mut KeyPoints<C>, keep: &Keep| {
        (keep.among(&mut points.points, points.per_object, "groups of keypoints"))
            .map_err(|error| error.help("`KeyPoints::per_object` says how many each object has"))
    })?;
    registry.register(|boxes: &mut BoundingBoxes<C>, set: &SetClamping| {
        boxes.clamping = set.0;
        Ok(())
    })?;
    registry.register(|boxes: &mut BoundingBoxes<C>, to: &ConvertBoxFormat| {
        boxes.convert(to.0);
        Ok(())
    })
}

fn selections<E: Level>(registry: &mut Registry) -> Result<()> {
    type Frames = UniformTemporalSubsample;
    registry.register(|array: &mut Array<E>, operation: &Frames| operation.frames(array))?;
    registry
        .register(|video: &mut Video<E>, operation: &Frames| operation.frames(video.planes()))?;
    registry.register(|mask: &mut Mask<E>, keep: &Keep| match mask.values().shape() {
        [_, _] => Ok(()),
        _ => keep.rows(mask.planes(), "masks"),
    })
}

fn labels<E: Element>(registry: &mut Registry) -> Result<()> {
    registry.register(|labels: &mut Labels<E>, keep: &Keep| keep.rows(&mut labels.0, "labels"))
}

/// Whether this type holds boxes, keypoints or a mask.
pub(super) fn is_annotation(kind: TypeId) -> bool {
    fn of<C: Coordinate>() -> [TypeId; 2] {
        [TypeId::of::<BoundingBoxes<C>>(), TypeId::of::<KeyPoints<C>>()]
    }
    let masks = [TypeId::of::<Mask<u8>>(), TypeId::of::<Mask<i32>>(), TypeId::of::<Mask<f32>>()];
    masks.contains(&kind) || [of::<f32>(), of::<i64>()].as_flattened().contains(&kind)
}

/// Whether a sample with this type in it has a picture, so that its plain arrays are none.
pub(super) fn is_picture(kind: TypeId) -> bool {
    fn of<E: Level>() -> [TypeId; 2] {
        [TypeId::of::<Image<E>>(), TypeId::of::<Video<E>>()]
    }
    [of::<u8>(), of::<i32>(), of::<f32>()].as_flattened().contains(&kind)
}

impl Registry {
    /// A registry with the built-in kernels.
    pub fn new() -> Self {
        Self::shared().clone()
    }

    pub(crate) fn shared() -> &'static Self {
        static BUILT_IN: LazyLock<Registry> = LazyLock::new(|| {
            let plain =
                [TypeId::of::<Array<u8>>(), TypeId::of::<Array<i32>>(), TypeId::of::<Array<f32>>()];
            let all = [
                geometry::<GetSize>,
                geometry::<HorizontalFlip>,
                geometry::<VerticalFlip>,
                geometry::<Crop>,
                geometry::<CenterCrop>,
                geometry::<Pad>,
                geometry::<Resize>,
                geometry::<Affine>,
                geometry::<Rotate>,
                geometry::<Perspective>,
                geometry::<Elastic>,
                geometry::<Erase>,
                colour::<Autocontrast>,
                colour::<Brightness>,
                colour::<Contrast>,
                colour::<Equalize>,
                colour::<Gamma>,
                colour::<GaussianBlur>,
                colour::<Grayscale>,
                colour::<Hue>,
                colour::<Invert>,
                colour::<PermuteChannels>,
                colour::<Posterize>,
                colour::<Saturation>,
                colour::<Sharpness>,
                colour::<Solarize>,
                colour::<ToRgb>,
                colour::<AddNoise>,
                colour::<GetChannels>,
                colour::<Jpeg>,
                colour::<LinearTransformation>,
                colour::<Normalize>,
                selections::<u8>,
                selections::<i32>,
                selections::<f32>,
                labels::<u8>,
                labels::<i8>,
                labels::<i16>,
                labels::<i32>,
                labels::<i64>,
                labels::<f16>,
                labels::<bf16>,
                labels::<f32>,
                labels::<f64>,
                annotations::<f32>,
                annotations::<i64>,
            ];
            Registry::built_in(&plain, |registry| {
                all.iter().try_for_each(|register| register(registry))
            })
        });
        &BUILT_IN
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}
