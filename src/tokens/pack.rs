//! Packing several sequences into each row.

use super::ids::{self, TokenId};
use super::labels::IGNORE_INDEX;
use super::pad::{PaddingOptions, TokenBatch};
use super::sequence::Sequence;
use crate::array::Array;
use crate::collate::Collate;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::plan::{Lengths, Packing, Packs, Segment};
use crate::row::{Row, Rows};

/// The sequences, or parts of them, that share a row.
#[derive(Clone, Debug)]
pub struct Pack {
    segments: Vec<Sequence>,
    width: usize,
}

/// A batch of `B` packed rows of `L` tokens: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PackedTokens<T = Array<i64>, C = Array<i32>> {
    /// `[B, L]`. A row that is not full ends in the pad id.
    pub input_ids: T,
    /// `[B, L]`, counting from 0 in each segment.
    pub position_ids: T,
    /// `[B, L]`: each row's segments count from 1, and its padding is 0.
    pub segment_ids: T,
    /// `[B, L]`, padded with −100, if the samples have any or they are [shifted](TokenBatch::shifted_labels).
    pub token_labels: Option<T>,
    /// Where each segment begins among all `B × L` tokens, and then their number, as FlashAttention's
    /// `cu_seqlens` has it. A row's padding is a segment of its own.
    pub cumulative_lengths: C,
    /// The longest of those segments. It stays on the host.
    pub max_length: usize,
}

impl Pack {
    /// The segments are not empty, and fit.
    pub(super) fn new(segments: Vec<Sequence>, width: usize) -> Self {
        Self { segments, width }
    }

    /// The row's segments, in order. Each has at least one token.
    pub fn segments(&self) -> &[Sequence] {
        &self.segments
    }

    /// How many tokens the row could hold.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Each segment's length, and then the padding's if there is any.
    fn lengths(&self) -> impl Iterator<Item = usize> {
        let segment_lengths = self.segments.iter().map(|segment| segment.tokens.len());
        segment_lengths
            .clone()
            .chain([self.width - segment_lengths.sum::<usize>()])
            .filter(|&len| len > 0)
    }
}

fn cut(mut sequence: Sequence, piece: Segment, packs: &Packs) -> Result<Sequence> {
    let (planned, len) = (packs.lengths.as_slice()[piece.number as usize], sequence.tokens.len());
    if len.min(packs.lengths.cap.map_or(len, |cap| cap as usize)) != planned as usize {
        return Err(Error::corrupt(format!(
            "it has {len} tokens, but its length was given as {planned}"
        )));
    }
    sequence.check_token_labels()?;
    sequence.cut(piece.tokens);
    Ok(sequence)
}

impl Dataset<Sequence> {
    /// Packs the sequences into rows, so that almost nothing is padding. Every token is in exactly
    /// one row.
    ///
    /// The rows are planned here, once, in 16 bytes a sequence. They are the samples of the result,
    /// which is shuffled, mixed and batched like any dataset. After a [`shuffle`](Self::shuffle),
    /// random sequences share a row; otherwise neighbours do, and shards are still read block by
    /// block. The result keeps the shuffle.
    ///
    /// A sequence that lies in several rows is loaded once, and kept for the others: with its block,
    /// or else in up to a quarter of the [memory budget](Self::memory_budget). A warning says
    /// when that is too little, as it is for a large dataset of books under a full shuffle.
    ///
    /// ```
    /// use forebay::Dataset;
    /// use forebay::tokens::{Lengths, Packing, Sequence, TokenBatch};
    ///
    /// let texts = Dataset::from_vec([vec![1], vec![2, 2], vec![3, 3, 3]].map(Sequence::new).into());
    /// let rows = texts.clone().pack(Lengths::of(&texts)?, Packing::BestFit(4));
    /// let batch = rows.batch(2).collate(TokenBatch::with_pad_id(0)).blocking().next().unwrap()?;
    /// assert_eq!(batch.input_ids.as_slice(), [3, 3, 3, 1, 2, 2, 0, 0]);
    /// assert_eq!(batch.cumulative_lengths.as_slice(), [0, 3, 4, 6, 8]);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn pack(self, lengths: Lengths, packing: Packing) -> Dataset<Pack> {
        self.packed((lengths, packing), cut, |segments, packs| Pack {
            segments,
            width: packs.width as usize,
        })
    }
}

