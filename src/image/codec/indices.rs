//! Files whose pixels are labels.

use crate::error::{Error, Result, guarded, library_call};
use crate::image::geometry::Size;
use crate::image::ifd::Ifd;
use crate::image::plane::zeroed;
use png::ColorType;
use std::io::Cursor;
use tiff::decoder::DecodingResult;

/// The stored numbers of a picture: not scaled, and not looked up in a palette.
pub(crate) struct Indices {
    pub size: Size,
    pub values: IndexValues,
}

/// Row after row.
pub(crate) enum IndexValues {
    Narrow(Vec<u8>),
    Wide(Vec<u16>),
}

impl Indices {
    /// Takes a PNG, a GIF or a TIFF file.
    pub fn decode(file: &[u8], max_pixels: u64) -> Result<Self> {
        guarded("decode", || match file {
            [0xff, 0xd8, ..] => {
                Err(Error::corrupt("it is a JPEG file, whose compression changes labels")
                    .help("save masks as PNG files"))
            }
            [b'G', b'I', b'F', ..] => gif(file, max_pixels),
            _ if Ifd::new(file).is_some() => tiff(file, max_pixels),
            _ => png(file, max_pixels),
        })
    }
}

fn has_colours(what: impl std::fmt::Debug) -> Error {
    Error::corrupt(format!("a mask must be grey or have a palette, but it is {what:?}"))
        .help("turn its colours into class numbers first")
}

/// The first channel of each pixel, if the colour channels are all equal and any alpha is `opaque`.
fn only_channel<T: Copy + PartialEq>(
    values: Vec<T>,
    colour: ColorType,
    opaque: T,
) -> Result<Vec<T>> {
    let (channels, has_alpha) =
        (colour.samples(), matches!(colour, ColorType::GrayscaleAlpha | ColorType::Rgba));
    let label = |pixel: &[T]| {
        let (colours, alpha) = pixel.split_at(channels - usize::from(has_alpha));
        (colours.iter().all(|&own| own == pixel[0]) && alpha.iter().all(|&own| own == opaque))
            .then_some(pixel[0])
    };
    match channels {
        1 => Ok(values),
        _ => values
            .chunks_exact(channels)
            .map(label)
            .collect::<Option<_>>()
            .ok_or_else(|| has_colours(colour)),
    }
}

fn png(file: &[u8], max_pixels: u64) -> Result<Indices> {
    let damaged = |cause| Error::corrupt(cause).context("it is not a whole PNG file");
    let mut reader = library_call("PNG", || png::Decoder::new(Cursor::new(file)).read_info())?
        .map_err(damaged)?;
    let size = Size { width: reader.info().width as usize, height: reader.info().height as usize };
    super::check_size(size, max_pixels)?;
    let mut bytes = zeroed(reader.output_buffer_size().unwrap_or(0))?;
    let frame = library_call("PNG", || reader.next_frame(&mut bytes))?.map_err(damaged)?;
    if (frame.width, frame.height) != reader.info().size() {
        return Err(Error::corrupt("its first frame does not fill it"));
    }
    let values = match frame.bit_depth as usize {
        16 => {
            let values = bytes.as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair));
            IndexValues::Wide(only_channel(values.collect(), frame.color_type, u16::MAX)?)
        }
        8 => IndexValues::Narrow(only_channel(bytes, frame.color_type, u8::MAX)?),
        bits => {
            let mut values = Vec::with_capacity(size.pixels());
            for row in bytes.chunks_exact(frame.line_size).take(size.height) {
                values.extend(
                    (0..size.width).map(|x| row[x * bits / 8] << (x * bits % 8) >> (8 - bits)),
                );
            }
            IndexValues::Narrow(values)
        }
    };
    Ok(Indices { size, values })
}

fn gif(file: &[u8], max_pixels: u64) -> Result<Indices> {
    let damaged = |cause| Error::corrupt(cause).context("it is not a whole GIF file");
    let mut decoder = library_call("GIF", || gif::Decoder::new(file))?.map_err(damaged)?;
    let size = Size { width: decoder.width().into(), height: decoder.height().into() };
    super::check_size(size, max_pixels)?;
    let first = library_call("GIF", || {
        decoder.next_frame_info().map(|frame| frame.map(|own| (own.width, own.height)))
    })?;
    if first.map_err(damaged)? != Some((decoder.width(), decoder.height())) {
        return Err(Error::corrupt("its first frame does not fill it"));
    }
    let mut values = zeroed(size.pixels())?;
    library_call("GIF", || decoder.read_into_buffer(&mut values))?.map_err(damaged)?;
    Ok(Indices { size, values: IndexValues::Narrow(values) })
}

fn tiff(file: &[u8], max_pixels: u64) -> Result<Indices> {
    let damaged = |cause| Error::corrupt(cause).context("it is not a whole grey TIFF file");
    let mut decoder = library_call("TIFF", || tiff::decoder::Decoder::new(Cursor::new(file)))?
        .map_err(damaged)?;
    let (width, height) = decoder.dimensions().map_err(damaged)?;
    let size = Size { width: width as usize, height: height as usize };
    super::check_size(size, max_pixels)?;
    let colour = decoder.colortype().map_err(damaged)?;
    if !matches!(colour, tiff::ColorType::Gray(8 | 16 | 32)) || decoder.more_images() {
        return Err(Error::corrupt(format!(
            "a TIFF mask must be one page of grey with 8 to 32 bits, but it begins with {colour:?}"
        )));
    }
    fn narrowed<T: TryInto<u16>>(values: Vec<T>) -> Option<IndexValues> {
        values
            .into_iter()
            .map(|value| value.try_into().ok())
            .collect::<Option<_>>()
            .map(IndexValues::Wide)
    }
    let values = match library_call("TIFF", || decoder.read_image())?.map_err(damaged)? {
        DecodingResult::U8(values) => Some(IndexValues::Narrow(values)),
        DecodingResult::U16(values) => Some(IndexValues::Wide(values)),
        DecodingResult::I16(values) => narrowed(values),
        DecodingResult::U32(values) => narrowed(values),
        DecodingResult::I32(values) => narrowed(values),
        _ => None,
    };
    let values =
        values.ok_or_else(|| Error::corrupt("its labels are not all integers from 0 to 65,535"))?;
    Ok(Indices { size, values })
}
