//! The cells of a CSV row, in one string rather than one each.

#[derive(Clone, Default)]
pub(crate) struct TextCells {
    text: String,
    /// Where each cell ends.
    ends: Vec<usize>,
}

impl TextCells {
    /// `None` unless the cells are UTF-8.
    pub fn new<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut text = Vec::new();
        let append = |cell| {
            text.extend_from_slice(cell);
            text.len()
        };
        let ends: Vec<_> = cells.map(append).collect();
        let text = String::from_utf8(text).ok()?;
        ends.iter().all(|&end| text.is_char_boundary(end)).then_some(Self { text, ends })
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(super) fn get(&self, place: usize) -> Option<&str> {
        let end = *self.ends.get(place)?;
        Some(&self.text[place.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }
}
