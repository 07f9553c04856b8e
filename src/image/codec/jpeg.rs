//! JPEG through zune-jpeg.

use super::corrupt;
use super::jpeg_markers::{END, Jpeg};
use crate::error::{Error, Result};
use crate::image::geometry::{Rect, Rgbx, View, room};
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

/// The decoder must be strict, or it fills what is missing with grey. It is then fussy about
/// metadata and stray bytes too, so it gets a copy without them.
fn tidy(jpeg: &Jpeg, copy: &mut Vec<u8>) {
    copy.clear();
    copy.extend([0xff, 0xd8]);
    for (marker, segment) in &jpeg.segments {
        copy.extend([0xff, *marker]);
        copy.extend_from_slice(segment);
    }
    copy.extend_from_slice(jpeg.scans);
    // A sequential file is complete when its last block is. A progressive one could have more
    // scans, so it needs its own end marker.
    if !jpeg.progressive && !copy.ends_with(&END) {
        copy.extend(END);
    }
}

fn failure(jpeg: &Jpeg, cause: Option<DecodeErrors>, row: usize) -> Error {
    let place = if jpeg.progressive {
        String::new()
    } else {
        format!(", in row {row} of {}", jpeg.size.height)
    };
    match cause {
        Some(cause) if memchr::memmem::find(jpeg.scans, &END).is_some() => {
            let cause = cause.to_string();
            corrupt(format!("the JPEG data is damaged{place}: {}", cause.trim().trim_matches('"')))
        }
        _ => corrupt(format!(
            "the JPEG data is truncated: it ends at byte {}{place}",
            jpeg.file.len()
        )),
    }
}

pub(super) fn decode<'a>(
    jpeg: &Jpeg,
    region: Rect,
    copy: &mut Vec<u8>,
    pixels: &'a mut Vec<Rgbx>,
) -> Result<View<'a>> {
    tidy(jpeg, copy);
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(
        ZCursor::new(&copy[..]),
        options.jpeg_set_out_colorspace(ColorSpace::RGBA),
    );
    decoder.decode_headers().map_err(|cause| failure(jpeg, Some(cause), 0))?;
    // The decoder cannot widen samples that are stored as RGB.
    let narrow = decoder.input_colorspace() == Some(ColorSpace::RGB);
    if narrow {
        decoder.set_options(options.jpeg_set_out_colorspace(ColorSpace::RGB));
    }

    // Only a file that visibly reaches its end may be left before then.
    let (width, height) = (jpeg.size.width, jpeg.size.height);
    let needed = if jpeg.scans.ends_with(&END) { region.top + region.height } else { height };
    // With room for a whole band of rows, the decoder writes it in place.
    let pixels = room(pixels, width * height.min(needed + 64))?;
    let mut scanlines = decoder.scanline_output();
    let mut row = 0;
    while row < needed {
        match scanlines.read_scanlines(pixels[row * width..].as_flattened_mut(), width * 4) {
            Ok(ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. }) => row += rows,
            stopped => return Err(failure(jpeg, stopped.err(), row)),
        }
    }
    if narrow {
        for line in pixels.chunks_exact_mut(width).take(needed) {
            let bytes = line.as_flattened_mut();
            (0..width).rev().for_each(|x| bytes.copy_within(3 * x..3 * x + 3, 4 * x));
        }
    }
    Ok(View { pixels, stride: width, rect: region })
}
