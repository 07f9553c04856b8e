//! A scan's header, and the segments before it that say how it is coded.

use std::ops::Range;

/// What holds from one scan to the next, unless a segment changes it.
#[derive(Clone, Copy, Default)]
pub(super) struct ScanSettings<'a> {
    /// The frame header's entries, each of which begins with a component's id.
    pub components: &'a [[u8; 3]],
    huffman_tables: [[Option<&'a [u8]>; 4]; 2],
    restart_interval: u16,
}

impl<'a> ScanSettings<'a> {
    /// Takes in a DHT or DRI segment.
    pub fn read(&mut self, marker: u8, mut body: &'a [u8]) -> Option<()> {
        if marker == 0xdd {
            self.restart_interval = u16::from_be_bytes(body.try_into().ok()?);
            return Some(());
        }
        (marker == 0xc4).then_some(())?;
        while let Some(&kind) = body.split_off_first() {
            let symbols: usize = body.get(..16)?.iter().map(|&count| usize::from(count)).sum();
            let table = body.split_off(..16 + symbols).filter(|_| symbols <= 256)?;
            let class = self.huffman_tables.get_mut(usize::from(kind >> 4))?;
            *class.get_mut(usize::from(kind & 15))? = Some(table);
        }
        Some(())
    }
}

#[derive(Clone)]
pub(super) struct ScanComponent<'a> {
    /// Its place among the frame's.
    pub number: usize,
    /// Its DC and AC tables as a DHT segment has them: 16 counts, and then the symbols.
    pub huffman_tables: [Option<&'a [u8]>; 2],
}

#[derive(Clone)]
pub(super) struct ScanHeader<'a> {
    /// In the frame's order.
    pub components: Vec<ScanComponent<'a>>,
    /// The coefficients that it codes, in zigzag order.
    pub band: Range<usize>,
    /// The lowest bit that the scan before has given of them, or 0 if there was none.
    pub high_bit: u8,
    /// The lowest bit that this one gives.
    pub low_bit: u8,
    /// The rest of the file, from the first coded byte.
    pub data: &'a [u8],
    pub settings: ScanSettings<'a>,
}

impl<'a> ScanHeader<'a> {
    /// The next scan's. `rest` begins with a marker.
    pub fn find(mut rest: &'a [u8], mut settings: ScanSettings<'a>) -> Option<Self> {
        loop {
            let &[0xff, marker, high, low, ref after @ ..] = rest else { return None };
            let len = usize::from(u16::from_be_bytes([high, low])).checked_sub(2)?;
            let body;
            (body, rest) = after.split_at_checked(len)?;
            match marker {
                0xda => return Self::parse(body, rest, settings),
                0xe1..=0xed | 0xfe => {} // Metadata and comments.
                _ => settings.read(marker, body)?,
            }
        }
    }

    fn parse(body: &[u8], data: &'a [u8], settings: ScanSettings<'a>) -> Option<Self> {
        let &[count @ 1..=3, ref listed @ .., first, last @ ..=63, bits] = body else {
            return None;
        };
        (listed.len() == 2 * usize::from(count) && first <= last).then_some(())?;
        let mut known = settings.components.iter().enumerate();
        let component = |&[id, tables]: &[u8; 2]| {
            let table = |class: usize, number: u8| {
                settings.huffman_tables[class].get(usize::from(number)).copied()
            };
            Some(ScanComponent {
                number: known.find(|(_, entry)| entry[0] == id)?.0,
                huffman_tables: [table(0, tables >> 4)?, table(1, tables & 15)?],
            })
        };
        Some(Self {
            components: listed.as_chunks().0.iter().map(component).collect::<Option<_>>()?,
            band: first.into()..usize::from(last) + 1,
            high_bit: bits >> 4,
            low_bit: bits & 15,
            data,
            settings,
        })
    }

    /// The MCUs between restart markers, or else all the scan's `mcus`.
    pub fn restart_interval(&self, mcus: usize) -> usize {
        if self.settings.restart_interval == 0 {
            mcus
        } else {
            self.settings.restart_interval.into()
        }
    }
}
