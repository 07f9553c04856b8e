//! What a field holds, over all the records.

use crate::error::Result;
use crate::record::{Record, Value, read};
use crate::source::opened::Opened;
use crate::source::read::scan;
use std::collections::BTreeSet;

/// A value as the name of a class. A tar member may end in a line break.
pub(super) fn name_in(value: &Value) -> Option<&str> {
    match value {
        Value::Bool(truth) => Some(if *truth { "true" } else { "false" }),
        Value::Bytes(_) => value.text().map(str::trim),
        _ => value.text(),
    }
    .filter(|name| !name.is_empty())
}

/// A number that is not whole.
fn is_fraction(value: &Value) -> bool {
    read::<i64>(value).is_none()
        && read::<f64>(value).is_some_and(|number| number.fract().abs() > 0.0)
}

#[derive(Default)]
pub(super) struct Census {
    /// How many records have a value.
    pub count: u64,
    /// The different texts.
    pub names: BTreeSet<String>,
    pub integers: BTreeSet<i64>,
    pub has_booleans: bool,
    /// The first value of each of these kinds, as messages show it, and its record's index.
    pub word: Option<(String, u64)>,
    pub fraction: Option<(String, u64)>,
    pub compound: Option<(String, u64)>,
}

impl Census {
    /// It is taken before any filter, so that all subsets number their classes alike.
    pub async fn of(opened: &Opened, field: &str) -> Result<Self> {
        let (path, mut census) = (field.to_owned(), Self::default());
        let value = move |record: Record, _| {
            Ok(record.find(&path).ok().and_then(Result::ok).map(|value| value.into_owned()))
        };
        let add = |index, value: Option<Value>| {
            value.inspect(|value| census.add(index, value));
            Ok(())
        };
        scan(opened.only(&[field.to_owned()])?, value, add).await?;
        Ok(census)
    }

    fn add(&mut self, index: u64, value: &Value) {
        let (name, integer) = (name_in(value), read::<i64>(value));
        let first = match value {
            _ if integer.is_some() => None,
            _ if is_fraction(value) => Some(&mut self.fraction),
            _ if name.is_some() => Some(&mut self.word),
            Value::Null | Value::Float(_) | Value::Text(_) => return,
            _ => {
                self.compound.get_or_insert_with(|| (value.describe(), index));
                return;
            }
        };
        if let Some(first) = first {
            first.get_or_insert_with(|| (value.describe(), index));
        }
        self.count += 1;
        self.has_booleans |= matches!(value, Value::Bool(_));
        self.integers.extend(integer);
        if let Some(name) = name.filter(|&name| !self.names.contains(name)) {
            self.names.insert(name.to_owned());
        }
    }

    /// Whether no value comes twice, among enough for that to mean something.
    pub fn are_all_different(&self) -> bool {
        self.count > 2 && self.names.len().max(self.integers.len()) as u64 == self.count
    }

    /// Whether the values number the rows, from 0 or from 1.
    pub fn is_an_index(&self) -> bool {
        let span = self.integers.first().zip(self.integers.last());
        self.integers.len() as u64 == self.count
            && span.is_some_and(|(&first, &last)| {
                matches!(first, 0 | 1) && last.abs_diff(first) + 1 == self.count
            })
    }

    /// Whether the values are sentences, of which few come twice.
    pub fn is_prose(&self) -> bool {
        let words: usize = self.names.iter().map(|name| name.split_whitespace().count()).sum();
        words >= 3 * self.names.len() && self.names.len() as u64 * 2 > self.count
    }
}

/// Two names that differ only in letter case, in Unicode form, or in spaces and full stops at
/// their ends. Single letters do not count, since `a` and `A` are classes of handwriting.
pub(super) fn look_alikes(names: &[String]) -> Option<[&String; 2]> {
    let mut seen = std::collections::HashMap::new();
    names.iter().filter(|name| name.chars().count() > 1).find_map(|name| {
        let folded = unicode_normalization::UnicodeNormalization::nfkc(name.as_str());
        let folded = folded.collect::<String>().trim_matches([' ', '.']).to_lowercase();
        Some([seen.insert(folded, name)?, name])
    })
}
