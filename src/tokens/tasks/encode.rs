//! From a sample's labels to a batch's.

use super::{Kind, Task, Tasks};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::record::{Value, read};
use crate::row::Rows;
use crate::tokens::labels::TaskLabels;
use crate::tokens::sequence::Sequence;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A label's value, or for a float its bits.
pub(in crate::tokens) type Code = i64;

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

fn is_missing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Float(number) => number.is_nan(),
        _ => value.text().is_some_and(|text| text.trim().is_empty()),
    }
}

impl Task {
    fn label_in<'a>(&self, sequence: &'a Sequence) -> Result<Option<Cow<'a, Value>>> {
        let value =
            match (sequence.labels.iter().rfind(|label| label.0 == self.name), &sequence.record) {
                (Some((_, value)), _) => Some(Cow::Borrowed(value)),
                (None, Some(record)) => record.in_column(&self.name)?,
                (None, None) => None,
            };
        Ok(value.filter(|value| !is_missing(value)))
    }

    fn unfit(&self, value: &Value, what: &str) -> Error {
        Error::corrupt(format!("its label `{}` is {}, not {what}", self.name, value.describe()))
    }

    pub(super) fn class_in(&self, sequence: &Sequence) -> Result<Option<Class>> {
        let Some(value) = self.label_in(sequence)? else { return Ok(None) };
        let class = match (&*value, value.text()) {
            (&Value::Integer(number), _) => Some(Class::Number(number)),
            (&Value::Bool(truth), _) => Some(Class::Number(truth.into())),
            (_, Some(name)) => Some(Class::Name(name.into())),
            _ => read::<i64>(&value).map(|number| Class::Number(number.into())),
        };
        class.map(Some).ok_or_else(|| self.unfit(&value, "a string or an integer"))
    }
}

impl Tasks {
    fn missing(&self, task: &Task) -> Code {
        if task.kind == Kind::Float { self.ignore_float.to_bits().into() } else { self.ignore }
    }

    fn number(&self, task: &Task, value: &Value) -> Result<Code> {
        let code = match (task.kind, value) {
            _ if is_missing(value) => Some(self.missing(task)),
            (Kind::Float, &Value::Bool(truth)) => Some(f32::from(truth).to_bits().into()),
            (Kind::Float, _) => read::<f32>(value)
                .map(|x| if x.is_nan() { self.missing(task) } else { x.to_bits().into() }),
            (_, &Value::Bool(truth)) => Some(truth.into()),
            _ => read(value),
        };
        code.ok_or_else(|| {
            task.unfit(value, if task.kind == Kind::Float { "a number" } else { "an integer" })
        })
    }

    fn class_number(&self, task: &Task, sequence: &Sequence) -> Result<Code> {
        if task.classes.is_empty() {
            return Err(Error::config(format!("the task `{}` has no classes yet", task.name))
                .help("`Tasks::fit` finds them"));
        }
        let Some(class) = task.class_in(sequence)?.map(Class::into_name) else {
            return Ok(self.ignore);
        };
        task.numbers.get(&class).copied().ok_or_else(|| {
            Error::corrupt(format!(
                "its label `{}` is {class:?}, which is not among the {} classes that were fitted",
                task.name,
                task.classes.len()
            ))
        })
    }

    /// The labels of all tasks, one after another.
    pub(in crate::tokens) fn encode(&self, sequence: &Sequence) -> Result<Vec<Code>> {
        let mut codes = Vec::with_capacity(self.tasks.len());
        for task in self.tasks.iter().filter(|_| self.is_labeled) {
            if task.kind == Kind::Class {
                codes.push(self.class_number(task, sequence)?);
                continue;
            }
            match (task.label_in(sequence)?, task.len) {
                (None, len) => codes.resize(codes.len() + len.unwrap_or(1), self.missing(task)),
                (Some(value), None) => codes.push(self.number(task, &value)?),
                (Some(value), Some(len)) => {
                    let items = value.items().filter(|items| items.len() == len);
                    for item in
                        &*items.ok_or_else(|| task.unfit(&value, &format!("a list of {len}")))?
                    {
                        codes.push(self.number(task, item)?);
                    }
                }
            }
        }
        Ok(codes)
    }

    /// `codes` has what `encode` gave for each row.
    pub(in crate::tokens) fn gather(
        &self,
        codes: &[&[Code]],
        rows: &Rows,
    ) -> Result<BTreeMap<String, TaskLabels>> {
        fn filled<E: Element>(
            shape: &[usize],
            values: impl Iterator<Item = E>,
            rows: &Rows,
        ) -> Result<Array<E>> {
            let mut array = rows.array(shape)?;
            array.as_mut_slice().iter_mut().zip(values).for_each(|(out, value)| *out = value);
            Ok(array)
        }
        let (codes, mut end) = (if self.is_labeled { codes } else { &[] }, 0);
        let gather = |task: &Task| {
            let shape: Vec<_> =
                [codes.len()].into_iter().chain(task.len.filter(|_| self.is_labeled)).collect();
            let own = end..end + task.len.unwrap_or(1);
            end = own.end;
            let values = codes.iter().flat_map(|row| &row[own.clone()]).copied();
            let labels = match task.kind {
                Kind::Float => TaskLabels::Floats(filled(
                    &shape,
                    values.map(|bits| f32::from_bits(bits as u32)),
                    rows,
                )?),
                _ => TaskLabels::Integers(filled(&shape, values, rows)?),
            };
            Ok((task.name.clone(), labels))
        };
        self.tasks.iter().map(gather).collect()
    }
}
