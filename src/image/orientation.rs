//! EXIF orientation: how the stored pixels map to the upright picture.

use super::geometry::{Rect, Size};
use super::plane::{Plane, mirror, transposed_lanes};
use crate::simd::{Simd, at, at_mut, dispatch};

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

    /// The reverse of `stored_rect`.
    pub fn upright_rect(self, stored: Size, rect: Rect) -> Rect {
        let mirrored = Self { transpose: false, ..self }.stored_rect(stored, rect);
        Self { transpose: self.transpose, ..Self::default() }.stored_rect(stored, mirrored)
    }

    /// Writes `stored` upright into `upright`, which has as many pixels.
    pub fn apply(self, stored: Plane, upright: &mut [u8]) {
        let Size { width, height } = stored.size;
        let mut rows: Vec<_> = stored.rows().collect();
        if self.mirror_rows {
            rows.reverse();
        }
        let column = move |x: usize| if self.mirror_columns { width - 1 - x } else { x };
        if !self.transpose {
            for (row, out) in rows.iter().zip(upright.chunks_exact_mut(width)) {
                out.copy_from_slice(row);
            }
            if self.mirror_columns {
                mirror(upright, width);
            }
        } else if width < 16 || height < 32 {
            for (x, out) in upright.chunks_exact_mut(height).enumerate() {
                out.iter_mut().zip(&rows).for_each(|(out, row)| *out = row[column(x)]);
            }
        } else {
            // The last tiles overlap the ones before them.
            dispatch!(transpose_plane, |s| for y in (0..height).step_by(32) {
                for x in (0..width).step_by(16) {
                    let (x, y) = (x.min(width - 16), y.min(height - 32));
                    for (i, values) in transposed(s, at(&rows, y), x).into_iter().enumerate() {
                        *at_mut(upright, column(x + i) * height + y) = s.bytes(values);
                    }
                }
            });
        }
    }
}

/// The 16 columns of `rows` from `x` on.
#[inline(always)]
fn transposed<S: Simd>(s: S, rows: &[&[u8]; 32], x: usize) -> [S::V; 16] {
    let mut tile = [s.splat32(0); 16];
    for y in 0..16 {
        tile[y] = s.load_lanes(at(rows[y], x), at(rows[y + 16], x));
    }
    transposed_lanes(s, tile)
}
