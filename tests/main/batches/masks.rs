//! Masks in the fused collator, against the transforms that follow torchvision.

use super::{collated, refusal};
use crate::support::assert_error;
use crate::support::pictures::{encode, jpeg, picture};
use forebay::ErrorKind::{Config, Corrupt};
use forebay::transform::*;
use forebay::{
    Array, Cropping, Dataset, EncodedImage, ImageBatch, MaskedImage, Rect, Resolution, ViewBatch,
};
use image::{DynamicImage, ImageBuffer, ImageFormat, Luma};

const WIDTH: u32 = 61;
const HEIGHT: u32 = 47;

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> EncodedImage {
    let mut file = std::io::Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    EncodedImage::new(file.into_inner())
}

fn with_mask(mask: EncodedImage) -> MaskedImage {
    MaskedImage {
        image: EncodedImage::new(encode(&picture(WIDTH, HEIGHT, 0), ImageFormat::Png)),
        mask,
    }
}

/// Each pixel has a label of its own, above 255.
fn numbered() -> ImageBuffer<Luma<u16>, Vec<u16>> {
    ImageBuffer::from_fn(WIDTH, HEIGHT, |x, y| Luma([(60_000 + y * WIDTH + x) as u16]))
}

fn transformed(steps: impl Transform) -> Vec<i64> {
    let labels = numbered().into_raw().into_iter().map(i32::from).collect();
    let mask =
        Mask::new(Array::from_vec(&[HEIGHT as usize, WIDTH as usize], labels).unwrap()).unwrap();
    let mask = Dataset::from_vec(vec![mask]).transform(steps).blocking().next().unwrap().unwrap();
    mask.values().as_slice().iter().map(|&label| label.into()).collect()
}

#[test]
fn each_view_of_a_mask_follows_its_pictures_geometry() {
    let pairs = vec![with_mask(saved(numbered(), ImageFormat::Png)); 12];
    let sizes = [Resolution::new(20, 33), Resolution::new(90, 70)];
    for nearest in [Interpolation::Nearest, Interpolation::NearestExact] {
        let view = |Resolution { height, width }| {
            ImageBatch::new(height, width, Cropping::random(0.1..=1.0, 0.5..=2.0))
                .flip(0.5)
                .mask_interpolation(nearest)
        };
        let views = collated(
            &pairs,
            ViewBatch::new().views(1, view(sizes[0])).views(1, view(sizes[1])).with_geometry(),
        );
        for ((batch, geometry), size) in views.iter().zip(sizes) {
            for row in 0..pairs.len() {
                let [top, left, height, width] =
                    [0, 1, 2, 3].map(|n| geometry.crops.row(row)[n] as usize);
                let flip = RandomHorizontalFlip(geometry.flips.row(row)[0] as f64);
                let steps = (
                    Crop(Rect { left, top, width, height }),
                    Resize::to(size).interpolation(nearest),
                    flip,
                );
                assert_eq!(batch.masks.row(row), transformed(steps));
            }
        }
    }
    let central = collated(&pairs, ImageBatch::eval(28));
    assert_eq!(
        central.masks.row(0),
        transformed((Resize::short_side(32, None), CenterCrop(Resolution::new(28, 28))))
    );
    let images = Vec::from_iter(pairs.iter().map(|pair| pair.image.clone()));
    assert_eq!(
        collated(&pairs, ImageBatch::train(16)).images,
        collated(&images, ImageBatch::train(16))
    );
}

#[test]
fn a_mask_takes_part_in_the_collators_transforms() {
    let collator = ImageBatch::new(HEIGHT as usize, WIDTH as usize, Cropping::whole())
        .flip(1.0)
        .transform((VerticalFlip, Invert));
    let batch = collated(&[with_mask(saved(numbered(), ImageFormat::Tiff))], collator);
    assert_eq!(batch.masks.as_slice(), transformed((HorizontalFlip, VerticalFlip)));
}

#[test]
fn masks_keep_their_numbers_in_each_format() {
    let labels = Vec::from_iter((0..WIDTH * HEIGHT).map(|n| (n * 7 % 4) as u8));
    let grey = image::GrayImage::from_raw(WIDTH, HEIGHT, labels.clone()).unwrap();
    let palette = [9, 9, 9, 255, 0, 0, 0, 255, 0, 0, 0, 255];
    let (mut png, mut gif) = (Vec::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut png, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(&palette[..]);
    encoder.write_header().unwrap().write_image_data(&labels).unwrap();
    let frame = gif::Frame::from_indexed_pixels(WIDTH as u16, HEIGHT as u16, labels.clone(), None);
    gif::Encoder::new(&mut gif, WIDTH as u16, HEIGHT as u16, &palette)
        .unwrap()
        .write_frame(&frame)
        .unwrap();
    let rgba = DynamicImage::from(grey.clone()).into_rgba8();
    for mask in [
        EncodedImage::new(png),
        EncodedImage::new(gif),
        saved(grey, ImageFormat::Tiff),
        saved(rgba, ImageFormat::Png),
    ] {
        let collator = ImageBatch::new(HEIGHT as usize, WIDTH as usize, Cropping::whole());
        let cut = EncodedImage::new(mask.as_bytes()[..mask.as_bytes().len() / 2].to_vec());
        assert_error(
            &refusal(&[with_mask(cut)], collator.clone()),
            Corrupt,
            &["its mask", "not a whole"],
        );
        let batch = collated(&[with_mask(mask)], collator);
        assert!(
            batch.masks.as_slice().iter().copied().eq(labels.iter().map(|&label| i64::from(label)))
        );
    }
}

#[test]
fn a_mask_that_cannot_be_its_pictures_is_refused() {
    for (mask, cause) in [
        (
            saved(image::GrayImage::new(HEIGHT, WIDTH), ImageFormat::Png),
            "its mask is 47×61, but its picture is 61×47",
        ),
        (saved(picture(WIDTH, HEIGHT, 0), ImageFormat::Png), "must be grey or have a palette"),
        (EncodedImage::new(jpeg(0)), "JPEG"),
    ] {
        assert_error(
            &refusal(&[with_mask(mask)], ImageBatch::train(8)),
            Corrupt,
            &["sample 0", cause],
        );
    }
    let blended = ImageBatch::train(8).mask_interpolation(Interpolation::Bilinear);
    assert_error(
        &refusal(&[with_mask(saved(numbered(), ImageFormat::Png))], blended),
        Config,
        &["blend"],
    );
}
