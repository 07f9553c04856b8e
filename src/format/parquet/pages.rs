//! Page headers, which the `parquet` crate reads only as it allocates what they ask for.
//!
//! They are structs in Thrift's compact protocol.

const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub(super) struct PageHeader {
    pub uncompressed: u64,
    /// The number of values in a dictionary page, or else 0.
    pub dictionary_len: u64,
    pub is_dictionary: bool,
    /// The number of values in a data page of version 1.
    pub values: Option<u64>,
    /// The number of rows in a data page of version 2.
    pub rows: Option<u64>,
    /// Whether a data page refers to the dictionary.
    pub uses_dictionary: bool,
    compressed: u64,
    header_len: usize,
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let len = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(rest.split_off(..len)?.iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// Passes a struct, and gives `visit` the path of field ids and the value of each 32-bit integer.
fn read_struct(
    rest: &mut &[u8],
    path: &mut Vec<u64>,
    visit: &mut impl FnMut(&[u64], u64),
) -> Option<()> {
    let mut id = 0u64;
    while let field @ 1.. = *rest.split_off_first()? {
        id = if field >> 4 == 0 {
            varint(rest)? >> 1
        } else {
            id.checked_add(u64::from(field >> 4))?
        };
        path.push(id);
        match field & 15 {
            1 | 2 => {} // A boolean is its type.
            3 => drop(rest.split_off_first()?),
            4 | 6 => drop(varint(rest)?),
            5 => visit(path, varint(rest)? >> 1),
            7 => drop(rest.split_off(..8)?),
            8 => {
                let len = varint(rest)?.try_into().ok()?;
                rest.split_off(..len)?;
            }
            12 if path.len() < MAX_DEPTH => read_struct(rest, path, visit)?,
            _ => return None,
        }
        path.pop();
    }
    Some(())
}

impl PageHeader {
    /// `None` if `bytes` do not begin with a header.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut header, mut rest) = (Self::default(), bytes);
        read_struct(&mut rest, &mut vec![], &mut |path, value| match path {
            [2] => header.uncompressed = value,
            [3] => header.compressed = value,
            [5, 1] => header.values = Some(value),
            [7, 1] => (header.dictionary_len, header.is_dictionary) = (value, true),
            [8, 3] => header.rows = Some(value),
            // PLAIN_DICTIONARY and RLE_DICTIONARY
            [5, 2] | [8, 4] => header.uses_dictionary = matches!(value, 2 | 8),
            _ => {}
        })?;
        Some(Self { header_len: bytes.len() - rest.len(), ..header })
    }

    /// The bytes of the page, with this header.
    pub fn page_len(&self) -> u64 {
        self.compressed.saturating_add(self.header_len as u64)
    }
}

/// The decompressed size of the largest of some consecutive pages. Damage ends the search, and is
/// left for the decoder to report.
pub(super) fn largest(mut pages: &[u8]) -> u64 {
    let mut largest = 0;
    while let Some(header) = PageHeader::parse(pages) {
        largest = header.uncompressed.max(largest);
        pages = pages.get(header.page_len() as usize..).unwrap_or_default();
    }
    largest
}
