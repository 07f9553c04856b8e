//! Sizes, rectangles and borrowed pixels.

use crate::error::{Error, Result};

pub(crate) type Rgbx = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub fn whole(self) -> Rect {
        Rect { left: 0, top: 0, width: self.width, height: self.height }
    }

    /// The same proportions, rounded, just large enough to cover `other`.
    pub fn covering(self, other: Self) -> Self {
        let scale =
            (other.width as f64 / self.width as f64).max(other.height as f64 / self.height as f64);
        let side =
            |side: usize, least| ((side as f64 * scale).round_ties_even() as usize).max(least);
        Self { width: side(self.width, other.width), height: side(self.height, other.height) }
    }

    /// The central rectangle of size `kept`. Margins are rounded to even, as in torchvision.
    pub fn center(self, kept: Self) -> Rect {
        let margin =
            |side: usize, kept| (side.saturating_sub(kept) as f64 / 2.0).round_ties_even() as usize;
        Rect {
            left: margin(self.width, kept.width),
            top: margin(self.height, kept.height),
            ..kept.whole()
        }
    }

    pub fn pixels(self) -> usize {
        self.width.saturating_mul(self.height)
    }
}

/// A rectangle of whole pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The first column.
    pub left: usize,
    /// The first row.
    pub top: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Rect {
    pub(crate) fn size(self) -> Size {
        Size { width: self.width, height: self.height }
    }

    pub(crate) fn lies_within(self, size: Size) -> bool {
        let fits = |start: usize, len, side| len > 0 && start.saturating_add(len) <= side;
        fits(self.left, self.width, size.width) && fits(self.top, self.height, size.height)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Filter {
    Bilinear,
    Lanczos,
}

/// The part of a picture that becomes the output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    /// The pixels that the filter may read.
    pub region: Rect,
    /// The left, top, width and height of what is shown, within the region.
    pub shown: [f64; 4],
    pub filter: Filter,
}

impl Window {
    /// Crops and then resizes: nothing outside `region` has any weight.
    pub fn cropped(region: Rect) -> Self {
        Self {
            region,
            shown: [0.0, 0.0, region.width as f64, region.height as f64],
            filter: Filter::Bilinear,
        }
    }

    /// Gives the pixels that resizing all of `picture` to `resized`, and then cropping, would.
    pub fn of_resized(picture: Size, resized: Size, crop: Rect, filter: Filter) -> Self {
        let support = match filter {
            Filter::Bilinear => 1.0,
            Filter::Lanczos => 3.0,
        };
        let axis = |side: usize, resized: usize, start: usize, len: usize| {
            let scale = side as f64 / resized as f64;
            let (from, to) = (start as f64 * scale, (start + len) as f64 * scale);
            let reach = scale.max(1.0) * (support - 0.5) + 1.0;
            let (first, end) =
                ((from - reach).max(0.0) as usize, ((to + reach).ceil() as usize).min(side));
            let (from, available) = (from - first as f64, (end - first) as f64);
            // Rounding must not carry the far edge past the region's.
            let shown = (len as f64 * scale).min(available - from);
            (
                first,
                end - first,
                from,
                if from + shown > available { shown.next_down() } else { shown },
            )
        };
        let (left, width, x, shown_width) =
            axis(picture.width, resized.width, crop.left, crop.width);
        let (top, height, y, shown_height) =
            axis(picture.height, resized.height, crop.top, crop.height);
        Self {
            region: Rect { left, top, width, height },
            shown: [x, y, shown_width, shown_height],
            filter,
        }
    }
}

/// A rectangle within a larger block of pixels.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    /// Whole rows of `stride` pixels.
    pub pixels: &'a [Rgbx],
    pub stride: usize,
    pub rect: Rect,
}

impl<'a> View<'a> {
    pub fn whole(pixels: &'a [Rgbx], size: Size) -> Self {
        Self { pixels: &pixels[..size.pixels()], stride: size.width, rect: size.whole() }
    }

    pub fn rows(self) -> impl Iterator<Item = &'a [Rgbx]> {
        let Rect { left, top, width, height } = self.rect;
        self.pixels
            .chunks_exact(self.stride)
            .skip(top)
            .take(height)
            .map(move |row| &row[left..][..width])
    }
}

/// The first `len` pixels of a reused buffer, with any content.
pub(super) fn room(buffer: &mut Vec<Rgbx>, len: usize) -> Result<&mut [Rgbx]> {
    if buffer.len() < len {
        *buffer = Vec::new();
        *buffer = bytemuck::allocation::try_zeroed_vec(len)
            .map_err(|()| Error::config(format!("there is no memory for {len} pixels")))?;
    }
    Ok(&mut buffer[..len])
}
