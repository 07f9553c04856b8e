//! JPEG through zune-jpeg: what the project's own decoder passes on, and the verdict on damage.

use crate::error::{Error, Result, library_call};
use crate::image::geometry::Rect;
use crate::image::jpeg::{EOI, Jpeg};
use crate::image::plane::{ensure_len, row_triples, split};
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
    if !jpeg.progressive && !copy.ends_with(&EOI) {
        copy.extend(EOI);
    }
}

fn failure(jpeg: &Jpeg, cause: Option<DecodeErrors>, row: usize) -> Error {
    let place = if jpeg.progressive {
        String::new()
    } else {
        format!(", in row {row} of {}", jpeg.size.height)
    };
    match cause {
        Some(cause) if memchr::memmem::find(jpeg.scans, &EOI).is_some() => {
            let cause = cause.to_string();
            Error::corrupt(format!(
                "the JPEG data is damaged{place}: {}",
                cause.trim().trim_matches('"')
            ))
        }
        _ => Error::corrupt(format!(
            "the JPEG data is truncated: it ends at byte {}{place}",
            jpeg.file.len()
        )),
    }
}

/// Writes the three planes of `region` into `out`. The other two buffers are for its own use.
pub(in crate::image) fn decode(
    jpeg: &Jpeg,
    region: Rect,
    copy: &mut Vec<u8>,
    band: &mut Vec<u8>,
    out: &mut [u8],
) -> Result<()> {
    tidy(jpeg, copy);
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(
        ZCursor::new(&copy[..]),
        options.jpeg_set_out_colorspace(ColorSpace::RGBA),
    );
    library_call("JPEG", || decoder.decode_headers())?
        .map_err(|cause| failure(jpeg, Some(cause), 0))?;
    // The decoder cannot widen samples that are stored as RGB.
    let narrow = decoder.input_colorspace() == Some(ColorSpace::RGB);
    if narrow {
        decoder.set_options(options.jpeg_set_out_colorspace(ColorSpace::RGB));
    }

    // Only a file that visibly reaches its end may be left before then.
    let (width, height) = (jpeg.size.width, jpeg.size.height);
    let needed = if jpeg.scans.ends_with(&EOI) { region.top + region.height } else { height };
    // With room for a whole band of rows, the decoder writes it in place.
    let band = ensure_len(band, 4 * width * 64)?;
    let (mut scanlines, mut outs) = (decoder.scanline_output(), row_triples(out, region.width));
    let mut row = 0;
    while row < needed {
        let rows = match library_call("JPEG", || scanlines.read_scanlines(band, width * 4))? {
            Ok(ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. }) => rows,
            stopped => return Err(failure(jpeg, stopped.err(), row)),
        };
        let lines = band.chunks_exact(4 * width).take(rows).skip(region.top.saturating_sub(row));
        for (line, out) in lines.zip(&mut outs) {
            match narrow {
                true => split::<3>(&line.as_chunks().0[region.left..], out),
                false => split::<4>(&line.as_chunks().0[region.left..], out),
            }
        }
        row += rows;
    }
    Ok(())
}
