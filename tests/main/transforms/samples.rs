//! Whole samples under random transforms.

use super::{apply, image, ramp};
use crate::support::pictures::{encode, picture};
use crate::support::{all, assert_error};
use forebay::transform::*;
use forebay::{Array, Dataset, EncodedImage, ErrorKind, ImageBatch, Rect, Resolution};
use std::collections::BTreeMap;

fn one_box(numbers: [f32; 4], canvas: Resolution) -> forebay::Result<BoundingBoxes> {
    BoundingBoxes::new(vec![numbers], BoxFormat::Xyxy, canvas)
}

#[test]
fn boxes_and_points_follow_their_conventions() {
    let (registry, canvas) = (Registry::new(), Resolution::new(100, 200));
    let boxes = one_box([10., 20., 30., 40.], canvas).unwrap();
    let points = KeyPoints::new(vec![[10f32, 20.]], canvas).unwrap();
    let flipped = apply(&registry, HorizontalFlip, (boxes.clone(), points)).unwrap();
    assert_eq!(
        (flipped.0.boxes()[0], flipped.1.points()[0]),
        ([170., 20., 190., 40.], [189., 20.])
    );

    let resized = apply(&registry, Resize::to(Resolution::new(50, 50)), boxes.clone()).unwrap();
    assert_eq!(resized.boxes(), [[2.5, 10., 7.5, 20.]]);
    let crop = Crop(Rect { left: 15, top: 25, width: 10, height: 10 });
    let cropped = apply(&registry, crop, (boxes.clone(), boxes.clamping(false))).unwrap();
    assert_eq!(
        [cropped.0.boxes()[0], cropped.1.boxes()[0]],
        [[0., 0., 10., 10.], [-5., -5., 15., 15.]]
    );
}

#[test]
fn choices_orders_and_places_are_equally_likely_or_weighted() {
    let counts = |transform: Vec<Box<dyn Transform>>| {
        let mut counts = BTreeMap::new();
        for picture in
            all(Dataset::from_vec(vec![image(2, 3); 2400]).transform(transform).blocking())
        {
            *counts.entry(picture.values().as_slice()[0]).or_insert(0usize) += 1;
        }
        counts
    };
    let corner = || Box::new(Crop(Rect { left: 0, top: 0, width: 1, height: 1 }));
    let choice = RandomChoice(vec![
        (3.0, Box::new(HorizontalFlip)),
        (0.0, corner()),
        (1.0, Box::new(VerticalFlip)),
    ]);
    for (transform, expected) in [
        (
            Box::new(RandomCrop::new(Resolution::new(1, 2))) as Box<dyn Transform>,
            vec![(0, 600), (1, 600), (3, 600), (4, 600)],
        ),
        (Box::new(choice), vec![(2, 1800), (3, 600)]),
        (
            Box::new(RandomOrder(vec![corner(), Box::new(HorizontalFlip), Box::new(VerticalFlip)])),
            vec![(0, 800), (2, 400), (3, 400), (5, 800)],
        ),
    ] {
        let counts = counts(vec![transform]);
        // Four standard deviations.
        assert!(
            counts.len() == expected.len()
                && expected.iter().all(|(first, expected)| counts[first].abs_diff(*expected) < 93),
            "{counts:?}"
        );
    }
}

#[test]
fn colour_jitter_draws_from_its_range_and_reaches_videos_but_not_masks() {
    let grey = || Array::from_vec(&[1, 3, 1, 1], vec![0.25f32; 3]).unwrap();
    let sample = (Video::new(grey()).unwrap(), Mask::new(grey()).unwrap());
    let jitter = ColorJitter::new().brightness(1.5).hue(0.5);
    let mut quarters = [0usize; 4];
    for (video, mask) in
        all(Dataset::from_vec(vec![sample; 2000]).transform((jitter, Grayscale(1))).blocking())
    {
        assert_eq!((video.values().shape(), mask.values()), (&[1; 4][..], &grey()));
        quarters[(video.values().as_slice()[0] / 0.25 / 2.5 * 4.0) as usize] += 1;
    }
    // Four standard deviations.
    assert!(quarters.iter().all(|count| count.abs_diff(500) < 78), "{quarters:?}");
}

