//! Declaring a set of tasks, and fitting their classes.

use super::task::{Task, TaskKind};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::tokens::labels::IGNORE_INDEX;
use crate::tokens::sequence::Sequence;
use std::collections::{BTreeSet, HashMap};

/// The declared tasks, each named after the field or the [label](Sequence::label) that it reads.
///
/// A label that is null, NaN or blank becomes the ignore value. Fit the classes once, on the
/// training data, and use the same `Tasks` for every split.
///
/// ```
/// use forebay::Dataset;
/// use forebay::tokens::{Sequence, Tasks};
///
/// let cells = ["T", "B", "NK", "B"].map(|kind| Sequence::new(vec![1]).label("kind", kind));
/// let tasks = Tasks::new().class("kind").fit(&Dataset::from_vec(cells.into()))?;
/// assert_eq!(tasks.classes("kind").unwrap(), ["B", "NK", "T"]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tasks {
    pub(super) tasks: Vec<Task>,
    pub(super) ignore: i64,
    pub(super) ignore_float: f32,
    pub(super) is_labeled: bool,
}

impl Default for Tasks {
    fn default() -> Self {
        Self {
            tasks: vec![],
            ignore: IGNORE_INDEX,
            ignore_float: IGNORE_INDEX as f32,
            is_labeled: true,
        }
    }
}

impl Tasks {
    /// An empty set of tasks.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, name: impl Into<String>, kind: TaskKind, len: Option<usize>) -> Self {
        self.tasks.push(Task {
            name: name.into(),
            kind,
            len,
            classes: vec![],
            class_ids: HashMap::new(),
        });
        self
    }

    /// Adds a task whose strings or integers are numbered from 0, in sorted order, by [`fit`](Self::fit).
    pub fn class(self, name: impl Into<String>) -> Self {
        self.with(name, TaskKind::Class, None)
    }

    /// As [`class`](Self::class), with these classes in this order, which need no fitting.
    pub fn class_of(
        self,
        name: impl Into<String>,
        classes: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let mut tasks = self.class(name);
        tasks
            .tasks
            .last_mut()
            .expect("it was just added")
            .set_classes(classes.into_iter().map(|class| class.to_string()).collect());
        tasks
    }

    /// Adds a task whose integers are delivered as they are.
    pub fn integer(self, name: impl Into<String>) -> Self {
        self.with(name, TaskKind::Integer, None)
    }

    /// Adds a task of `f32`.
    pub fn float(self, name: impl Into<String>) -> Self {
        self.with(name, TaskKind::Float, None)
    }

    /// Adds a task with a list of `len` integers for each row.
    pub fn integers(self, name: impl Into<String>, len: usize) -> Self {
        self.with(name, TaskKind::Integer, Some(len))
    }

    /// Adds a task with a list of `len` floats for each row.
    pub fn floats(self, name: impl Into<String>, len: usize) -> Self {
        self.with(name, TaskKind::Float, Some(len))
    }

    /// Sets what a missing label becomes, in integer and in float tasks. Both default to −100.
    pub fn ignore(self, integer: i64, float: f32) -> Self {
        Self { ignore: integer, ignore_float: float, ..self }
    }

    /// For data with no labels: none is read, and each task gets an empty array.
    pub fn unlabeled(self) -> Self {
        Self { is_labeled: false, ..self }
    }

    /// The tasks' names, in the order in which they were added.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tasks.iter().map(|task| task.name.as_str())
    }

    /// A task's classes, in the order of their ids, if it has any.
    pub fn classes(&self, task: &str) -> Option<&[String]> {
        self.tasks
            .iter()
            .find(|known| known.name == task && !known.classes.is_empty())
            .map(|task| &task.classes[..])
    }

    /// Finds the classes of each class task that has none yet, in one blocking pass. Integers sort
    /// as numbers, and strings by code point. Fails if such a task has no label at all.
    pub fn fit(mut self, sequences: &Dataset<Sequence>) -> Result<Self> {
        let is_unfitted = |task: &Task| task.kind == TaskKind::Class && task.classes.is_empty();
        let unfitted: Vec<_> =
            self.tasks.iter().filter(|task| is_unfitted(task)).cloned().collect();
        let mut seen = vec![BTreeSet::new(); unfitted.len()];
        if !unfitted.is_empty() {
            let read_classes = move |sequence| {
                unfitted.iter().map(|task| task.class_in(&sequence)).collect::<Result<Vec<_>>>()
            };
            sequences.scan(read_classes, |classes| {
                seen.iter_mut().zip(classes).for_each(|(seen, class)| seen.extend(class))
            })?;
        }
        for (task, seen) in self.tasks.iter_mut().filter(|task| is_unfitted(task)).zip(seen) {
            if seen.is_empty() {
                return Err(Error::config(format!(
                    "no sample has a label for the task `{}`",
                    task.name
                )));
            }
            // Shards may hold the same class as a number and as text.
            let mut names = BTreeSet::new();
            task.set_classes(
                seen.into_iter()
                    .map(|class| class.into_name())
                    .filter(|name| names.insert(name.clone()))
                    .collect(),
            );
        }
        Ok(self)
    }

    pub(in crate::tokens) fn check(&self) -> Result<()> {
        for (index, task) in self.tasks.iter().enumerate() {
            let problem = match task {
                _ if self.tasks[..index].iter().any(|other| other.name == task.name) => {
                    "is declared twice"
                }
                Task { len: Some(0 | 0x100_0001..), .. } => "needs lists of 1 to 2^24 values",
                Task { kind: TaskKind::Class, len: Some(_), .. } => "cannot have lists of classes",
                _ if task.class_ids.len() < task.classes.len() => "has a class twice",
                _ if (0..task.classes.len() as i64).contains(&self.ignore) => {
                    "has a class whose number is the ignore value"
                }
                _ => continue,
            };
            return Err(Error::config(format!("the task `{}` {problem}", task.name)));
        }
        Ok(())
    }
}
