//! The padding collator.

use super::ids::{self, TokenId};
use super::labels::{IGNORE_INDEX, TaskLabels};
use super::sequence::Sequence;
use super::tasks::{EncodedLabel, Tasks};
use super::vocabulary::Vocabulary;
use crate::array::Array;
use crate::collate::{Collate, Stack};
use crate::error::{Error, Result};
use crate::row::{Row, Rows};
use crate::warning::warn;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The width of a batch's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Padding {
    /// The length of the batch's longest sequence.
    #[default]
    Longest,
    /// A fixed length. A longer row is an error, unless it is [truncated](TokenBatch::truncate).
    Fixed(usize),
    /// No padding. All sequences of a batch must have the same length.
    None,
}

/// One end of a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// The beginning. Padding there moves each row's first token away from position 0.
    Left,
    /// The end.
    #[default]
    Right,
}

/// Pads [`Sequence`]s into [`PaddedTokens`], as Hugging Face's `tokenizer.pad` does. Given
/// [`Pack`](super::Pack)s, it makes [`PackedTokens`](super::PackedTokens).
///
/// ```
/// use forebay::Dataset;
/// use forebay::tokens::{Sequence, TokenBatch};
///
/// let rows = Dataset::from_vec(vec![Sequence::new(vec![5, 6, 7]), Sequence::new(vec![8])]);
/// let batch = rows.batch(2).collate(TokenBatch::with_pad_id(0)).blocking().next().unwrap()?;
/// assert_eq!(batch.input_ids.as_slice(), [5, 6, 7, 8, 0, 0]);
/// assert_eq!(batch.attention_mask.as_slice(), [1, 1, 1, 1, 0, 0]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TokenBatch<I = i64> {
    pub(super) pad_id: i64,
    pub(super) vocabulary: Option<Vocabulary>,
    pub(super) options: PaddingOptions,
    pub(super) tasks: Tasks,
    pub(super) shifts_labels: bool,
    /// How many rows have had nothing to learn.
    unlabeled_rows: Arc<AtomicU64>,
    id: PhantomData<I>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PaddingOptions {
    padding: Padding,
    multiple: Option<usize>,
    side: Side,
    truncation: Option<(usize, Side)>,
    kept_end_token: Option<i64>,
}

/// A batch of `B` rows of `L` tokens: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PaddedTokens<T = Array<i64>, L = TaskLabels, R = Array<i64>> {
    /// `[B, L]`
    pub input_ids: T,
    /// `[B, L]`: 1 for a token, and 0 for padding.
    pub attention_mask: T,
    /// `[B, L]`, padded with −100, if the samples have any or they are [shifted](TokenBatch::shifted_labels).
    pub token_labels: Option<T>,
    /// Each task's labels, by the task's name.
    pub labels: BTreeMap<String, L>,
    /// `[B]`: each row's [`id`](Sequence::id), or else its index in its source.
    pub row_ids: R,
}

impl TokenBatch {
    /// Pads with the vocabulary's [pad token](Vocabulary::pad_id), and takes any id outside the
    /// vocabulary as a corrupt sample. Fails if there is no pad token.
    pub fn new(vocabulary: &Vocabulary) -> Result<Self> {
        Ok(Self { vocabulary: Some(vocabulary.clone()), ..Self::with_pad_id(vocabulary.pad_id()?) })
    }

    /// Pads with `pad_id`, and checks the ids against no vocabulary.
    pub fn with_pad_id(pad_id: i64) -> Self {
        Self {
            pad_id,
            vocabulary: None,
            options: PaddingOptions::default(),
            tasks: Tasks::new(),
            shifts_labels: false,
            unlabeled_rows: Arc::default(),
            id: PhantomData,
        }
    }
}

impl<I: TokenId> TokenBatch<I> {
    /// Sets the width of the rows.
    pub fn padding(mut self, padding: Padding) -> Self {
        self.options.padding = padding;
        self
    }

    /// Rounds the padded width up to a multiple of this.
    pub fn multiple_of(mut self, multiple: usize) -> Self {
        self.options.multiple = Some(multiple);
        self
    }

