//! Output sizes that change from step to step.

use super::geometry::Size;
use crate::error::{Error, Result};

/// The height and width of a step's images.
///
/// A sampler draws it, and [`ImageBatch::sized_by_step`](crate::ImageBatch::sized_by_step) obeys it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resolution {
    /// The number of rows.
    pub height: usize,
    /// The number of columns.
    pub width: usize,
}

impl From<Size> for Resolution {
    fn from(Size { width, height }: Size) -> Self {
        Self { height, width }
    }
}

impl Resolution {
    /// The height comes first, as in a tensor's shape.
    pub const fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    pub(crate) fn size(self) -> Size {
        Size { width: self.width, height: self.height }
    }

    pub(crate) fn checked(self) -> Result<Size> {
        let Self { height, width } = self;
        match [height, width].iter().all(|side| (1..=1 << 16).contains(side)) {
            true => Ok(Size { width, height }),
            false => Err(Error::config(format!(
                "the output size {width}×{height} is outside 1 to 65,536"
            ))),
        }
    }
}
