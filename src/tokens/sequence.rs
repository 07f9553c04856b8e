//! One row of tokens.

use super::labels::{IGNORE_INDEX, Label};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::record::{Record, Tokens, Value};

/// Tokens and their labels.
///
/// [`Dataset::sequences`] makes them from records, whose other fields are then the tasks' labels.
///
/// ```
/// use forebay::tokens::Sequence;
///
/// let cell = Sequence::new(vec![5, 6, 7]).label("cell_type", "B").label("age", 41.5);
/// let tagged = Sequence::new(vec![5u16, 6]).token_labels(vec![1, 0]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Sequence {
    /// The ids.
    pub tokens: Tokens,
    /// One for each token.
    pub token_labels: Option<Tokens>,
    /// The value for the batch's `row_ids`. If it is `None`, the sample's index in its source is used.
    pub id: Option<i64>,
    pub(super) labels: Vec<(String, Value)>,
    pub(super) record: Option<Record>,
    /// The label of the token that follows, if this is a part of a longer sequence.
    pub(super) next_label: Option<i64>,
    /// Whether it is a corrupt sample once truncation has left it no token to learn.
    pub(super) needs_labels: bool,
}

/// The fields of a record that make a [`Sequence`]. A `&str` converts into one that names the tokens.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fields {
    tokens: String,
    token_labels: Option<String>,
    id: Option<String>,
}

impl Sequence {
    /// A sequence without labels.
    pub fn new(tokens: impl Into<Tokens>) -> Self {
        Self {
            tokens: tokens.into(),
            token_labels: None,
            id: None,
            labels: vec![],
            record: None,
            next_label: None,
            needs_labels: false,
        }
    }

    /// Gives each token a label.
    pub fn token_labels(self, labels: impl Into<Tokens>) -> Self {
        Self { token_labels: Some(labels.into()), ..self }
    }

    /// Sets the value for the batch's `row_ids`.
    pub fn id(self, id: i64) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Gives it the label of one [task](super::Tasks), in place of any that it has.
    pub fn label(mut self, task: impl Into<String>, label: impl Into<Label>) -> Self {
        self.labels.push((task.into(), label.into().0));
        self
    }

    pub(super) fn check_token_labels(&self) -> Result<()> {
        match self.token_labels.as_ref().map(Tokens::len) {
            Some(labels) if labels != self.tokens.len() => Err(Error::corrupt(format!(
                "it has {} tokens, but {labels} token labels",
                self.tokens.len()
            ))),
            _ => Ok(()),
        }
    }

    /// Keeps a range of the tokens and of their labels. `check_token_labels` must have passed.
    pub(super) fn cut(&mut self, range: std::ops::Range<usize>) {
        if range.end < self.tokens.len() {
            self.next_label = Some(self.targets().get(range.end));
        }
        self.token_labels = self.token_labels.as_ref().map(|labels| labels.slice(range.clone()));
        self.tokens = self.tokens.slice(range);
    }

    /// What a language model learns of it: the token labels, or else the tokens.
    pub(super) fn targets(&self) -> &Tokens {
        self.token_labels.as_ref().unwrap_or(&self.tokens)
    }

    /// Keeps the first tokens. The first `end_token` that is dropped takes the last place. It keeps its
    /// label only if the cut lies within the run of labels that it ends. `check_token_labels` must have passed.
    pub(super) fn truncate_right(&mut self, max_length: usize, end_token: Option<i64>) {
        let Some(last) = max_length.checked_sub(1).filter(|_| self.tokens.len() > max_length)
        else {
            return self.cut(0..self.tokens.len().min(max_length));
        };
        let is_end = |&place: &usize| Some(self.tokens.get(place)) == end_token;
        match end_token.and_then(|_| (last..self.tokens.len()).find(is_end)) {
            Some(end) => {
                let ended = |all: &Tokens, value| {
                    Tokens::from([all.slice(0..last).to_vec(), vec![value]].concat())
                };
                self.token_labels = self.token_labels.as_ref().map(|labels| {
                    // Otherwise the row would teach a model to stop within its prompt.
                    let ends_run = (last.saturating_sub(1)..end)
                        .all(|place| labels.get(place) != IGNORE_INDEX);
                    ended(labels, if ends_run { labels.get(end) } else { IGNORE_INDEX })
                });
                self.tokens = ended(&self.tokens, self.tokens.get(end));
            }
            None => self.cut(0..max_length),
        }
        self.next_label = None;
    }

    /// Whether it has token labels, and not all of them are ignored.
    pub(super) fn has_labels(&self) -> bool {
        let extremes = self.token_labels.as_ref().and_then(Tokens::extremes);
        extremes.is_some_and(|extremes| extremes != [IGNORE_INDEX.into(); 2])
    }

    pub(super) fn check_has_labels(&self) -> Result<()> {
        match self.needs_labels && !self.has_labels() {
            false => Ok(()),
            true => Err(Error::corrupt(format!(
                "the {} tokens that truncation leaves have none of the assistant's, so it would train nothing",
                self.tokens.len()
            ))),
        }
    }
}

impl Fields {
    /// Names the list of ids, such as `input_ids`.
    pub fn new(tokens: impl Into<String>) -> Self {
        Self { tokens: tokens.into(), token_labels: None, id: None }
    }

    /// Names a list with a label for each token.
    pub fn token_labels(self, name: impl Into<String>) -> Self {
        Self { token_labels: Some(name.into()), ..self }
    }

    /// Names an integer that identifies each row.
    pub fn id(self, name: impl Into<String>) -> Self {
        Self { id: Some(name.into()), ..self }
    }
}

impl From<&str> for Fields {
    fn from(tokens: &str) -> Self {
        Self::new(tokens)
    }
}

impl Dataset<Record> {
    /// Takes each record as a [`Sequence`]. An Arrow or Parquet list is not copied.
    pub fn sequences(self, fields: impl Into<Fields>) -> Dataset<Sequence> {
        let (fields, classes) = (fields.into(), self.classes().to_vec());
        self.derived("sequences-1", &fields.tokens).converted(classes, move |record, _| {
            [Some(&fields.tokens), fields.token_labels.as_ref(), fields.id.as_ref()]
                .into_iter()
                .flatten()
                .try_for_each(|name| record.check_column(name))?;
            let tokens: Tokens = record.get(&fields.tokens)?;
            Ok(Sequence {
                token_labels: fields
                    .token_labels
                    .as_ref()
                    .map(|name| record.get(name))
                    .transpose()?,
                id: fields.id.as_ref().map(|name| record.get(name)).transpose()?,
                record: Some(record),
                ..Sequence::new(tokens)
            })
        })
    }
}
