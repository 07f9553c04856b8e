//! The project's own JPEG decoder. Its pixels are bit for bit those of libjpeg-turbo's defaults.

mod dct;
mod entropy;
mod frame;
mod huffman;
mod markers;
mod points;
mod region;
mod round_trip;
mod samples;
mod stream;
mod upsample;
mod ycc;

pub(super) use frame::Frame;
pub(super) use markers::{END, Jpeg};
pub(super) use points::Points;
pub(super) use region::Decoder;
pub(crate) use round_trip::round_trip;