#[test]
fn a_decoded_image_resizes_as_in_the_fused_collator() {
    let file = EncodedImage::new(encode(&picture(61, 47, 1), image::ImageFormat::Png));
    let steps = (Resize::short_side(32, None), CenterCrop(Resolution::new(28, 28)));
    let ours = apply(&Registry::new(), steps, Image::decode(&file).unwrap()).unwrap();
    let fused = all(Dataset::from_vec(vec![file])
        .batch(1)
        .collate(ImageBatch::eval(28).dtype::<u8>())
        .blocking())
    .remove(0);
    assert_eq!(ours.values().shape(), &fused.shape()[1..]);
    assert!(
        ours.values().as_slice().iter().zip(fused.as_slice()).all(|(a, b)| a.abs_diff(*b) <= 1)
    );
}

#[test]
fn plain_arrays_are_images_only_where_there_is_no_other() {
    let (registry, mirrored) = (Registry::new(), Array::from_vec(&[1, 2], vec![1, 0]).unwrap());
    let arrays = apply(&registry, HorizontalFlip, vec![ramp(1, 2), ramp(1, 2)]).unwrap();
    assert_eq!(arrays, [mirrored, ramp(1, 2)]);
    let named = BTreeMap::from([
        ("label", (Some(ramp(3, 3)), None)),
        ("picture", (None, Some(image(1, 2)))),
    ]);
    let named = apply(&registry, HorizontalFlip, named).unwrap();
    assert_eq!(named["label"].0, Some(ramp(3, 3)));
    assert_eq!(named["picture"].1.as_ref().unwrap().values().as_slice(), [1, 0]);
}

