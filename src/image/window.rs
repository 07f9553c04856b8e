//! The part of a picture that becomes the output.

use super::geometry::{Rect, Size};
use super::resize::Filter;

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
        let axis = |side: usize, resized: usize, start: usize, len: usize| {
            let scale = side as f64 / resized as f64;
            let (from, to) = (start as f64 * scale, (start + len) as f64 * scale);
            let reach = scale.max(1.0) * (filter.support() - 0.5) + 1.0;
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

/// The same in whole pixels: `source` is resized to `resized`, of which `crop` is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub source: Rect,
    pub resized: Size,
    pub crop: Rect,
    is_resized_first: bool,
}

impl Placement {
    pub fn cropped(source: Rect, output: Size) -> Self {
        Self { source, resized: output, crop: output.whole(), is_resized_first: false }
    }

    pub fn of_resized(picture: Size, resized: Size, crop: Rect) -> Self {
        Self { source: picture.whole(), resized, crop, is_resized_first: true }
    }

    pub fn window(self, filter: Filter) -> Window {
        match self.is_resized_first {
            true => Window::of_resized(self.source.size(), self.resized, self.crop, filter),
            false => Window { filter, ..Window::cropped(self.source) },
        }
    }
}
