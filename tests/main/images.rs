//! The fused collator against an unfused twin, and bad image files.

use crate::support::pictures::{encode, folder_of, jpeg, picture};
use crate::support::{all, assert_error, failure, rng};
use forebay::rand::RngExt;
use forebay::{
    Array, Cropping, Dataset, DecodeOptions, EncodedImage, ErrorKind, IMAGENET, ImageBatch,
    ImageFolder, Layout, Normalize, Pixel, Rect, bf16, f16,
};
use image::{ImageFormat, Rgb, RgbImage, imageops};

const LOSSLESS: [ImageFormat; 5] =
    [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tiff, ImageFormat::Bmp, ImageFormat::Pnm];

fn fused<P: Pixel>(file: &[u8], copies: usize, collator: ImageBatch<P>) -> Array<P> {
    let files = Dataset::from_vec(vec![EncodedImage::new(file.to_vec()); copies]);
    all(files.batch(copies).collate(collator).blocking()).remove(0).into_inner()
}

fn levels(file: &[u8], collator: ImageBatch) -> Vec<u8> {
    fused(file, 1, collator.dtype::<u8>().layout(Layout::Nhwc)).into_vec()
}

fn decoded(file: &[u8]) -> RgbImage {
    let pixels = EncodedImage::new(file.to_vec()).decode().unwrap();
    RgbImage::from_raw(pixels.shape()[1] as u32, pixels.shape()[0] as u32, pixels.into_vec())
        .unwrap()
}

/// Antialiased bilinear resizing from its definition, in double precision.
fn resized(picture: &RgbImage, width: u32, height: u32) -> RgbImage {
    let weights = |out: u32, from: u32, to: u32| {
        let scale = f64::from(from) / f64::from(to);
        let distance = |i: u32| (f64::from(i) + 0.5 - (f64::from(out) + 0.5) * scale).abs();
        let tent = (0..from).map(|i| (i, 1.0 - distance(i) / scale.max(1.0)));
        tent.filter(|tap| tap.1 > 0.0).collect::<Vec<_>>()
    };
    RgbImage::from_fn(width, height, |x, y| {
        let (mut sum, mut total) = ([0.0; 3], 0.0);
        for (v, down) in weights(y, picture.height(), height) {
            for (u, across) in weights(x, picture.width(), width) {
                (0..3).for_each(|c| sum[c] += across * down * f64::from(picture[(u, v)][c]));
                total += across * down;
            }
        }
        Rgb(sum.map(|sum| (sum / total).round() as u8))
    })
}

#[track_caller]
fn assert_within_a_level(ours: &[u8], expected: &RgbImage) {
    assert_eq!(ours.len(), expected.len());
    let worst = ours.iter().zip(expected.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
    assert!(worst <= 1, "the pixels differ by {worst}");
}

fn with_orientation(jpeg: &[u8], orientation: u8) -> Vec<u8> {
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    [&jpeg[..2], exif, &[orientation], &[0; 6], &jpeg[2..]].concat()
}

#[test]
fn any_crop_equals_decoding_cropping_resizing_and_flipping_in_turn() {
    let rng = &mut rng(0);
    for case in 0..120 {
        let source = picture(rng.random_range(1..90), rng.random_range(1..150), case);
        let file = match case % 3 {
            0 => encode(&source, LOSSLESS[case as usize / 3 % 5]),
            _ => with_orientation(&encode(&source, ImageFormat::Jpeg), rng.random_range(1..=8)),
        };
        let upright = decoded(&file);
        let [(left, width), (top, height)] = [upright.width(), upright.height()].map(|side| {
            let start = rng.random_range(0..side);
            (start, rng.random_range(1..=side - start))
        });
        let (across, down, flip) = (rng.random_range(1..40), rng.random_range(1..40), rng.random());
        let mut expected = resized(
            &imageops::crop_imm(&upright, left, top, width, height).to_image(),
            across,
            down,
        );
        if flip {
            imageops::flip_horizontal_in_place(&mut expected);
        }
        let [left, top, width, height] = [left, top, width, height].map(|n| n as usize);
        let crop = Cropping::custom(move |_, _| Rect { left, top, width, height });
        let collator = ImageBatch::new(down as usize, across as usize, crop).flip(f64::from(flip));
        assert_within_a_level(&levels(&file, collator), &expected);
    }
}

#[test]
fn eval_equals_resizing_the_whole_picture_and_taking_its_centre() {
    // The sizes and margins are torchvision's, for `Resize(32)` and `CenterCrop(28)`.
    for (size, scaled, margin) in [
        ((100, 75), (42, 32), (7, 2)),
        ((20, 31), (32, 49), (2, 10)),
        ((64, 102), (32, 51), (2, 12)),
        ((32, 32), (32, 32), (2, 2)),
    ] {
        let file = encode(&picture(size.0, size.1, 1), ImageFormat::Jpeg);
        let whole = resized(&decoded(&file), scaled.0, scaled.1);
        let expected = imageops::crop_imm(&whole, margin.0, margin.1, 28, 28).to_image();
        assert_within_a_level(&levels(&file, ImageBatch::eval(28)), &expected);
    }
}

#[test]
fn every_type_and_layout_holds_the_same_picture() {
    let (source, flipped) =
        (picture(21, 5, 2), ImageBatch::new(5, 21, Cropping::whole()).flip(1.0));
    let file = encode(&source, ImageFormat::Png);
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let plain = flipped.clone().layout(layout);
        let normalized = plain.clone().normalize(IMAGENET);
        let bytes = fused(&file, 1, plain.clone().dtype::<u8>());
        let (unit, floats) = (fused(&file, 1, plain), fused(&file, 1, normalized.clone()));
        let halves = fused(&file, 1, normalized.clone().dtype::<f16>());
        let brains = fused(&file, 1, normalized.dtype::<bf16>());
        let planar = layout == Layout::Nchw;
        assert_eq!(floats.shape(), if planar { [1, 3, 5, 21] } else { [1, 5, 21, 3] });

        for (x, y, pixel) in source.enumerate_pixels() {
            for (c, &level) in pixel.0.iter().enumerate() {
                let place = (y * 21 + 20 - x) as usize;
                let place = if planar { c * 105 + place } else { place * 3 + c };
                let (share, float) = (f32::from(level) / 255.0, floats.as_slice()[place]);
                assert_eq!(bytes.as_slice()[place], level);
                assert!((unit.as_slice()[place] - share).abs() < 1e-6);
                assert!((float - (share - IMAGENET.mean()[c]) / IMAGENET.std()[c]).abs() < 1e-5);
                assert_eq!(halves.as_slice()[place], f16::from_f32(float));
                assert_eq!(brains.as_slice()[place], bf16::from_f32(float));
            }
        }
    }
}