    /// Sets where the padding goes.
    pub fn side(mut self, side: Side) -> Self {
        self.options.side = side;
        self
    }

    /// Cuts longer rows to `max_length` tokens, dropping those at `side`. By default nothing is cut.
    pub fn truncate(mut self, max_length: usize, side: Side) -> Self {
        self.options.truncation = Some((max_length, side));
        self
    }

    /// Lets a row that is truncated on the right still end in the token `id`: the first one that would
    /// be dropped takes the row's last place. It keeps its label, unless the cut lies among ignored ones.
    pub fn keep_end_token(mut self, id: i64) -> Self {
        self.options.kept_end_token = Some(id);
        self
    }

    /// Makes `token_labels` the targets of a language model: each token's is the next token of its
    /// document, or that token's label if the sample has labels. A document's last token gets −100.
    ///
    /// Leave it out for a model that shifts the labels itself, as those of `transformers` do.
    pub fn shifted_labels(self) -> Self {
        Self { shifts_labels: true, ..self }
    }

    /// Sets the labels that each row has.
    pub fn tasks(self, tasks: Tasks) -> Self {
        Self { tasks, ..self }
    }

    /// Sets the type of the ids, the mask and the token labels.
    pub fn dtype<J: TokenId>(self) -> TokenBatch<J> {
        let Self { pad_id, vocabulary, options, tasks, shifts_labels, unlabeled_rows, .. } = self;
        TokenBatch {
            pad_id,
            vocabulary,
            options,
            tasks,
            shifts_labels,
            unlabeled_rows,
            id: PhantomData,
        }
    }

    /// Writes a sample's token labels, or else the ignore value.
    pub(super) fn write_labels(&self, sample: &Sequence, out: &mut [I]) {
        match (&sample.token_labels, out.split_last_mut()) {
            (_, Some((last, others))) if self.shifts_labels => {
                I::write(&sample.targets().slice(1..sample.tokens.len()), others);
                *last = I::from_i64(sample.next_label.unwrap_or(IGNORE_INDEX));
            }
            (Some(labels), _) => I::write(labels, out),
            (None, _) => out.fill(I::from_i64(IGNORE_INDEX)),
        }
    }

    /// Warns of the rows of a labelled batch that have no label: of the first, the tenth, and so on.
    pub(super) fn warn_of_unlabeled(&self, labels: &Array<I>, rows: &Rows) {
        let ignored = I::from_i64(IGNORE_INDEX);
        let is_ignored = |label: &I| *label == ignored;
        for slot in (0..rows.slice.real).filter(|&slot| labels.row(slot).iter().all(is_ignored)) {
            let count = self.unlabeled_rows.fetch_add(1, Relaxed) + 1;
            if count == 10u64.pow(count.ilog10()) {
                let name = rows.name(slot);
                warn(format!(
                    "{name} has no token label in a labelled batch, so it trains nothing; such rows so far: {count}"
                ));
            }
        }
    }

    pub(super) fn check_pad_id(&self) -> Result<()> {
        match (-I::MAX_ID - 1..=I::MAX_ID).contains(&self.pad_id.into()) {
            true => Ok(()),
            false => Err(Error::config(format!(
                "the pad id {} does not fit {}",
                self.pad_id,
                std::any::type_name::<I>()
            ))),
        }
    }

    fn round_to_multiple(&self, width: usize) -> Result<usize> {
        let multiple = self.options.multiple.unwrap_or(1);
        width.checked_next_multiple_of(multiple).ok_or_else(|| {
            Error::config(format!("{width} cannot be rounded to a multiple of {multiple}"))
        })
    }

    fn width(&self, samples: &[PreparedSequence], rows: &Rows) -> Result<usize> {
        let (lengths, first) = (
            samples.iter().map(|sample| sample.sequence.tokens.len()),
            samples[0].sequence.tokens.len(),
        );
        match self.options.padding {
            Padding::Longest => self.round_to_multiple(lengths.max().unwrap_or(0)),
            Padding::Fixed(width) => self.round_to_multiple(width),
            Padding::None => match lengths.enumerate().find(|row| row.1 != first) {
                None => Ok(first),
                Some((slot, len)) => {
                    let problem = format!(
                        "it has {len} tokens and is not to be padded, but {} has {first}",
                        rows.name(0)
                    );
                    Err(rows.blame(slot, "collate", Error::config(problem)))
                }
            },
        }
    }

