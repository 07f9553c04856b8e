//! EXIF orientation: how the stored pixels map to the upright picture.

use super::geometry::{Rect, Rgbx, Size, View};

/// To set a picture upright, mirror it as said and then transpose it if said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Orientation {
    mirror_columns: bool,
    mirror_rows: bool,
    transpose: bool,
}

impl Orientation {
    /// A value outside 1 to 8 means upright, as it does to other readers.
    pub fn from_exif(value: u8) -> Self {
        Self {
            mirror_columns: matches!(value, 2 | 3 | 7 | 8),
            mirror_rows: matches!(value, 3 | 4 | 6 | 7),
            transpose: matches!(value, 5..=8),
        }
    }

    pub fn upright_size(self, Size { width, height }: Size) -> Size {
        if self.transpose { Size { width: height, height: width } } else { Size { width, height } }
    }

    /// Where a rectangle of the upright picture lies among the stored pixels.
    pub fn stored_rect(self, stored: Size, mut rect: Rect) -> Rect {
        if self.transpose {
            rect = Rect { left: rect.top, top: rect.left, width: rect.height, height: rect.width };
        }
        if self.mirror_columns {
            rect.left = stored.width - rect.left - rect.width;
        }
        if self.mirror_rows {
            rect.top = stored.height - rect.top - rect.height;
        }
        rect
    }

    /// Writes `stored` upright into `upright`, which has as many pixels.
    pub fn apply(self, stored: View, upright: &mut [Rgbx]) {
        /// Transposing this many rows together fills whole cache lines.
        const BAND: usize = 16;
        let Size { width, height } = stored.rect.size();
        let mut rows: Vec<_> = stored.rows().collect();
        if self.mirror_rows {
            rows.reverse();
        }
        if !self.transpose {
            for (row, out) in rows.iter().zip(upright.chunks_exact_mut(width)) {
                out.copy_from_slice(row);
                if self.mirror_columns {
                    out.reverse();
                }
            }
            return;
        }
        for (band, rows) in rows.chunks(BAND).enumerate() {
            for (x, out) in upright.chunks_exact_mut(height).enumerate() {
                let x = if self.mirror_columns { width - 1 - x } else { x };
                out[band * BAND..].iter_mut().zip(rows).for_each(|(out, row)| *out = row[x]);
            }
        }
    }
}