#[test]
fn training_crops_are_distributed_as_torchvisions() {
    // Red and green are the coordinates, so the corners of the output give the box away.
    let ramp = RgbImage::from_fn(64, 48, |x, y| Rgb([x as u8, y as u8, 0]));
    let collator = ImageBatch::train(64).dtype::<u8>().layout(Layout::Nhwc);
    let images = fused(&encode(&ramp, ImageFormat::Bmp), 2000, collator);
    let mut sums = [0.0; 4];
    for image in (0..2000).map(|row| images.row(row)) {
        let [x0, y0, x1, y1] =
            [0, 1, image.len() - 3, image.len() - 2].map(|i| f64::from(image[i]));
        let (width, height) = ((x1 - x0).abs() + 1.0, y1 - y0 + 1.0);
        let facts = [
            width * height / (64.0 * 48.0),
            (width / height).ln(),
            (x0 + x1) / 126.0,
            f64::from(x0 > x1),
        ];
        sums.iter_mut().zip(facts).for_each(|(sum, fact)| *sum += fact / 2000.0);
    }
    // The means of 200,000 calls of `RandomResizedCrop.get_params`, within four standard errors.
    for (mean, (expected, error)) in
        sums.iter().zip([(0.44, 0.02), (0.03, 0.015), (0.5, 0.012), (0.5, 0.045)])
    {
        assert!((mean - expected).abs() < error, "{sums:?}");
    }
}

#[test]
fn lossless_formats_decode_exactly_whatever_their_extension() {
    let source = picture(13, 7, 3);
    let folder =
        folder_of(&LOSSLESS.map(|format| (format!("{format:?}.JPEG"), encode(&source, format))));
    let samples = all(ImageFolder::open(folder.path()).blocking().unwrap().blocking());
    assert_eq!(
        samples.iter().filter(|sample| decoded(sample.image.as_bytes()) == source).count(),
        5
    );
}

#[test]
fn exif_orientation_is_applied_unless_turned_off() {
    let stored = jpeg(4);
    for value in 1..=8 {
        let mut expected = image::DynamicImage::from(decoded(&stored));
        expected.apply_orientation(image::metadata::Orientation::from_exif(value).unwrap());
        let file = with_orientation(&stored, value);
        assert!(decoded(&file) == expected.into_rgb8(), "orientation {value}");
        let as_stored = EncodedImage::new(file).decode_with(DecodeOptions::new().upright(false));
        assert!(as_stored.unwrap().into_vec() == *decoded(&stored));
    }
}

