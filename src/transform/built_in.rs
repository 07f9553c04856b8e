//! Which kernels a new registry has.

use super::ops::*;
use super::types::{
    BoundingBoxes, Coordinate, Figures, Image, KeyPoints, Level, Mask, Raster, Video,
};
use crate::array::Array;
use crate::error::Result;
use crate::kernel::Registry;
use std::any::TypeId;
use std::sync::LazyLock;

fn geometry<O: Geometry>(registry: &mut Registry) -> Result<()> {
    fn rasters<O: Geometry, E: Level>(registry: &mut Registry) -> Result<()> {
        registry.register(|array: &mut Array<E>, operation: &O| operation.raster(array))?;
        registry.register(|image: &mut Image<E>, operation: &O| operation.raster(image))?;
        registry.register(|video: &mut Video<E>, operation: &O| operation.raster(video))?;
        registry.register(|mask: &mut Mask<E>, operation: &O| operation.raster(mask))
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
    of::<O, u8>(registry).and_then(|()| of::<O, f32>(registry))
}

fn annotations<C: Coordinate>(registry: &mut Registry) -> Result<()> {
    fn clamp(figures: &mut impl Figures, _: &Clamp) -> Result<()> {
        figures.clamp();
        Ok(())
    }
    registry.register::<BoundingBoxes<C>, _>(clamp)?;
    registry.register::<KeyPoints<C>, _>(clamp)?;
    registry.register(|boxes: &mut BoundingBoxes<C>, to: &ConvertBoxFormat| {
        boxes.convert(to.0);
        Ok(())
    })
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
                annotations::<f32>,
                annotations::<i64>,
            ];
            Registry::built_in(&plain, |registry| {
                all.iter().try_for_each(|register| register(registry))
            })
        });
        BUILT_IN.clone()
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}
