//! From a record to its label.

use super::census::name_in;
use crate::error::{Error, Result};
use crate::record::Record;
use crate::source::layout::ClassFolders;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Numbering {
    /// Every label is 0.
    #[default]
    None,
    Numbers,
    /// A value that is no name may be a class's number.
    Names(HashMap<String, i64>),
    /// The shards number their classes differently.
    PerShard {
        /// The index of each shard's first sample.
        starts: Vec<u64>,
        /// Each shard's place in `labels`.
        places: Vec<usize>,
        /// The labels that a shard's own numbers stand for.
        labels: Vec<Vec<i64>>,
    },
    Folders(ClassFolders),
}

/// Where the labels of some records come from.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::source) struct Labels {
    /// A record's label is in the first of these that it has.
    pub fields: Vec<String>,
    pub classes: Vec<String>,
    /// Whether the field was taken for want of a better one.
    pub is_doubtful: bool,
    pub(super) numbering: Numbering,
}

impl Labels {
    pub(super) fn numbers(fields: Vec<String>, classes: Vec<String>) -> Self {
        Self { fields, classes, numbering: Numbering::Numbers, ..Self::default() }
    }

    pub(super) fn names(fields: Vec<String>, classes: Vec<String>) -> Self {
        Self {
            fields,
            numbering: Numbering::Names(classes.iter().cloned().zip(0..).collect()),
            classes,
            ..Self::default()
        }
    }

    pub(super) fn folders(folders: ClassFolders) -> Self {
        Self {
            classes: folders.classes.clone(),
            numbering: Numbering::Folders(folders),
            ..Self::default()
        }
    }

    /// The field, or `folders`; `None` if there are no labels.
    pub fn origin(&self) -> Option<&str> {
        match self.numbering {
            Numbering::None => None,
            Numbering::Folders(_) => Some("folders"),
            _ => Some(&self.fields[0]),
        }
    }

    pub fn of(&self, record: &Record, index: u64) -> Result<i64> {
        let field = || match &self.fields[..] {
            [only] => only,
            fields => fields
                .iter()
                .find(|&field| record.fields().any(|own| own == field))
                .unwrap_or(&fields[0]),
        };
        let unknown = |what: String| {
            Error::corrupt(format!(
                "the field `{}` is {what}, which is none of the classes",
                field()
            ))
        };
        let label = || match &self.numbering {
            Numbering::None => Ok(0),
            Numbering::Folders(folders) => Ok(folders.label(record.key().as_bytes())),
            Numbering::Numbers => record.get(field()),
            Numbering::Names(labels) => {
                let value = record.find(field())?.map_err(Error::corrupt)?;
                let by_number = || {
                    record
                        .get(field())
                        .ok()
                        .filter(|label| (0..labels.len() as i64).contains(label))
                };
                let by_name = name_in(&value).and_then(|name| labels.get(name).copied());
                by_name.or_else(by_number).ok_or_else(|| unknown(value.describe()))
            }
            Numbering::PerShard { starts, places, labels } => match record.get::<i64>(field())? {
                hidden @ ..0 => Ok(hidden), // Hugging Face's test sets have -1.
                own => labels[places[starts.partition_point(|&start| start <= index) - 1]]
                    .get(own as usize)
                    .copied()
                    .ok_or_else(|| unknown(own.to_string())),
            },
        };
        label().map_err(|error| match record.get::<Option<bool>>(field()) {
            Ok(None) => error.context("it has no label"),
            _ => error,
        })
    }
}
