//! Typed transforms, and the registry behind them.

mod distributions;
mod fused;
mod objects;
mod parity;
mod registry;
mod samples;

use crate::support::all;
use forebay::transform::{Image, Registry, Sample, Transform};
use forebay::{Array, Dataset, Result};

/// Its values count up from 0.
fn ramp(height: usize, width: usize) -> Array<u8> {
    Array::from_vec(&[height, width], (0..height * width).map(|n| n as u8).collect()).unwrap()
}

fn image(height: usize, width: usize) -> Image {
    Image::new(ramp(height, width)).unwrap()
}

fn apply<S: Sample>(registry: &Registry, transform: impl Transform, mut sample: S) -> Result<S> {
    let mut rng =
        all(Dataset::from_fn(1, Ok).par_map(|_, row| Ok(row.rng().clone())).blocking()).remove(0);
    registry.apply(&transform, &mut sample, &mut rng).map(|()| sample)
}
