//! Keeping some of a sample's objects or frames.

use crate::array::{Array, Element};
use crate::error::{Error, Result};

/// Keeps the objects whose flag is set: their boxes, keypoints, [`Labels`](crate::transform::Labels),
/// and their planes of a mask `[N, H, W]`. A mask of two axes is left alone.
#[derive(Clone, Debug)]
pub struct Keep(pub Vec<bool>);

/// Keeps this many of a video's frames, evenly spaced from the first to the last.
#[derive(Clone, Copy, Debug)]
pub struct UniformTemporalSubsample(pub usize);

impl Keep {
    fn check(&self, count: usize, what: &str) -> Result<()> {
        match self.0.len() {
            objects if objects == count => Ok(()),
            objects => {
                Err(Error::corrupt(format!("the sample has {objects} objects, but {count} {what}")))
            }
        }
    }

    /// `values` has `each` for every object.
    pub(in crate::transform) fn among<T>(
        &self,
        values: &mut Vec<T>,
        each: usize,
        what: &str,
    ) -> Result<()> {
        self.check(values.len() / each, what)?;
        let mut flags = self.0.iter().flat_map(|&flag| std::iter::repeat_n(flag, each));
        values.retain(|_| flags.next() == Some(true));
        Ok(())
    }

    pub(in crate::transform) fn rows<E: Element>(
        &self,
        array: &mut Array<E>,
        what: &str,
    ) -> Result<()> {
        self.check(array.shape()[0], what)?;
        let kept: Vec<_> = (0..self.0.len()).filter(|&row| self.0[row]).collect();
        if kept.len() < self.0.len() { pick(array, 0, &kept) } else { Ok(()) }
    }
}

impl UniformTemporalSubsample {
    pub(in crate::transform) fn frames<E: Element>(&self, array: &mut Array<E>) -> Result<()> {
        let axis = array.shape().len().checked_sub(4).filter(|&axis| array.shape()[axis] > 0);
        let Some(axis) = axis.filter(|_| (1..=1 << 16).contains(&self.0)) else {
            return Err(Error::config(format!(
                "it cannot take {} frames of the shape {:?}",
                self.0,
                array.shape()
            )));
        };
        let last = array.shape()[axis] - 1;
        pick(array, axis, &(0..self.0).map(|n| n * last / (self.0 - 1).max(1)).collect::<Vec<_>>())
    }
}

fn pick<E: Element>(array: &mut Array<E>, axis: usize, places: &[usize]) -> Result<()> {
    let mut shape = array.shape().to_vec();
    let (len, inner) = (
        std::mem::replace(&mut shape[axis], places.len()),
        shape[axis + 1..].iter().product::<usize>(),
    );
    let mut values = Vec::with_capacity(shape.iter().product());
    for outer in array.as_slice().chunks_exact((len * inner).max(1)) {
        places.iter().for_each(|place| values.extend_from_slice(&outer[place * inner..][..inner]));
    }
    Array::from_vec(&shape, values).map(|picked| *array = picked)
}