#[test]
fn sixteen_bits_are_scaled_and_alpha_is_dropped_or_blended() {
    let png = |image: image::DynamicImage| {
        let mut file = std::io::Cursor::new(Vec::new());
        image
            .write_to(&mut file, ImageFormat::Png)
            .map(|()| EncodedImage::new(file.into_inner()))
            .unwrap()
    };
    let grey = png(image::ImageBuffer::from_pixel(1, 1, image::Luma([100 * 257u16])).into());
    assert_eq!(grey.decode().unwrap().as_slice(), [100; 3]);
    let glass = png(image::RgbaImage::from_pixel(1, 1, image::Rgba([200, 100, 0, 51])).into());
    assert_eq!(glass.decode().unwrap().as_slice(), [200, 100, 0]);
    let on_white = glass.decode_with(DecodeOptions::new().background([255; 3]));
    assert_eq!(on_white.unwrap().as_slice(), [244, 224, 204]);
}

#[test]
fn a_file_cut_anywhere_is_refused_or_gives_the_whole_picture() {
    let source = picture(19, 37, 5);
    for file in
        LOSSLESS.into_iter().chain([ImageFormat::Jpeg]).map(|format| encode(&source, format))
    {
        let whole = EncodedImage::new(file.clone()).decode().unwrap();
        for end in 0..file.len() {
            match EncodedImage::new(file[..end].to_vec()).decode() {
                Ok(pixels) => {
                    assert!(pixels == whole, "{:?} cut at {end} of {}", &file[..4], file.len())
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}"),
            }
        }
    }
}

#[test]
fn a_truncated_jpeg_is_named_even_if_the_crop_ends_before_the_cut() {
    let file = encode(&picture(64, 400, 6), ImageFormat::Jpeg);
    let folder = folder_of(&[("torn.jpg".into(), file[..file.len() * 9 / 10].to_vec())]);
    let top = ImageBatch::new(
        8,
        8,
        Cropping::custom(|_, _| Rect { left: 0, top: 0, width: 8, height: 8 }),
    );
    let batches = ImageFolder::open(folder.path()).blocking().unwrap().batch(1).collate(top);
    assert_error(
        &failure(batches.blocking()),
        ErrorKind::Corrupt,
        &["cannot decode", "torn.jpg", "truncated"],
    );
}

#[test]
fn harmless_jpeg_quirks_are_accepted() {
    let file = jpeg(7);
    for quirky in [
        file[..file.len() - 2].to_vec(),
        [&file[..], b"a camera's trailer \xff\xd8"].concat(),
        [&file[..20], b"\0\0stray\xff\xff", &file[20..]].concat(),
        [&file[..2], b"\xff\xe1\0\x0aExif\0\0??", &file[2..]].concat(),
    ] {
        assert!(decoded(&quirky) == decoded(&file));
    }
}

#[test]
fn a_huge_picture_is_refused_from_its_header() {
    let mut file = jpeg(8);
    let frame = memchr::memmem::find(&file, b"\xff\xc0").unwrap();
    file[frame + 5..frame + 9].fill(0xff);
    for huge in [file, b"P6 65535 65535 255 ".to_vec()] {
        let error = EncodedImage::new(huge).decode().unwrap_err();
        assert_error(&error, ErrorKind::Corrupt, &["65535×65535", "150000000", "max_pixels"]);
    }
    let limited =
        |most| EncodedImage::new(jpeg(0)).decode_with(DecodeOptions::new().max_pixels(most));
    assert!(limited(24 * 20).is_ok() && limited(24 * 20 - 1).is_err());
}

#[test]
fn impossible_settings_are_named() {
    let (outside, files) = (Rect { left: 20, top: 0, width: 5, height: 5 }, || {
        Dataset::from_vec(vec![EncodedImage::new(jpeg(0))])
    });
    for (collator, message) in [
        (ImageBatch::train(0), "output size 0×0"),
        (ImageBatch::train(8).flip(f64::NAN), "flip probability"),
        (ImageBatch::train(8).normalize(Normalize::new([0.5], [0.0])), "positive deviations"),
        (ImageBatch::new(8, 8, Cropping::center(4)), "Cropping::center(4)"),
        (ImageBatch::new(8, 8, Cropping::random(0.5..=0.1, 1.0..=1.0)), "from low to high"),
        (ImageBatch::new(8, 8, Cropping::custom(move |_, _| outside)), "does not fit in 24×20"),
    ] {
        assert_error(
            &failure(files().batch(1).collate(collator).blocking()),
            ErrorKind::Config,
            &[message],
        );
    }
    let bytes = ImageBatch::train(8).normalize(IMAGENET).dtype::<u8>();
    assert_error(&failure(files().batch(1).collate(bytes).blocking()), ErrorKind::Config, &["u8"]);
}
