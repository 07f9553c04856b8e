//! A scan's bits, without the markers and the zeros that are stuffed in among them.

use super::markers::EOI;
use crate::simd::at;

/// The bytes that a block can reach: 64 symbols of 31 bits, and one load.
pub(super) const REACH: usize = 264;

#[derive(Default)]
pub(super) struct Bitstream {
    /// They end in `REACH` zeros.
    pub bytes: Vec<u8>,
    /// The bit at which each restart interval begins, and then that at which the last ends.
    pub bounds: Vec<usize>,
    /// Whether an end marker follows. If not, only decoding all of it shows whether it is whole.
    pub is_closed: bool,
}

impl Bitstream {
    /// Reads up to the first marker that is not the next restart, and gives the rest from there.
    pub fn read<'a>(&mut self, mut data: &'a [u8]) -> &'a [u8] {
        let Self { bytes, bounds, .. } = self;
        bytes.clear();
        bytes.reserve(data.len() + REACH);
        bounds.clear();
        bounds.push(0);
        let rest = loop {
            #[cfg(target_arch = "x86_64")]
            if let Some(s) = crate::simd::avx512() {
                data = unstuff(s, data, bytes);
            }
            let (plain, rest) = data.split_at(memchr::memchr(0xff, data).unwrap_or(data.len()));
            bytes.extend_from_slice(plain);
            // A marker may follow any number of 0xff.
            let fill = rest.iter().take_while(|&&byte| byte == 0xff).count();
            match rest.get(fill) {
                Some(0) if fill == 1 => bytes.push(0xff),
                Some(&marker) if usize::from(marker) == 0xd0 + (bounds.len() - 1) % 8 => {
                    bounds.push(8 * bytes.len())
                }
                _ => break &rest[fill.saturating_sub(1)..],
            }
            data = &rest[fill + 1..];
        };
        bounds.push(8 * bytes.len());
        bytes.extend([0; REACH]);
        self.is_closed = rest.starts_with(&EOI);
        rest
    }
}

/// At least 57 bits, from bit number `place` on.
#[inline(always)]
pub(super) fn peek(window: &[u8; REACH], place: usize) -> u64 {
    u64::from_be_bytes(*at(window, usize::from((place / 8) as u8))) << (place % 8)
}

/// Adds whole vectors of `data` to `bytes` until one has a marker, and gives the rest.
#[cfg(target_arch = "x86_64")]
fn unstuff<'a>(
    s: crate::simd::avx512::Avx512,
    mut data: &'a [u8],
    bytes: &mut Vec<u8>,
) -> &'a [u8] {
    crate::simd::with_avx512!(unstuff, s, {
        // Each step looks one byte ahead, and so can take the zero after its last byte too.
        while let Some(chunk) = data.first_chunk::<65>() {
            let (own, next) = (s.load(at(chunk, 0)), s.load(at(chunk, 1)));
            let escapes = s.equal8(own, 0xff);
            if escapes & !s.equal8(next, 0) != 0 {
                break;
            }
            let kept = !(escapes << 1);
            bytes.extend_from_slice(&s.bytes(s.compress8(own, kept)));
            bytes.truncate(bytes.len() - kept.count_zeros() as usize);
            data = if escapes >> 63 == 0 { &data[64..] } else { skip_one(&data[64..]) };
        }
        data
    })
}

/// As a branch, this keeps each step from waiting for the one before it.
#[cfg(target_arch = "x86_64")]
#[cold]
#[inline(never)]
fn skip_one(data: &[u8]) -> &[u8] {
    &data[1..]
}
