//! Antialiased resizing, as Pillow and torchvision do it.

use super::geometry::{Filter, Rect, Rgbx, Size, View, Window, room};
use crate::error::{Error, Result};
use fast_image_resize::images::{TypedCroppedImage, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions};

/// A thread's resizer and its memory. It chooses its SIMD at run time.
#[derive(Default)]
pub(crate) struct Resizer {
    resizer: fast_image_resize::Resizer,
    output: Vec<Rgbx>,
}

impl Resizer {
    /// Resizes the part of `view` that `window` shows to `size`.
    pub fn resize(
        &mut self,
        view: View,
        Window { shown, filter, .. }: Window,
        size: Size,
    ) -> Result<&[Rgbx]> {
        let output = room(&mut self.output, size.pixels())?;
        let (stride, rows) = (view.stride as u32, (view.pixels.len() / view.stride) as u32);
        let Rect { left, top, width, height } = view.rect;
        let source = TypedImageRef::<U8x4>::from_buffer(stride, rows, view.pixels.as_flattened());
        let source = source.map_err(Error::other)?;
        let source = TypedCroppedImage::from_ref(
            &source,
            left as u32,
            top as u32,
            width as u32,
            height as u32,
        );
        let target = TypedImage::from_buffer(
            size.width as u32,
            size.height as u32,
            output.as_flattened_mut(),
        );
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(match filter {
                Filter::Bilinear => FilterType::Bilinear,
                Filter::Lanczos => FilterType::Lanczos3,
            }))
            .use_alpha(false)
            .crop(shown[0], shown[1], shown[2], shown[3]);
        (self.resizer)
            .resize_typed(
                &source.map_err(Error::other)?,
                &mut target.map_err(Error::other)?,
                &options,
            )
            .map_err(Error::other)?;
        Ok(output)
    }
}
