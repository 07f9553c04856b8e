//! One task, and how its label is read from a sample.

use crate::error::{Error, Result};
use crate::record::{Value, read};
use crate::tokens::sequence::Sequence;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum TaskKind {
    Class,
    Integer,
    Float,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Task {
    pub name: String,
    pub kind: TaskKind,
    /// The length of each label, if the labels are lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub len: Option<usize>,
    /// The class names in the order of their ids. It is empty until they are fitted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    #[serde(skip)]
    pub class_ids: HashMap<String, i64>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Number(i128),
    Name(String),
}

impl Class {
    pub fn into_name(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Name(name) => name,
        }
    }
}

pub(super) fn is_missing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Float(number) => number.is_nan(),
        _ => value.text().is_some_and(|text| text.trim().is_empty()),
    }
}

impl Task {
    pub fn set_classes(&mut self, classes: Vec<String>) {
        self.class_ids = classes.iter().cloned().zip(0..).collect();
        self.classes = classes;
    }

    pub fn label_in<'a>(&self, sequence: &'a Sequence) -> Result<Option<Cow<'a, Value>>> {
        let value =
            match (sequence.labels.iter().rfind(|label| label.0 == self.name), &sequence.record) {
                (Some((_, value)), _) => Some(Cow::Borrowed(value)),
                (None, Some(record)) => record.in_column(&self.name)?,
                (None, None) => None,
            };
        Ok(value.filter(|value| !is_missing(value)))
    }

    pub fn wrong_type(&self, value: &Value, what: &str) -> Error {
        Error::corrupt(format!("its label `{}` is {}, not {what}", self.name, value.describe()))
    }

    pub fn class_in(&self, sequence: &Sequence) -> Result<Option<Class>> {
        let Some(value) = self.label_in(sequence)? else { return Ok(None) };
        let class = match (&*value, value.text()) {
            (&Value::Integer(number), _) => Some(Class::Number(number)),
            (&Value::Bool(flag), _) => Some(Class::Number(flag.into())),
            (_, Some(name)) => Some(Class::Name(name.into())),
            _ => read::<i64>(&value).map(|number| Class::Number(number.into())),
        };
        class.map(Some).ok_or_else(|| self.wrong_type(&value, "a string or an integer"))
    }
}
