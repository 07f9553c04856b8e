//! JPEG's arithmetic, bit for bit as libjpeg-turbo does it by default.

mod dct;
mod round_trip;
mod upsample;
mod ycc;

pub(crate) use round_trip::round_trip;
