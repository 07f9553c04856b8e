//! Which kernels a new registry has.

use super::ops::*;
use super::types::{
    BoundingBoxes, Coordinate, Coordinates, Image, KeyPoints, Labels, Level, Mask, Raster, Video,
};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::image::Normalize;
use crate::transform::registry::Registry;
use half::{bf16, f16};
use std::any::TypeId;
use std::sync::LazyLock;

fn register_geometric_op<O: GeometricOp>(registry: &mut Registry) -> Result<()> {
    fn apply_to_raster<R: Raster, O: GeometricOp>(raster: &mut R, operation: &O) -> Result<()> {
        operation.apply_to_raster(raster.planes(), R::IS_MASK)
    }
    fn rasters<O: GeometricOp, E: Level>(registry: &mut Registry) -> Result<()> {
        registry.register(apply_to_raster::<Array<E>, O>)?;
        registry.register(apply_to_raster::<Image<E>, O>)?;
        registry.register(apply_to_raster::<Video<E>, O>)?;
        registry.register(apply_to_raster::<Mask<E>, O>)
    }
    fn coordinates<O: GeometricOp, C: Coordinate>(registry: &mut Registry) -> Result<()> {
        registry.register(|boxes: &mut BoundingBoxes<C>, operation: &O| {
            operation.apply_to_coordinates(boxes)
        })?;
        registry.register(|points: &mut KeyPoints<C>, operation: &O| {
            operation.apply_to_coordinates(points)
        })
    }
    let all = [
        rasters::<O, u8>,
        rasters::<O, i32>,
        rasters::<O, f32>,
        coordinates::<O, f32>,
        coordinates::<O, i64>,
    ];
    all.iter().try_for_each(|register| register(registry))
}

fn register_pixel_op<O: PixelOp>(registry: &mut Registry) -> Result<()> {
    fn of<O: PixelOp, E: Intensity>(registry: &mut Registry) -> Result<()> {
        registry
            .register(|array: &mut Array<E>, operation: &O| operation.apply_to_pixels(array))?;
        registry.register(|image: &mut Image<E>, operation: &O| {
            operation.apply_to_pixels(image.planes())
        })?;
        registry.register(|video: &mut Video<E>, operation: &O| {
            operation.apply_to_pixels(video.planes())
        })
    }
    // Without this kernel, an `i32` image would silently pass through unchanged.
    fn refuse<T, O>(_: &mut T, _: &O) -> Result<()> {
        Err(Error::config("it needs u8 or f32 pixels, not i32"))
    }
    registry.register(refuse::<Image<i32>, O>).and(registry.register(refuse::<Video<i32>, O>))?;
    of::<O, u8>(registry).and_then(|()| of::<O, f32>(registry))
}

fn register_coordinate_ops<C: Coordinate>(registry: &mut Registry) -> Result<()> {
    fn clamp(coordinates: &mut impl Coordinates, _: &Clamp) -> Result<()> {
        coordinates.clamp();
        Ok(())
    }
    registry.register::<BoundingBoxes<C>, _>(clamp)?;
    registry.register::<KeyPoints<C>, _>(clamp)?;
    registry.register(|boxes: &mut BoundingBoxes<C>, keep: &Keep| {
        keep.retain_values(&mut boxes.boxes, 1, "boxes")
    })?;
    registry.register(|points: &mut KeyPoints<C>, keep: &Keep| {
        (keep.retain_values(&mut points.points, points.per_object, "groups of keypoints"))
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

fn register_selection_ops<E: Level>(registry: &mut Registry) -> Result<()> {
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
pub(super) fn is_annotation(type_id: TypeId) -> bool {
    fn of<C: Coordinate>() -> [TypeId; 2] {
        [TypeId::of::<BoundingBoxes<C>>(), TypeId::of::<KeyPoints<C>>()]
    }
    let masks = [TypeId::of::<Mask<u8>>(), TypeId::of::<Mask<i32>>(), TypeId::of::<Mask<f32>>()];
    masks.contains(&type_id) || [of::<f32>(), of::<i64>()].as_flattened().contains(&type_id)
}

/// Whether this type is an `Image` or a `Video`.
pub(super) fn is_image_or_video(type_id: TypeId) -> bool {
    fn of<E: Level>() -> [TypeId; 2] {
        [TypeId::of::<Image<E>>(), TypeId::of::<Video<E>>()]
    }
    [of::<u8>(), of::<i32>(), of::<f32>()].as_flattened().contains(&type_id)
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
                register_geometric_op::<GetSize>,
                register_geometric_op::<HorizontalFlip>,
                register_geometric_op::<VerticalFlip>,
                register_geometric_op::<Crop>,
                register_geometric_op::<CenterCrop>,
                register_geometric_op::<Pad>,
                register_geometric_op::<Resize>,
                register_geometric_op::<Affine>,
                register_geometric_op::<Rotate>,
                register_geometric_op::<Perspective>,
                register_geometric_op::<Elastic>,
                register_geometric_op::<Erase>,
                register_pixel_op::<Autocontrast>,
                register_pixel_op::<Brightness>,
                register_pixel_op::<Contrast>,
                register_pixel_op::<Equalize>,
                register_pixel_op::<Gamma>,
                register_pixel_op::<GaussianBlur>,
                register_pixel_op::<Grayscale>,
                register_pixel_op::<Hue>,
                register_pixel_op::<Invert>,
                register_pixel_op::<PermuteChannels>,
                register_pixel_op::<Posterize>,
                register_pixel_op::<Saturation>,
                register_pixel_op::<Sharpness>,
                register_pixel_op::<Solarize>,
                register_pixel_op::<ToRgb>,
                register_pixel_op::<AddNoise>,
                register_pixel_op::<GetChannels>,
                register_pixel_op::<Jpeg>,
                register_pixel_op::<LinearTransformation>,
                register_pixel_op::<Normalize>,
                register_selection_ops::<u8>,
                register_selection_ops::<i32>,
                register_selection_ops::<f32>,
                labels::<u8>,
                labels::<i8>,
                labels::<i16>,
                labels::<i32>,
                labels::<i64>,
                labels::<f16>,
                labels::<bf16>,
                labels::<f32>,
                labels::<f64>,
                register_coordinate_ops::<f32>,
                register_coordinate_ops::<i64>,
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