#[test]
fn bad_samples_and_settings_are_named() {
    let (registry, canvas) = (Registry::new(), Resolution::new(4, 6));
    assert_error(
        &one_box([0., 0., f32::NAN, 1.], canvas).unwrap_err(),
        ErrorKind::Corrupt,
        &["box 0 is not finite"],
    );
    assert_error(
        &one_box([3., 0., 2., 1.], canvas).unwrap_err(),
        ErrorKind::Corrupt,
        &["box 0 is inverted"],
    );
    assert_error(&Video::new(ramp(2, 2)).unwrap_err(), ErrorKind::Config, &["needs 4 axes"]);

    let none = BoundingBoxes::<f32>::new(vec![], BoxFormat::Xywh, canvas).unwrap();
    let error = apply(&registry, HorizontalFlip, (image(6, 4), none.clone())).unwrap_err();
    assert_error(
        &error,
        ErrorKind::Corrupt,
        &["its Image", "is 4×6, but its BoundingBoxes", "is 6×4"],
    );
    assert_error(
        &apply(&registry, RandomCrop::new(canvas), 7u8).unwrap_err(),
        ErrorKind::Config,
        &["no part with a size"],
    );

    let outcome = |transform: Box<dyn Transform>| {
        apply(&registry, vec![transform], (image(4, 6), none.clone()))
    };
    assert_eq!(
        outcome(Box::new(Resize::short_side(2, None))).unwrap().1.canvas(),
        Resolution::new(2, 3)
    );
    for (transform, message) in [
        (
            Box::new(RandomCrop::new(Resolution::new(5, 5))) as Box<dyn Transform>,
            "does not fit in 6×4",
        ),
        (Box::new(CenterCrop(Resolution::new(0, 7))), "does not fit in 6×4"),
        (Box::new(Resize::short_side(usize::MAX, None)), "outside 1 to 65,536"),
        (Box::new(Pad::new([usize::MAX; 4])), "outside 1 to 65,536"),
        (Box::new(Pad::new([0, 4, 0, 0]).mode(PadMode::Reflect)), "too wide to mirror"),
        (Box::new(Pad::new([1; 4]).mode(PadMode::Edge)), "cannot be padded in the mode Edge"),
        (Box::new(Pad::new([1; 4]).fill([1.0, 2.0])), "2 fill values for 1 channels"),
        (Box::new(Brightness(f64::NAN)), "adjust_brightness: the factor NaN"),
        (Box::new(Hue(0.6)), "outside -0.5 to 0.5"),
        (Box::new(Posterize(9)), "outside 0 to 8"),
        (Box::new(GaussianBlur::new(9, 1.0)), "9 taps"),
        (Box::new(PermuteChannels(vec![1])), "not an order of 1 channels"),
        (Box::new(ColorJitter::new().hue(0.7)), "at most 0.5"),
        (Box::new(RandomHorizontalFlip(1.5)), "probability 1.5"),
        (Box::new(Affine::new().scale(0.0)), "the scale 0 above 0"),
        (Box::new(Rotate::new(f64::NAN)), "must be finite"),
        (Box::new(Perspective::new([[0.0; 2]; 4], [[0.0; 2]; 4])), "no three on a line"),
        (Box::new(Elastic::new(vec![0.0].into())), "is [1], not [2, 4, 6]"),
        (Box::new(ElasticTransform::new()), "41 taps"),
        (
            Box::new(Erase::new(Rect { left: 5, top: 0, width: 2, height: 1 })),
            "does not fit in 6×4",
        ),
        (Box::new(Jpeg(0)), "quality 0 is outside 1 to 100"),
        (Box::new(forebay::IMAGENET), "needs f32 pixels"),
        (Box::new(RandomRotation::new(5.0..=-5.0)), "from low to high"),
        (Box::new(RandomZoomOut::new().scale(0.5..=2.0)), "from 1 up"),
        (Box::new(RandomShortestSize::new([], None)), "lengths from 1 up"),
        (Box::new(RandomIoUCrop::new().overlaps(vec![])), "no choosing"),
        (Box::new(GaussianNoise::new(-1.0)), "deviation -1"),
        (Box::new(SanitizeKeyPoints), "one set of keypoints, but has 0"),
        (
            Box::new(RandAugment::new()),
            "RandAugment takes pictures alone, but the sample has BoundingBoxes",
        ),
        (Box::new(AugMix::new()), "takes pictures alone"),
        (Box::new(AutoAugment::new(Policy::Svhn)), "takes pictures alone"),
        (Box::new(TrivialAugmentWide::new()), "takes pictures alone"),
        (Box::new(RandomChoice(vec![])), "add up to"),
        (Box::new(RandomResizedCrop::new(Resize::to(canvas)).ratio(0.0..=1.0)), "positive ranges"),
    ] {
        assert_error(&outcome(transform).unwrap_err(), ErrorKind::Config, &[message]);
    }
}

#[test]
fn palette_and_deep_masks_keep_their_numbers() {
    let file = |color, depth, row: &[u8]| {
        let mut file = vec![];
        let mut encoder = png::Encoder::new(&mut file, 3, 1);
        encoder.set_color(color);
        encoder.set_depth(depth);
        encoder.set_palette(vec![200; 48]);
        encoder.write_header().unwrap().write_image_data(row).unwrap();
        EncodedImage::new(file)
    };
    let palette = file(png::ColorType::Indexed, png::BitDepth::Four, &[0x3f, 0x10]);
    assert_eq!(Mask::<u8>::decode(&palette).unwrap().values().as_slice(), [3, 15, 1]);
    let deep = file(png::ColorType::Grayscale, png::BitDepth::Sixteen, &[1, 0, 0, 7, 255, 255]);
    assert_eq!(Mask::<i32>::decode(&deep).unwrap().values().as_slice(), [256, 7, 65_535]);
    assert_error(&Mask::<u8>::decode(&deep).unwrap_err(), ErrorKind::Corrupt, &["label 65535"]);
    let rgb = file(png::ColorType::Rgb, png::BitDepth::Eight, &[0, 0, 0, 1, 1, 1, 2, 2, 3]);
    assert_error(
        &Mask::<u8>::decode(&rgb).unwrap_err(),
        ErrorKind::Corrupt,
        &["grey or have a palette"],
    );
}
