//! Sizes and rectangles.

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

    /// The pixels that hold it, in the picture at one `scale`th of its size.
    pub(crate) fn reduced(self, scale: usize) -> Self {
        let (left, top) = (self.left / scale, self.top / scale);
        Self {
            left,
            top,
            width: (self.left + self.width).div_ceil(scale) - left,
            height: (self.top + self.height).div_ceil(scale) - top,
        }
    }

    /// The smallest rectangle that holds both.
    pub(crate) fn union(self, other: Self) -> Self {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        let right = (self.left + self.width).max(other.left + other.width);
        let bottom = (self.top + self.height).max(other.top + other.height);
        Self { left, top, width: right - left, height: bottom - top }
    }

    /// As seen from the corner of `outer`, which holds it.
    pub(crate) fn relative_to(self, outer: Self) -> Self {
        Self { left: self.left - outer.left, top: self.top - outer.top, ..self }
    }

    pub(crate) fn lies_within(self, size: Size) -> bool {
        let fits = |start: usize, len, side| len > 0 && start.saturating_add(len) <= side;
        fits(self.left, self.width, size.width) && fits(self.top, self.height, size.height)
    }
}
