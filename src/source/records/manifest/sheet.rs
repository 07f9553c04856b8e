//! One manifest's rows, in little more memory than its text.

use crate::error::{Error, Result};
use crate::record::Value;
use crate::source::folder::is_image;

/// What people call a column of paths, without case, spaces or punctuation.
const PATH_NAMES: [&str; 12] = [
    "path",
    "filepath",
    "filename",
    "file",
    "imagepath",
    "imgpath",
    "imagefile",
    "imagename",
    "image",
    "img",
    "relpath",
    "relativepath",
];

#[derive(Default)]
pub(super) struct Sheet {
    pub names: Vec<String>,
    /// Whether each row is one cell, a JSON object.
    is_json: bool,
    text: String,
    /// Where each cell ends.
    ends: Vec<usize>,
    /// Each row's line in the file.
    pub lines: Vec<u64>,
}

pub(super) fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_path_name(name: &str) -> bool {
    PATH_NAMES.contains(&plain_name(name).as_str())
}

impl Sheet {
    pub fn of_json_lines(text: &str) -> Result<Self> {
        let mut sheet = Self { is_json: true, ..Self::default() };
        for (row, line) in text.lines().map(str::trim).zip(1..).filter(|row| !row.0.is_empty()) {
            let object: serde_json::Map<_, _> = serde_json::from_str(row).map_err(|error| {
                Error::corrupt(format!(
                    "line {line} is not a JSON object: {}",
                    error.to_string().replace("line 1 ", "")
                ))
            })?;
            let fresh =
                object.into_iter().map(|field| field.0).filter(|name| !sheet.names.contains(name));
            let fresh: Vec<_> = fresh.take(4096usize.saturating_sub(sheet.names.len())).collect();
            sheet.names.extend(fresh);
            sheet.push(line, [row]);
        }
        Ok(sheet)
    }

    pub fn push<'a>(&mut self, line: u64, cells: impl IntoIterator<Item = &'a str>) {
        self.lines.push(line);
        for cell in cells {
            self.text.push_str(cell);
            self.ends.push(self.text.len());
        }
    }

    pub fn shrink(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
        self.lines.shrink_to_fit();
    }

    fn cell(&self, cell: usize) -> &str {
        &self.text[cell.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[cell]]
    }

    pub fn fields(&self, row: usize) -> Vec<(String, Value)> {
        if self.is_json {
            let mut object: serde_json::Map<_, _> = serde_json::from_str(self.cell(row))
                .expect("each row was parsed when the file was opened");
            // As in any table, a row has every column.
            for name in &self.names {
                object.entry(name).or_insert(serde_json::Value::Null);
            }
            return Value::fields_of(object);
        }
        let cells = (row * self.names.len()..).map(|cell| Value::Text(self.cell(cell).into()));
        self.names.iter().cloned().zip(cells).collect()
    }

    /// The column of paths: the one that is `given`, or else the one that its name or its first
    /// value gives away. A table of other things has none.
    pub fn path_column(&self, given: Option<&str>) -> Result<Option<String>> {
        if let Some(given) = given {
            let found = self.names.iter().find(|name| plain_name(name) == plain_name(given));
            return found
                .cloned()
                .map(Some)
                .ok_or_else(|| Error::config(crate::record::missing(given, self.names.iter())));
        }
        let first = if self.lines.is_empty() { vec![] } else { self.fields(0) };
        let images = first
            .iter()
            .filter(|(_, value)| value.text().is_some_and(|text| is_image(text.as_bytes())));
        let images: Vec<_> = images.map(|field| &field.0).collect();
        let named: Vec<_> = self.names.iter().filter(|name| is_path_name(name)).collect();
        let both: Vec<_> = named.iter().copied().filter(|name| images.contains(name)).collect();
        match [both, images, named].iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some([one, other, ..]) => Err(Error::config(format!(
                "both `{one}` and `{other}` could be the column of paths"
            ))
            .help("name one with `Records::path_column`")),
            found => Ok(found.map(|names| names[0].clone())),
        }
    }
}
