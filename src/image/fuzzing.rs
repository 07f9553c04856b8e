//! What the targets in fuzz/ check. Only `cargo fuzz` compiles it.

use super::codec::{Picture, Scratch, library_jpeg, library_other};
use super::geometry::{Rect, Size};
use super::jpeg::{Decoder, Frame, Jpeg, SeekPoints};
use super::{DecodeOptions, EncodedImage, SeekIndex};
use xxhash_rust::xxh3::xxh3_64;

fn open(file: &[u8]) -> Option<(Jpeg<'_>, Frame<'_>)> {
    let jpeg = Jpeg::parse(file.starts_with(&[0xff, 0xd8]).then_some(file)?).ok()?;
    let frame = Frame::new(&jpeg).filter(|_| (1..=1 << 16).contains(&jpeg.size.pixels()))?;
    Some((jpeg, frame))
}

fn decode(frame: &Frame, region: Rect, scale: usize, points: &[[u8; 8]]) -> Option<Vec<u8>> {
    let (region, mut decoder) = (region.reduced(scale), Decoder::default());
    let mut out = vec![0; 3 * region.size().pixels()];
    decoder.decode(frame, (region, scale), SeekPoints(points), &mut out).unwrap().then_some(out)
}

/// A crop that follows from the file's bytes.
fn drawn_crop(file: &[u8], size: Size) -> Rect {
    let [a, b, c, d, ..] = xxh3_64(file).to_le_bytes().map(usize::from);
    let (left, top) = (a % size.width, b % size.height);
    Rect { left, top, width: 1 + c % (size.width - left), height: 1 + d % (size.height - top) }
}

/// A crop and a scale.
fn drawn(jpeg: &Jpeg, frame: &Frame) -> (Rect, usize) {
    let scale = if frame.can_reduce() { 1 << (xxh3_64(jpeg.file) >> 62) } else { 1 };
    (drawn_crop(jpeg.file, jpeg.size), scale)
}

/// Gives each chunk of a PNG its CRC, which a fuzzer would never find.
fn mend_crcs(mut rest: &mut [u8]) -> Option<()> {
    rest.split_off_mut(..8).filter(|signature| signature.starts_with(b"\x89PNG"))?;
    loop {
        let len = u32::from_be_bytes(*rest.split_off_mut(..4)?.first_chunk()?) as usize;
        let crc = crc32fast::hash(rest.split_off_mut(..4 + len)?);
        rest.split_off_mut(..4)?.copy_from_slice(&crc.to_be_bytes());
    }
}

/// For PNG and WebP: a crop equals that part of the whole, and a whole PNG is the library's.
pub fn region(input: &[u8]) {
    let (mut file, options) =
        (input.to_vec(), DecodeOptions::new().max_pixels(1 << 16).upright(false));
    mend_crcs(&mut file);
    let is_png = file.starts_with(b"\x89PNG");
    let open = || Picture::open(&file, options).ok();
    let Some(size) = open().filter(|_| is_png || file.starts_with(b"RIFF")).map(|own| own.size())
    else {
        return;
    };
    // The pixels of `part`, which lies within the region that is decoded.
    let pixels = |region: Rect, part: Rect| {
        let scratch = &mut Scratch::default();
        let planes = open()?.decode(region, scratch).ok()?;
        Some(
            planes
                .iter()
                .flat_map(|plane| plane.part(part).rows())
                .flatten()
                .copied()
                .collect::<Vec<u8>>(),
        )
    };
    let crop = drawn_crop(&file, size);
    let (alone, within) = (pixels(crop, crop.size().whole()), pixels(size.whole(), crop));
    assert!(within.is_none() || alone == within);
    let mut theirs = vec![0; 3 * crop.size().pixels()];
    if is_png && library_other(&file, options, crop, &mut theirs).is_ok() {
        assert!(alone == Some(theirs));
    }
}

/// A crop equals that part of the whole, with and without points, and the whole is the library's.
pub fn jpeg(file: &[u8]) {
    let Some((jpeg, frame)) = open(file) else { return };
    let ((crop, scale), size) = (drawn(&jpeg, &frame), jpeg.size);
    let (part, reduced) = (decode(&frame, crop, 1, &[]), decode(&frame, crop, scale, &[]));
    let Some(whole) = decode(&frame, size.whole(), 1, &[]) else { return };
    let rows = whole
        .chunks(size.pixels())
        .flat_map(|plane| plane.chunks(size.width).skip(crop.top).take(crop.height));
    assert_eq!(part, Some(rows.flat_map(|row| &row[crop.left..][..crop.width]).copied().collect()));
    if let Some(points) = Decoder::default().points(&frame, 9) {
        assert_eq!(
            (decode(&frame, crop, 1, &points), decode(&frame, crop, scale, &points)),
            (part, reduced)
        );
    }

    // Decoders blend subsampled colour in their own ways, and overflow in their own ways.
    let mut theirs = vec![0; whole.len()];
    if Decoder::default().is_plain(&frame)
        && library_jpeg(&jpeg, size.whole(), &mut vec![], &mut vec![], &mut theirs).is_ok()
    {
        let most = whole.iter().zip(theirs).map(|(ours, theirs)| ours.abs_diff(theirs)).max();
        assert!(most <= Some(4), "{most:?} levels from the library");
    }
}

/// The input is a JPEG, and then 256 bytes that serve as forged points and as damage to its index.
pub fn seek_index(input: &[u8]) {
    let (file, forged) = input.split_at(input.len().saturating_sub(256));
    let Some((jpeg, frame)) = open(file) else { return };
    let (crop, scale) = drawn(&jpeg, &frame);
    let _ = decode(&frame, crop, scale, &forged.as_chunks().0[..usize::from(forged[0]) % 32]);

    let path = std::env::temp_dir().join(format!("forebay-fuzz-{}", std::process::id()));
    let points = || SeekIndex::at(&path).unwrap().points(file, &frame, &mut Decoder::default());
    std::fs::write(&path, b"").unwrap();
    let (expected, sound) = (points(), std::fs::read(&path).unwrap());
    let [a, b, c] = [1, 2, 3].map(|place| usize::from(forged[place]));
    let damaged =
        [&sound[..a.min(sound.len())], &forged[4..4 + b % 252], &sound[c.min(sound.len())..]];
    std::fs::write(&path, damaged.concat()).unwrap();
    assert_eq!((points(), points()), (expected.clone(), expected.clone()));
    let has_entry = SeekIndex::at(&path).unwrap().add(&EncodedImage::new(file.to_vec())).unwrap();
    assert_eq!(has_entry, !expected.is_empty());
    std::fs::remove_file(path).unwrap();
}
