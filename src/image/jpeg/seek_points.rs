//! Places within a scan at which decoding can begin.

use super::entropy::{Scan, ScanState};

/// The decoder's states at evenly spaced MCUs, after the first. Each has the bit's number in its
/// lowest 28 bits, and then the three DC coefficients in 12 bits each. Seek indexes store them.
#[derive(Clone, Copy, Default)]
pub(crate) struct SeekPoints<'a>(pub &'a [[u8; 8]]);

fn spacing(count: usize, mcus: usize) -> usize {
    mcus.div_ceil(count + 1)
}

impl SeekPoints<'_> {
    /// The last one up to `mcu`, in a picture of `mcus`. It may be anything, if the index is forged.
    pub(super) fn before(self, mcu: usize, mcus: usize) -> Option<ScanState> {
        let spacing = spacing(self.0.len(), mcus);
        let packed = u64::from_le_bytes(*self.0.get((mcu / spacing).checked_sub(1)?)?);
        let dc = [28, 40, 52].map(|shift| ((packed >> shift) as i16) << 4 >> 4);
        Some(ScanState { mcu: mcu / spacing * spacing, bit: (packed % (1 << 28)) as usize, dc })
    }
}

/// Up to `max_points` points, if the whole scan is regular.
pub(super) fn find(scan: &Scan, mcus: usize, max_points: usize) -> Option<Vec<[u8; 8]>> {
    // Fewer points may give the same spacing.
    let count = (mcus - 1) / spacing(max_points, mcus);
    let (spacing, mut state) = (spacing(count, mcus), ScanState::default());
    let point = |number| {
        scan.skip(&mut state, number * spacing)?;
        let fits = state.bit < 1 << 28 && state.dc.iter().all(|dc| (-2048..2048).contains(dc));
        let dc = state.dc.iter().rfold(0, |packed, &dc| packed << 12 | u64::from(dc as u16 % 4096));
        fits.then_some((dc << 28 | state.bit as u64).to_le_bytes())
    };
    let points = (1..=count).map(point).collect::<Option<_>>()?;
    scan.skip(&mut state, mcus).map(|()| points)
}