    /// Makes a `[B, width]` array. `write` fills each sample's part of its row, and `pad` the rest.
    fn padded(
        &self,
        samples: &[PreparedSequence],
        (width, pad): (usize, i64),
        rows: &Rows,
        write: impl Fn(&Sequence, &mut [I]),
    ) -> Result<Array<I>> {
        let mut array = rows.unwritten(&[width])?;
        let samples = samples.iter().map(|sample| &sample.sequence);
        for (sample, out) in samples.zip(array.as_mut_slice().chunks_exact_mut(width.max(1))) {
            let (content, padding) = match self.options.side {
                Side::Right => out.split_at_mut(sample.tokens.len()),
                Side::Left => {
                    let (padding, content) = out.split_at_mut(width - sample.tokens.len());
                    (content, padding)
                }
            };
            write(sample, content);
            padding.fill(I::from_i64(pad));
        }
        Ok(array)
    }
}

/// A sample that has been checked and truncated.
#[derive(Debug)]
pub struct PreparedSequence {
    sequence: Sequence,
    encoded_labels: Vec<EncodedLabel>,
    id: i64,
}

impl<I: TokenId> Collate<Sequence> for TokenBatch<I> {
    type Buffer = ();
    type Part = PreparedSequence;
    type Output = PaddedTokens<Array<I>>;

    fn start(&self, _: &Rows) -> Result<()> {
        self.check_pad_id().and(self.round_to_multiple(0)).and(self.tasks.check())
    }

    fn write(&self, _: &(), mut sample: Sequence, row: &mut Row) -> Result<PreparedSequence> {
        sample.check_token_labels()?;
        match (self.options.truncation, sample.tokens.len()) {
            (Some((max_length, Side::Right)), _) => {
                sample.truncate_right(max_length, self.options.kept_end_token)
            }
            (Some((max_length, Side::Left)), len) if len > max_length => {
                sample.cut(len - max_length..len)
            }
            _ => {}
        }
        sample.check_has_labels()?;
        if let Padding::Fixed(width) = self.options.padding
            && sample.tokens.len() > self.round_to_multiple(width)?
        {
            return Err(Error::config(format!(
                "it has {} tokens, but the fixed length is {width}",
                sample.tokens.len()
            ))
            .help("`TokenBatch::truncate` cuts longer rows"));
        }
        ids::check::<I>(&sample, self.vocabulary.as_ref())?;
        let (encoded_labels, id) =
            (self.tasks.encode(&sample)?, sample.id.unwrap_or(row.index() as i64));
        Ok(PreparedSequence { sequence: Sequence { record: None, ..sample }, encoded_labels, id })
    }

    fn finish(&self, _: (), samples: Vec<PreparedSequence>, rows: &Rows) -> Result<Self::Output> {
        let width = self.width(&samples, rows)?;
        let has_labels = self.shifts_labels
            || samples.iter().any(|sample| sample.sequence.token_labels.is_some());
        let token_labels = || {
            self.padded(&samples, (width, IGNORE_INDEX), rows, |sample, out| {
                self.write_labels(sample, out)
            })
            .inspect(|labels| self.warn_of_unlabeled(labels, rows))
        };
        Ok(PaddedTokens {
            input_ids: self.padded(&samples, (width, self.pad_id), rows, |sample, out| {
                I::write(&sample.tokens, out)
            })?,
            attention_mask: self
                .padded(&samples, (width, 0), rows, |_, out| out.fill(I::from_i64(1)))?,
            token_labels: has_labels.then(token_labels).transpose()?,
            labels: self.tasks.stack_labels(
                &samples.iter().map(|sample| &sample.encoded_labels[..]).collect::<Vec<_>>(),
                rows,
            )?,
            row_ids: Collate::<i64>::finish(
                &Stack,
                (),
                samples.iter().map(|sample| sample.id).collect(),
                rows,
            )?,
        })
    }
}
