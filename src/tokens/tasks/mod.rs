//! What a model is to predict for each row.

mod encode;
mod file;

pub(super) use encode::Code;

use super::IGNORE;
use super::sequence::Sequence;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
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
    tasks: Vec<Task>,
    ignore: i64,
    ignore_float: f32,
    is_labeled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Class,
    Integer,
    Float,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Task {
    name: String,
    kind: Kind,
    /// The length of a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    len: Option<usize>,
    /// It is empty until they are fitted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<String>,
    #[serde(skip)]
    numbers: HashMap<String, i64>,
}

impl Task {
    fn set_classes(&mut self, classes: Vec<String>) {
        self.numbers = classes.iter().cloned().zip(0..).collect();
        self.classes = classes;
    }
}

impl Default for Tasks {
    fn default() -> Self {
        Self { tasks: vec![], ignore: IGNORE, ignore_float: IGNORE as f32, is_labeled: true }
    }
}

impl Tasks {
    /// No tasks so far.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, name: impl Into<String>, kind: Kind, len: Option<usize>) -> Self {
        self.tasks.push(Task {
            name: name.into(),
            kind,
            len,
            classes: vec![],
            numbers: HashMap::new(),
        });
        self
    }

    /// Adds a task whose strings or integers are numbered from 0, in sorted order, by [`fit`](Self::fit).
    pub fn class(self, name: impl Into<String>) -> Self {
        self.with(name, Kind::Class, None)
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
        self.with(name, Kind::Integer, None)
    }

    /// Adds a task of `f32`.
    pub fn float(self, name: impl Into<String>) -> Self {
        self.with(name, Kind::Float, None)
    }

    /// Adds a task with a list of `len` integers for each row.
    pub fn integers(self, name: impl Into<String>, len: usize) -> Self {
        self.with(name, Kind::Integer, Some(len))
    }

    /// Adds a task with a list of `len` floats for each row.
    pub fn floats(self, name: impl Into<String>, len: usize) -> Self {
        self.with(name, Kind::Float, Some(len))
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

    /// A task's classes, in the order of their numbers, if it has any.
    pub fn classes(&self, task: &str) -> Option<&[String]> {
        self.tasks
            .iter()
            .find(|known| known.name == task && !known.classes.is_empty())
            .map(|task| &task.classes[..])
    }

    /// Finds the classes of each class task that has none yet, in one blocking pass. Integers sort
    /// as numbers, and strings by code point. Fails if such a task has no label at all.
    pub fn fit(mut self, sequences: &Dataset<Sequence>) -> Result<Self> {
        let is_open = |task: &Task| task.kind == Kind::Class && task.classes.is_empty();
        let open: Vec<_> = self.tasks.iter().filter(|task| is_open(task)).cloned().collect();
        let mut seen = vec![BTreeSet::new(); open.len()];
        if !open.is_empty() {
            let look = move |sequence| {
                open.iter().map(|task| task.class_in(&sequence)).collect::<Result<Vec<_>>>()
            };
            sequences.scan(look, |classes| {
                seen.iter_mut().zip(classes).for_each(|(seen, class)| seen.extend(class))
            })?;
        }
        for (task, seen) in self.tasks.iter_mut().filter(|task| is_open(task)).zip(seen) {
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

    pub(super) fn check(&self) -> Result<()> {
        for (place, task) in self.tasks.iter().enumerate() {
            let problem = match task {
                _ if self.tasks[..place].iter().any(|other| other.name == task.name) => {
                    "is declared twice"
                }
                Task { len: Some(0 | 0x100_0001..), .. } => "needs lists of 1 to 2^24 values",
                Task { kind: Kind::Class, len: Some(_), .. } => "cannot have lists of classes",
                _ if task.numbers.len() < task.classes.len() => "has a class twice",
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
