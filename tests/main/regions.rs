//! Progressive JPEG, PNG and WebP, which are decoded only as far as a crop needs.

use crate::support::pictures::{cropped, lossy_webp, picture, progressive_jpeg, random_rect};
use crate::support::{Rng, assert_error, rng};
use flate2::{Compression, write::ZlibEncoder};
use forebay::rand::RngExt;
use forebay::{DecodeOptions, EncodedImage, ErrorKind, Rect};
use image::{GenericImageView, RgbImage};
use std::io::Write;

const TOP: Rect = Rect { left: 3, top: 2, width: 20, height: 9 };

fn assert_crops_are_parts_of(file: Vec<u8>, whole: &RgbImage, crops: usize, rng: &mut Rng) {
    let image = EncodedImage::new(file);
    assert!(image.decode().unwrap().as_slice() == &**whole);
    for _ in 0..crops {
        let rect = random_rect(whole.width(), whole.height(), rng);
        let [left, top, width, height] =
            [rect.left, rect.top, rect.width, rect.height].map(|n| n as u32);
        let part = whole.view(left, top, width, height).to_image();
        assert!(
            cropped(&image, rect, None).unwrap() == *part,
            "{rect:?} of {:?}",
            whole.dimensions()
        );
    }
}

fn by_library(file: &[u8]) -> RgbImage {
    image::load_from_memory(file).unwrap().into_rgb8()
}

/// Any bytes are a valid filtered row. `rows` of them are written, in IDAT chunks of any length.
fn random_png([width, height, rows]: [u32; 3], colour: u8, rng: &mut Rng) -> Vec<u8> {
    let channels = [1, 0, 3, 1, 2, 0, 4][usize::from(colour)];
    let mut data = ZlibEncoder::new(Vec::new(), Compression::new(rng.random_range(0..4)));
    let most = [1, 3, 255][rng.random_range(0..3)];
    for _ in 0..rows {
        let filter = rng.random_range(0..8).min(4);
        let bytes = (0..width * channels).map(|_| rng.random_range(0..=most));
        data.write_all(&[filter].into_iter().chain(bytes).collect::<Vec<u8>>()).unwrap();
    }
    let (data, mut file) = (data.finish().unwrap(), b"\x89PNG\r\n\x1a\n".to_vec());
    let mut chunk = |kind: &[u8], body: &[u8]| {
        let crc = crc32fast::hash(&[kind, body].concat());
        file.extend([&(body.len() as u32).to_be_bytes(), kind, body, &crc.to_be_bytes()].concat());
    };
    chunk(
        b"IHDR",
        &[&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, colour, 0, 0, 0]].concat(),
    );
    if colour == 3 {
        chunk(b"PLTE", &(0..3 * 200).map(|_| rng.random()).collect::<Vec<u8>>());
        chunk(b"tRNS", &[0]);
    }
    data.chunks([7, 8192][rng.random_range(0..2)]).for_each(|part| chunk(b"IDAT", part));
    chunk(b"IEND", b"");
    file
}

#[test]
fn pngs_with_any_filters_equal_the_png_crate() {
    let mut rng = rng(0);
    for case in 0..100 {
        let (width, height) =
            (rng.random_range(1..[5, 70, 400][case % 3]), rng.random_range(1..140));
        let colour = [0, 2, 3, 4, 6][case % 5];
        let file = random_png([width, height, height], colour, &mut rng);
        assert_crops_are_parts_of(file.clone(), &by_library(&file), 3, &mut rng);

        // The same with data for only the crop's rows shows that the library has not stepped in.
        let taller = EncodedImage::new(random_png([30, 100, 11], colour, &mut rng));
        cropped(&taller, TOP, None).unwrap();
        assert_eq!(taller.decode().unwrap_err().kind(), ErrorKind::Corrupt);
    }
}

#[test]
fn a_palettes_transparency_shows_the_background() {
    let file = random_png([40, 40, 40], 3, &mut rng(1));
    let rgba = image::load_from_memory(&file).unwrap().into_rgba8();
    assert!(rgba.pixels().any(|pixel| pixel[3] == 0));
    let expected =
        rgba.pixels().flat_map(|p| if p[3] == 0 { [1, 2, 3] } else { [p[0], p[1], p[2]] });
    let ours = EncodedImage::new(file).decode_with(DecodeOptions::new().background([1, 2, 3]));
    assert_eq!(ours.unwrap().as_slice(), expected.collect::<Vec<_>>());
}

#[test]
fn a_png_that_is_damaged_below_the_crop_is_refused() {
    let mut file = random_png([60, 90, 90], 2, &mut rng(2));
    let in_last_crc = file.len() - 14;
    file[in_last_crc] ^= 1;
    let error = cropped(&EncodedImage::new(file), TOP, None).unwrap_err();
    assert_error(&error, ErrorKind::Corrupt, &["PNG", "damaged"]);
}

#[test]
fn a_lossy_webps_crops_equal_another_decoders_whole() {
    let mut rng = rng(0);
    for (width, height) in [(1, 1), (2, 3), (17, 16), (64, 48), (121, 93)] {
        let file = lossy_webp(&picture(width, height, 0));
        assert_crops_are_parts_of(file.clone(), &by_library(&file), 30, &mut rng);
    }
}

#[test]
fn a_progressive_jpeg_equals_its_sequential_twin() {
    let twin = EncodedImage::new(&include_bytes!("../golden/sequential.jpg")[..]).decode().unwrap();
    let whole = RgbImage::from_raw(120, 90, twin.into_vec()).unwrap();
    assert_crops_are_parts_of(progressive_jpeg(), &whole, 100, &mut rng(0));
}

#[test]
fn a_cut_file_is_refused_even_above_the_cut() {
    let png = random_png([120, 90, 90], 2, &mut rng(0));
    for file in [progressive_jpeg(), png, lossy_webp(&picture(120, 90, 0))] {
        for end in (file.len() / 4..file.len() - 24).step_by(file.len() / 50) {
            let error = cropped(&EncodedImage::new(file[..end].to_vec()), TOP, None).unwrap_err();
            assert_error(&error, ErrorKind::Corrupt, &["truncated"]);
        }
    }
}

#[test]
fn damage_gives_pixels_or_a_corrupt_sample() {
    let (mut rng, mut refused) = (rng(0), 0);
    for file in [progressive_jpeg(), lossy_webp(&picture(120, 90, 0))] {
        for round in 0..400 {
            let mut bytes = file.clone();
            bytes[rng.random_range(2..file.len())] = [rng.random(), 0xff][round % 2];
            if let Err(error) =
                EncodedImage::new(bytes).decode_with(DecodeOptions::new().max_pixels(1 << 16))
            {
                assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 200, "{refused}");
}
