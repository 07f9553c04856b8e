//! The project's own JPEG decoder. Its pixels are bit for bit those of libjpeg-turbo's defaults.

mod bitstream;
mod blocks;
mod dct;
mod entropy;
mod frame;
mod huffman;
mod markers;
mod progressive;
mod region;
mod round_trip;
mod scan_header;
mod seek_points;
mod upsample;
mod ycc;

pub(super) use frame::Frame;
pub(super) use markers::{EOI, Jpeg};
pub(super) use region::Decoder;
pub(crate) use round_trip::round_trip;
pub(super) use seek_points::SeekPoints;
