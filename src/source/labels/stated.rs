//! The class names that Hugging Face's `ClassLabel` columns state.

use super::numbering::{Labels, Numbering};
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::format::Table;
use std::collections::HashMap;
use std::sync::Arc;

type ByColumn = Vec<(String, Vec<String>)>;

/// The different statements that a table's shards make.
pub(super) struct Stated {
    table: Arc<dyn Table>,
    /// Each with the first shard that makes it.
    statements: Vec<(usize, ByColumn)>,
    /// Each shard's place in `statements`.
    places: Vec<usize>,
}

impl Stated {
    /// Needs the I/O runtime.
    pub async fn of(table: Arc<dyn Table>) -> Result<Self> {
        runtime::blocking(move || {
            let (mut statements, mut places, mut known) = (Vec::new(), Vec::new(), HashMap::new());
            for (shard, hash) in table
                .shards()
                .details()
                .map(|details| details.map(|details| details.classes))
                .enumerate()
            {
                if !known.contains_key(&hash) {
                    statements.push((
                        shard,
                        if hash == Some(0) { vec![] } else { table.class_names(shard)? },
                    ));
                }
                places.push(*known.entry(hash).or_insert(statements.len() - 1));
            }
            Ok(Self { table, statements, places })
        })
        .await
    }

    /// The first shard's columns of classes.
    pub fn columns(&self) -> Vec<&str> {
        self.statements[0].1.iter().map(|column| column.0.as_str()).collect()
    }

    fn names(&self, statement: usize, field: &str) -> Option<&Vec<String>> {
        self.statements[statement]
            .1
            .iter()
            .find(|column| column.0.eq_ignore_ascii_case(field))
            .map(|column| &column.1)
    }

    /// The first shard's names, with every shard's numbers as they are.
    pub fn as_numbers(&self, field: &str) -> Labels {
        Labels::numbers(vec![field.into()], self.names(0, field).cloned().unwrap_or_default())
    }

    /// The labels of `field` in one list of classes: the `given` one, or else all the shards' names
    /// in the order in which they come. The flag says whether any number changes its meaning.
    /// `None` if no shard has names for the field.
    pub fn unified(&self, field: &str, given: Option<&[String]>) -> Result<Option<(Labels, bool)>> {
        let lists: Vec<_> =
            (0..self.statements.len()).map(|statement| self.names(statement, field)).collect();
        let Some(&first) = lists.iter().flatten().next() else { return Ok(None) };
        if given.is_none() && lists.iter().flatten().all(|&list| list == first) {
            return Ok(Some((Labels::numbers(vec![field.into()], first.clone()), false)));
        }
        let mut classes = given.map(<[_]>::to_vec).unwrap_or_default();
        let mut known: HashMap<_, _> = classes.iter().cloned().zip(0..).collect();
        let mut maps = Vec::<Vec<i64>>::new();
        for (list, (shard, _)) in lists.iter().zip(&self.statements) {
            let place = || self.table.shards().place(*shard);
            let list = list.ok_or_else(|| {
                Error::config(format!(
                    "the shards name the classes of `{field}` differently, and {} not at all",
                    place()
                ))
                .help("`ImageRecords::labels_as_numbers` takes the numbers as they are")
            })?;
            let label = |name: &String| match known.get(name) {
                Some(&label) => Ok(label),
                None if given.is_some() => Err(Error::config(format!(
                    "the class `{name}` of {} is not among `ImageRecords::classes`",
                    place()
                ))),
                None => {
                    classes.push(name.clone());
                    Ok(*known.entry(name.clone()).or_insert(classes.len() as i64 - 1))
                }
            };
            maps.push(list.iter().map(label).collect::<Result<_>>()?);
        }
        let renumbers =
            maps.iter().any(|map| map.iter().zip(0..).any(|(&label, own)| label != own));
        let (starts, places) = (self.table.shards().starts.clone(), self.places.clone());
        let numbering = Numbering::PerShard { starts, places, labels: maps };
        Ok(Some((
            Labels { fields: vec![field.into()], classes, numbering, is_doubtful: false },
            renumbers,
        )))
    }
}
