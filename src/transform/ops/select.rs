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

    /// Drops the values of the objects that are not kept. Each object has `per_object` values.
    pub(in crate::transform) fn retain_values<T>(
        &self,
        values: &mut Vec<T>,
        per_object: usize,
        what: &str,
    ) -> Result<()> {
        self.check(values.len() / per_object, what)?;
        let mut flags = self.0.iter().flat_map(|&flag| std::iter::repeat_n(flag, per_object));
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
        if kept.len() < self.0.len() { index_select(array, 0, &kept) } else { Ok(()) }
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
        index_select(
            array,
            axis,
            &(0..self.0).map(|n| n * last / (self.0 - 1).max(1)).collect::<Vec<_>>(),
        )
    }
}

fn index_select<E: Element>(array: &mut Array<E>, axis: usize, indices: &[usize]) -> Result<()> {
    let mut shape = array.shape().to_vec();
    let (len, inner) = (
        std::mem::replace(&mut shape[axis], indices.len()),
        shape[axis + 1..].iter().product::<usize>(),
    );
    let mut values = Vec::with_capacity(shape.iter().product());
    for outer in array.as_slice().chunks_exact((len * inner).max(1)) {
        indices.iter().for_each(|index| values.extend_from_slice(&outer[index * inner..][..inner]));
    }
    Array::from_vec(&shape, values).map(|selected| *array = selected)
}
