//! The first image file directory (IFD) of a TIFF file, or of EXIF data, which has the same form.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Ifd<'a> {
    bytes: &'a [u8],
    is_big_endian: bool,
    /// The bytes of an offset: 8 in BigTIFF, and else 4.
    word: usize,
}

impl<'a> Ifd<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (is_big_endian, word) = match bytes.first_chunk()? {
            b"II*\0" => (false, 4),
            b"MM\0*" => (true, 4),
            b"II+\0" => (false, 8),
            b"MM\0+" => (true, 8),
            _ => return None,
        };
        Some(Self { bytes, is_big_endian, word })
    }

    fn number(&self, start: usize, len: usize) -> Option<usize> {
        let bytes = self.bytes.get(start..)?.get(..len)?.iter();
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        let number =
            if self.is_big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) };
        number.try_into().ok()
    }

    /// Where a tag's values are, and the bytes of each, if they are unsigned integers.
    fn find(&self, tag: u16) -> Option<(Range<usize>, usize)> {
        let (word, start) = (self.word, self.number(self.word, self.word)?);
        let count_len = if word == 8 { 8 } else { 2 };
        let count = self.number(start, count_len)?;
        let entries = (start + count_len..self.bytes.len()).step_by(4 + 2 * word);
        let entry = entries.take(count).find(|&entry| self.number(entry, 2) == Some(tag.into()))?;
        let width = match self.number(entry + 2, 2)? {
            1 | 2 | 7 => 1,
            3 | 8 => 2,
            4 | 9 => 4,
            16 => 8,
            _ => return None,
        };
        let (len, inline) = (self.number(entry + 4, word)?.checked_mul(width)?, entry + 4 + word);
        let first = if len <= word { inline } else { self.number(inline, word)? };
        let values = first..first.checked_add(len)?;
        (len > 0 && values.end <= self.bytes.len()).then_some((values, width))
    }

    pub fn values(self, tag: u16) -> impl Iterator<Item = usize> {
        let (range, width) = self.find(tag).unwrap_or((0..0, 1));
        range.step_by(width).filter_map(move |start| self.number(start, width))
    }

    pub fn first(self, tag: u16) -> Option<usize> {
        self.values(tag).next()
    }

    pub fn bytes(self, tag: u16) -> Option<&'a [u8]> {
        Some(&self.bytes[self.find(tag)?.0])
    }

    /// The offset of the least significant byte of a tag's first value.
    pub fn low_byte(self, tag: u16) -> Option<usize> {
        let (range, width) = self.find(tag)?;
        Some(range.start + if self.is_big_endian { width - 1 } else { 0 })
    }
}
