//! Encoding each sample's labels as numbers, and stacking those into a batch.

use super::set::Tasks;
use super::task::{Class, Task, TaskKind, is_missing};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::record::{Value, read};
use crate::row::Rows;
use crate::tokens::labels::TaskLabels;
use crate::tokens::sequence::Sequence;
use std::collections::BTreeMap;

/// A class id, an integer, or the bits of an `f32`. One type lets a row's labels share a vector.
pub(in crate::tokens) type EncodedLabel = i64;

impl Tasks {
    fn ignore_value(&self, task: &Task) -> EncodedLabel {
        if task.kind == TaskKind::Float { self.ignore_float.to_bits().into() } else { self.ignore }
    }

    fn encode_number(&self, task: &Task, value: &Value) -> Result<EncodedLabel> {
        let encoded = match (task.kind, value) {
            _ if is_missing(value) => Some(self.ignore_value(task)),
            (TaskKind::Float, &Value::Bool(flag)) => Some(f32::from(flag).to_bits().into()),
            (TaskKind::Float, _) => read::<f32>(value)
                .map(|x| if x.is_nan() { self.ignore_value(task) } else { x.to_bits().into() }),
            (_, &Value::Bool(flag)) => Some(flag.into()),
            _ => read(value),
        };
        encoded.ok_or_else(|| {
            task.wrong_type(
                value,
                if task.kind == TaskKind::Float { "a number" } else { "an integer" },
            )
        })
    }

    fn class_id(&self, task: &Task, sequence: &Sequence) -> Result<EncodedLabel> {
        if task.classes.is_empty() {
            return Err(Error::config(format!("the task `{}` has no classes yet", task.name))
                .help("`Tasks::fit` finds them"));
        }
        let Some(class) = task.class_in(sequence)?.map(Class::into_name) else {
            return Ok(self.ignore);
        };
        task.class_ids.get(&class).copied().ok_or_else(|| {
            Error::corrupt(format!(
                "its label `{}` is {class:?}, which is not among the {} classes that were fitted",
                task.name,
                task.classes.len()
            ))
        })
    }

    /// The labels of all tasks, one after another.
    pub(in crate::tokens) fn encode(&self, sequence: &Sequence) -> Result<Vec<EncodedLabel>> {
        let mut encoded_labels = Vec::with_capacity(self.tasks.len());
        for task in self.tasks.iter().filter(|_| self.is_labeled) {
            if task.kind == TaskKind::Class {
                encoded_labels.push(self.class_id(task, sequence)?);
                continue;
            }
            match (task.label_in(sequence)?, task.len) {
                (None, len) => encoded_labels
                    .resize(encoded_labels.len() + len.unwrap_or(1), self.ignore_value(task)),
                (Some(value), None) => encoded_labels.push(self.encode_number(task, &value)?),
                (Some(value), Some(len)) => {
                    let items = value.items().filter(|items| items.len() == len);
                    for item in &*items
                        .ok_or_else(|| task.wrong_type(&value, &format!("a list of {len}")))?
                    {
                        encoded_labels.push(self.encode_number(task, item)?);
                    }
                }
            }
        }
        Ok(encoded_labels)
    }

    /// Makes one array for each task from the results of `encode` for each row.
    pub(in crate::tokens) fn stack_labels(
        &self,
        encoded_labels: &[&[EncodedLabel]],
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
        let (encoded_labels, mut end) = (if self.is_labeled { encoded_labels } else { &[] }, 0);
        let stack_labels = |task: &Task| {
            let shape: Vec<_> = [encoded_labels.len()]
                .into_iter()
                .chain(task.len.filter(|_| self.is_labeled))
                .collect();
            let columns = end..end + task.len.unwrap_or(1);
            end = columns.end;
            let values = encoded_labels.iter().flat_map(|row| &row[columns.clone()]).copied();
            let labels = match task.kind {
                TaskKind::Float => TaskLabels::Floats(filled(
                    &shape,
                    values.map(|bits| f32::from_bits(bits as u32)),
                    rows,
                )?),
                _ => TaskLabels::Integers(filled(&shape, values, rows)?),
            };
            Ok((task.name.clone(), labels))
        };
        self.tasks.iter().map(stack_labels).collect()
    }
}
