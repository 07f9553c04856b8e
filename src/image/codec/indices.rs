//! PNG files whose pixels are labels.

use crate::error::{Error, Result, guarded, library_call};
use crate::image::geometry::Size;
use crate::image::plane::zeroed;
use png::ColorType;

/// The stored numbers of a grey or palette PNG: not scaled, and not looked up.
pub(crate) fn decode_indices(file: &[u8], max_pixels: u64) -> Result<(Size, Vec<u16>)> {
    let damaged = |cause| Error::corrupt(cause).context("it is not a whole PNG file");
    guarded("decode", || {
        let mut reader =
            library_call("PNG", || png::Decoder::new(std::io::Cursor::new(file)).read_info())?
                .map_err(damaged)?;
        let info = reader.info();
        let size = Size { width: info.width as usize, height: info.height as usize };
        if !matches!(info.color_type, ColorType::Grayscale | ColorType::Indexed) {
            return Err(Error::corrupt(format!(
                "a mask must be grey or have a palette, but it is {:?}",
                info.color_type
            )));
        }
        super::check_size(size, max_pixels)?;
        let mut bytes = zeroed(reader.output_buffer_size().unwrap_or(0))?;
        let frame = library_call("PNG", || reader.next_frame(&mut bytes))?.map_err(damaged)?;
        if (frame.width, frame.height) != reader.info().size() {
            return Err(Error::corrupt("its first frame does not fill it"));
        }
        let (bits, mut values) = (frame.bit_depth as usize, Vec::with_capacity(size.pixels()));
        for row in bytes.chunks_exact(frame.line_size).take(size.height) {
            values.extend((0..size.width).map(|x| match bits {
                16 => u16::from_be_bytes([row[2 * x], row[2 * x + 1]]),
                _ => u16::from(row[x * bits / 8] << (x * bits % 8) >> (8 - bits)),
            }));
        }
        Ok((size, values))
    })
}