/// Makes a `[B, L]` array. `write` is called for each segment, with its id (from 1), and with `None`
/// for each row's padding.
fn fill_segments<I: TokenId>(
    packs: &[Pack],
    rows: &Rows,
    write: impl Fn(Option<(&Sequence, i64)>, &mut [I]),
) -> Result<Array<I>> {
    let mut array = rows.unwritten(&[packs[0].width])?;
    for (pack, mut rest) in packs.iter().zip(array.as_mut_slice().chunks_exact_mut(packs[0].width))
    {
        for segment in pack.segments.iter().zip(1..) {
            write(Some(segment), rest.split_off_mut(..segment.0.tokens.len()).expect("they fit"));
        }
        write(None, rest);
    }
    Ok(array)
}

impl<I: TokenId> Collate<Pack> for TokenBatch<I> {
    type Buffer = ();
    type Part = Pack;
    type Output = PackedTokens<Array<I>>;

    fn start(&self, _: &Rows) -> Result<()> {
        match self.options == PaddingOptions::default() && self.tasks.names().len() == 0 {
            true => self.check_pad_id(),
            false => Err(Error::config(
                "packed rows take no setting for padding or truncation, and no tasks",
            )),
        }
    }

    fn write(&self, _: &(), pack: Pack, _: &mut Row) -> Result<Pack> {
        for (segment, number) in pack.segments.iter().zip(1..) {
            ids::check::<I>(segment, self.vocabulary.as_ref())
                .map_err(|error| error.context(format!("segment {number}")))?;
        }
        Ok(pack)
    }

    fn finish(&self, _: (), packs: Vec<Pack>, rows: &Rows) -> Result<Self::Output> {
        let width = packs[0].width;
        if packs.iter().any(|pack| pack.width != width)
            || i32::try_from(packs.len() * width).is_err()
        {
            return Err(Error::config(
                "its rows must have one width, and fewer than 2^31 tokens in all",
            ));
        }
        let lengths: Vec<_> = [0].into_iter().chain(packs.iter().flat_map(Pack::lengths)).collect();
        let (mut cumulative_lengths, mut end) = (rows.array(&[lengths.len()])?, 0);
        for (out, len) in cumulative_lengths.as_mut_slice().iter_mut().zip(&lengths) {
            end += *len as i32;
            *out = end;
        }
        let has_labels = self.shifts_labels
            || packs.iter().flat_map(Pack::segments).any(|segment| segment.token_labels.is_some());
        let token_labels = || {
            fill_segments(&packs, rows, |segment, out| match segment {
                Some((segment, _)) => self.write_labels(segment, out),
                None => out.fill(I::from_i64(IGNORE_INDEX)),
            })
            .inspect(|labels| self.warn_of_unlabeled(labels, rows))
        };
        Ok(PackedTokens {
            input_ids: fill_segments(&packs, rows, |segment, out| match segment {
                Some((segment, _)) => I::write(&segment.tokens, out),
                None => out.fill(I::from_i64(self.pad_id)),
            })?,
            position_ids: fill_segments(&packs, rows, |_, out| {
                out.iter_mut().zip(0..).for_each(|(out, index)| *out = I::from_i64(index))
            })?,
            segment_ids: fill_segments(&packs, rows, |segment, out| {
                out.fill(I::from_i64(segment.map_or(0, |segment| segment.1)))
            })?,
            token_labels: has_labels.then(token_labels).transpose()?,
            cumulative_lengths,
            max_length: lengths.into_iter().max().unwrap_or(0),
        })
    }
}
