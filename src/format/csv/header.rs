//! Which row of a delimited file is its header, if any is.

use super::dialect::{Row, filled, is_number};
use crate::error::{Error, Result};
use crate::format::input::Options;
use crate::format::names::{is_file_name, is_path_name, plain_name};
use crate::image::is_image;

pub(super) struct Header {
    /// The number of rows above it, such as a title.
    pub titles: usize,
    /// `None` if the data follows those rows at once.
    pub cells: Option<Vec<String>>,
}

fn file_column(row: &Row) -> Option<usize> {
    let picture = row.1.iter().position(|cell| is_image(cell.as_bytes()));
    picture.or_else(|| row.1.iter().position(is_file_name))
}

/// Whether `rows[0]` is a header, judged by how it differs from the rows below. `None` if both
/// readings are plausible.
fn is_header(rows: &[Row]) -> Option<bool> {
    let (top, below) = (&rows[0].1, &rows[1..]);
    let column = |place| {
        below.iter().filter_map(move |row| row.1.get(place)).filter(|cell| !cell.is_empty())
    };
    let all_are =
        |place, test: fn(&str) -> bool| column(place).next().is_some() && column(place).all(test);
    let cells = || top.iter().enumerate().filter(|cell| !cell.1.is_empty());
    let is_missing =
        |cell: &str| ["na", "nan", "null", "none", ""].contains(&plain_name(cell).as_str());
    let names_values = |(place, cell): (usize, &str)| {
        !is_number(cell) && !is_missing(cell) && all_are(place, is_number)
            || !is_file_name(cell) && all_are(place, is_file_name)
    };
    if file_column(&rows[0]).is_some() {
        return Some(false);
    } else if cells().any(names_values) {
        return Some(true);
    }
    let numbers: Vec<_> = cells().filter(|cell| is_number(cell.1)).collect();
    let counts_from =
        |first: usize| numbers.iter().zip(first..).all(|(cell, n)| cell.1 == n.to_string());
    let is_year = |cell: &str| cell.parse().is_ok_and(|year: u32| (1800..2200).contains(&year));
    let heads_no_years = |&(place, cell): &(usize, &str)| is_year(cell) && !all_are(place, is_year);
    let is_value = |(place, cell): (usize, &str)| {
        is_number(cell)
            || is_missing(cell)
            || cell.split(' ').count() > 2
            || column(place).any(|other| other == cell)
    };
    if numbers.is_empty()
        || numbers.iter().all(heads_no_years) && numbers.len() > 1
        || top[0].is_empty() && counts_from(0)
    {
        Some(true)
    } else if numbers.len() > 1 && counts_from(0) {
        // pandas names columns 0, 1, 2 by default. Above fractions, they are hardly data.
        let is_fraction = |cell: &str| cell.contains('.');
        numbers.iter().any(|cell| all_are(cell.0, is_fraction)).then_some(true)
    } else {
        cells().all(is_value).then_some(false)
    }
}

impl Header {
    /// `first` are the first rows of a table of `width` columns.
    pub fn find(first: &[Row], width: usize, options: &Options) -> Result<Self> {
        let cells_of = |row: &Row| Some(row.1.iter().map(str::to_owned).collect());
        if let Some(has_header) = options.header {
            let titles = first.iter().take(1).filter(|row| row.1[0].starts_with("sep=")).count();
            return Ok(Self {
                titles,
                cells: first.get(titles).filter(|_| has_header).and_then(cells_of),
            });
        }
        let names_paths = |cell: &str| match &options.path_column {
            Some(given) => plain_name(given) == plain_name(cell),
            None => is_path_name(cell),
        };
        let data = first.iter().position(|row| row.1.len() >= width && file_column(row).is_some());
        if let Some((data, column)) = data.and_then(|data| Some((data, file_column(&first[data])?)))
            && let Some(titles) = first[..data.min(4)]
                .iter()
                .position(|row| row.1.len() >= width && row.1.get(column).is_some_and(names_paths))
        {
            return Ok(Self { titles, cells: cells_of(&first[titles]) });
        }
        // A title is narrower than the header below it.
        let fullest = first[..data.unwrap_or(first.len())].iter().map(|row| filled(&row.1)).max();
        let is_wide =
            |row: &Row| row.1.len() >= width && filled(&row.1) + 1 >= fullest.unwrap_or(0);
        let is_title = |row: &Row| {
            filled(&row.1) < width.min(2) && !row.1[0].is_empty() && !is_number(&row.1[0])
        };
        let wide = first.iter().position(|row| is_wide(row) && !is_title(row));
        let Some(top) = wide.into_iter().chain(data).min().or(first.first().map(|_| 0)) else {
            return Ok(Self { titles: 0, cells: None });
        };
        // R leaves out the header's first cell, above the rows' numbers.
        if top == 1
            && first[0].1.len() + 1 == width
            && width > 2
            && first[1..].iter().all(|row| is_number(&row.1[0]))
        {
            let cells = [""].into_iter().chain(&first[0].1).map(str::to_owned).collect();
            return Ok(Self { titles: 0, cells: Some(cells) });
        }
        match is_header(&first[top..]) {
            Some(true) => Ok(Self { titles: top, cells: cells_of(&first[top]) }),
            Some(false) => Ok(Self { titles: top, cells: None }),
            None => Err(Error::config(format!(
                "line {} could be the header or the first row",
                first[top].0
            ))
            .help("say which with `Records::header`")),
        }
    }

    /// The names of the columns. An empty one has none.
    pub fn names(&self, first: &[Row], width: usize) -> Vec<String> {
        if let Some(cells) = &self.cells {
            return cells.iter().map(|cell| cell.to_lowercase()).collect();
        }
        let paths = first.get(self.titles).and_then(file_column);
        let name = |column| match paths {
            Some(paths) if paths == column => "path",
            Some(_) if width == 2 => "label",
            _ => "",
        };
        (0..width).map(|column| name(column).to_owned()).collect()
    }
}
