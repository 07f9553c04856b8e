//! Places within a scan at which decoding can begin.

use super::entropy::{Cursor, Scan};

/// The decoder's states at evenly spaced units, after the first. Each has the bit's number in its
/// lowest 28 bits, and then the three DC coefficients in 12 bits each. Seek indexes store them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Points<'a>(pub &'a [[u8; 8]]);

fn spacing(count: usize, units: usize) -> usize {
    units.div_ceil(count + 1)
}

impl Points<'_> {
    /// The last one up to `unit`, in a picture of `units`. It may be anything, if the index is forged.
    pub(super) fn before(self, unit: usize, units: usize) -> Option<Cursor> {
        let spacing = spacing(self.0.len(), units);
        let packed = u64::from_le_bytes(*self.0.get((unit / spacing).checked_sub(1)?)?);
        let dc = [28, 40, 52].map(|shift| ((packed >> shift) as i16) << 4 >> 4);
        Some(Cursor { unit: unit / spacing * spacing, bit: (packed % (1 << 28)) as usize, dc })
    }
}

/// Up to `most` points, if the whole scan is regular.
pub(super) fn find(scan: &Scan, units: usize, most: usize) -> Option<Vec<[u8; 8]>> {
    // Fewer points may give the same spacing.
    let count = (units - 1) / spacing(most, units);
    let (spacing, mut cursor) = (spacing(count, units), Cursor::default());
    let point = |number| {
        scan.skip(&mut cursor, number * spacing)?;
        let fits = cursor.bit < 1 << 28 && cursor.dc.iter().all(|dc| (-2048..2048).contains(dc));
        let dc =
            cursor.dc.iter().rfold(0, |packed, &dc| packed << 12 | u64::from(dc as u16 % 4096));
        fits.then_some((dc << 28 | cursor.bit as u64).to_le_bytes())
    };
    let points = (1..=count).map(point).collect::<Option<_>>()?;
    scan.skip(&mut cursor, units).map(|()| points)
}
