//! Padding samples of different shapes to one.

use super::collator::Collate;
use super::ragged::IntoRows;
use super::stack::common_shape;
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::parallel;
use crate::row::{Row, Rows};

/// Pads vectors or [`Array`]s of any rank at their ends, and stacks them into [`Padded`].
///
/// By default it pads the first axis with zeros, to the batch's longest. The other axes must agree.
///
/// ```
/// use forebay::{Dataset, PadBatch};
///
/// let clips = Dataset::from_vec(vec![vec![0.5f32, 0.25, 0.125], vec![1.0]]);
/// let batch = clips.batch(2).collate(PadBatch::new().mask()).blocking().next().unwrap()?;
/// assert_eq!(batch.values.as_slice(), [0.5, 0.25, 0.125, 1.0, 0.0, 0.0]);
/// assert_eq!(batch.lengths.as_slice(), [3, 1]);
/// assert_eq!(batch.mask.as_ref().unwrap().row(1), [1, 0, 0]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PadBatch {
    axes: Vec<usize>,
    value: f64,
    length: Option<usize>,
    multiple: usize,
    has_mask: bool,
}

/// A batch of `B` padded samples: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Padded<V = Array<f32>, L = Array<i64>, M = Array<u8>> {
    /// One sample a row.
    pub values: V,
    /// `[B]`: each sample's own length. With `K` padded axes it is `[B, K]`.
    pub lengths: L,
    /// After [`PadBatch::mask`]: `B` and then the padded axes, with 1 for a value and 0 for padding.
    pub mask: Option<M>,
}

crate::macros::defaults!(PadBatch);

impl PadBatch {
    /// The defaults.
    pub fn new() -> Self {
        Self { axes: vec![0], value: 0.0, length: None, multiple: 1, has_mask: false }
    }

    /// Pads these axes of a sample, in rising order: `[1]` suits a spectrogram of shape `[bins, frames]`.
    pub fn axes(self, axes: impl Into<Vec<usize>>) -> Self {
        Self { axes: axes.into(), ..self }
    }

    /// Pads with this value, which the samples' type must be able to hold.
    pub fn value(self, value: f64) -> Self {
        Self { value, ..self }
    }

    /// Pads every batch to this length. A longer sample is an error.
    pub fn length(self, length: usize) -> Self {
        Self { length: Some(length), ..self }
    }

    /// Rounds the padded length up to a multiple of this.
    pub fn multiple_of(self, multiple: usize) -> Self {
        Self { multiple, ..self }
    }

    /// Adds the [mask](Padded::mask).
    pub fn mask(self) -> Self {
        Self { has_mask: true, ..self }
    }

    fn filler<E: Element>(&self) -> Result<E> {
        E::from_float(self.value).ok_or_else(|| {
            Error::config(format!("{} cannot hold the padding {}", E::NAME, self.value))
        })
    }

    /// The lengths of the padded axes.
    fn lengths<'a>(&'a self, shape: &'a [usize]) -> impl Iterator<Item = usize> {
        self.axes.iter().map(|&axis| shape[axis])
    }

    fn padded_shape<E: Element>(&self, samples: &[Array<E>], rows: &Rows) -> Result<Vec<usize>> {
        let padded = |axis: usize| {
            let longest = samples.iter().map(|sample| sample.shape()[axis]).max().unwrap_or(0);
            self.length
                .unwrap_or(longest)
                .checked_next_multiple_of(self.multiple)
                .unwrap_or(usize::MAX)
        };
        let lengths: Vec<_> = self.axes.iter().map(|&axis| (axis, padded(axis))).collect();
        let with_padding = |sample: &Array<E>| {
            let mut shape = sample.shape().to_vec();
            lengths.iter().for_each(|&(axis, length)| shape[axis] = length);
            shape
        };
        common_shape(rows, samples.iter().map(with_padding)).map_err(|error| {
            error.because("that is after padding").help("`PadBatch::axes` pads other axes")
        })
    }
}

/// Gives `write` each run of `out` that a sample of shape `own` covers, in order. The rest of `out`,
/// whose shape is `padded`, becomes `filler`.
fn pad<E: Copy>(
    own: &[usize],
    padded: &[usize],
    filler: E,
    out: &mut [E],
    write: &mut impl FnMut(&mut [E]),
) {
    let inner: usize = padded[1..].iter().product();
    let (kept, rest) = out.split_at_mut(own[0] * inner);
    rest.fill(filler);
    if own[1..] == padded[1..] {
        return write(kept);
    }
    for out in kept.chunks_exact_mut(inner.max(1)) {
        pad(&own[1..], &padded[1..], filler, out, write);
    }
}

impl<T: IntoRows> Collate<T> for PadBatch {
    type Buffer = ();
    type Part = Array<T::Element>;
    type Output = Padded<Array<T::Element>>;

    fn start(&self, _: &Rows) -> Result<()> {
        match self.multiple > 0 && !self.axes.is_empty() && self.axes.is_sorted_by(|a, b| a < b) {
            true => self.filler::<T::Element>().map(drop),
            false => {
                Err(Error::config(format!("{self:?} needs rising axes and a positive multiple")))
            }
        }
    }

    fn write(&self, _: &(), sample: T, _: &mut Row) -> Result<Self::Part> {
        let sample = sample.into_rows();
        let shape = sample.shape();
        if let Some(axis) = self.axes.last().filter(|&&axis| axis >= shape.len()) {
            return Err(Error::config(format!("its shape {shape:?} has no axis {axis} to pad")));
        }
        match self.length.filter(|&length| self.lengths(shape).any(|own| own > length)) {
            Some(length) => {
                Err(Error::config(format!("its shape {shape:?} is longer than {length}"))
                    .help("cut it in a `par_map`, or leave out `PadBatch::length`"))
            }
            None => Ok(sample),
        }
    }

    fn finish(&self, _: (), samples: Vec<Self::Part>, rows: &Rows) -> Result<Self::Output> {
        let (shape, filler) = (self.padded_shape(&samples, rows)?, self.filler()?);
        let mut values = rows.unwritten(&shape)?;
        let (out, len) = (values.as_mut_slice(), shape.iter().product::<usize>().max(1));
        let threads = parallel::threads_for(size_of_val(out));
        parallel::for_each(threads, out.chunks_exact_mut(len).zip(&samples), |(out, sample)| {
            let mut rest = sample.as_slice();
            pad(sample.shape(), &shape, filler, out, &mut |run| {
                run.copy_from_slice(
                    rest.split_off(..run.len()).expect("the runs make up the sample"),
                );
            });
        });

        let axes = [self.axes.len()];
        let mut lengths = rows.unwritten(if axes == [1] { &[] } else { &axes })?;
        let each = samples.iter().flat_map(|sample| self.lengths(sample.shape()));
        lengths.as_mut_slice().iter_mut().zip(each).for_each(|(out, length)| *out = length as i64);

        let padded = Vec::from_iter(self.lengths(&shape));
        let mut mask = self.has_mask.then(|| rows.unwritten(&padded)).transpose()?;
        let outs = mask.iter_mut().flat_map(|mask| {
            mask.as_mut_slice().chunks_exact_mut(padded.iter().product::<usize>().max(1))
        });
        for (out, sample) in outs.zip(&samples) {
            pad(&Vec::from_iter(self.lengths(sample.shape())), &padded, 0, out, &mut |run| {
                run.fill(1)
            });
        }
        Ok(Padded { values, lengths, mask })
    }
}
