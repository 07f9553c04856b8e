//! Whole samples under random transforms.

use super::{applied, image, ramp};
use crate::support::pictures::{encode, picture};
use crate::support::{all, assert_error, rng};
use forebay::rand::RngExt;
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
    let flipped = applied(&registry, HorizontalFlip, (boxes.clone(), points)).unwrap();
    assert_eq!(
        (flipped.0.boxes()[0], flipped.1.points()[0]),
        ([170., 20., 190., 40.], [189., 20.])
    );

    let resized = applied(&registry, Resize::to(Resolution::new(50, 50)), boxes.clone()).unwrap();
    assert_eq!(resized.boxes(), [[2.5, 10., 7.5, 20.]]);
    let crop = Crop(Rect { left: 15, top: 25, width: 10, height: 10 });
    let cropped = applied(&registry, crop, (boxes.clone(), boxes.clamping(false))).unwrap();
    assert_eq!(
        [cropped.0.boxes()[0], cropped.1.boxes()[0]],
        [[0., 0., 10., 10.], [-5., -5., 15., 15.]]
    );
}

#[test]
fn a_drawn_rectangles_mask_and_box_agree_after_any_chain() {
    let inside = |n: usize| u8::from((20..70).contains(&(n % 90)) && (15..65).contains(&(n / 90)));
    let mask =
        Mask::new(Array::from_vec(&[80, 90], (0..80 * 90).map(inside).collect()).unwrap()).unwrap();
    let sample = (one_box([20., 15., 70., 65.], mask.size()).unwrap(), mask);
    for seed in 0..60 {
        let rng = &mut rng(seed);
        let mut side = || {
            Resize::to(Resolution::new(rng.random_range(70..100), rng.random_range(70..100)))
                .interpolation(Interpolation::NearestExact)
        };
        let steps: Vec<Box<dyn Transform>> = vec![
            Box::new(RandomHorizontalFlip(0.5)),
            Box::new(RandomVerticalFlip(0.5)),
            Box::new((RandomCrop(Resolution::new(64, 66)), Pad::new([5, 2, 4, 9]))),
            Box::new(RandomApply(0.7, RandomResizedCrop::new(side()).area(0.7..=1.0))),
            Box::new(RandomChoice(vec![
                (1.0, Box::new(side())),
                (2.0, Box::new(Pad::new([1; 4]))),
            ])),
        ];
        let (boxes, mask) = all(Dataset::from_vec(vec![sample.clone()])
            .seed(seed)
            .transform(RandomOrder(steps))
            .blocking())
        .remove(0);
        let (width, marked) = (
            mask.size().width,
            mask.values().as_slice().iter().enumerate().filter(|pixel| *pixel.1 == 1),
        );
        let (xs, ys): (Vec<_>, Vec<_>) = marked.map(|(n, _)| (n % width, n / width)).unzip();
        let drawn =
            [*xs.iter().min().unwrap(), ys[0], xs.iter().max().unwrap() + 1, ys[ys.len() - 1] + 1];
        // Each of two resizes moves an edge by up to half a pixel, and the second scales the first's.
        assert!(
            drawn.iter().zip(boxes.boxes()[0]).all(|(&a, b)| (a as f32 - b).abs() < 1.3),
            "seed {seed}: {drawn:?}, {boxes:?}"
        );
    }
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
            Box::new(RandomCrop(Resolution::new(1, 2))) as Box<dyn Transform>,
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
                && expected.iter().all(|(first, due)| counts[first].abs_diff(*due) < 93),
            "{counts:?}"
        );
    }
}

#[test]
fn colour_jitter_draws_from_its_range_and_reaches_videos_but_not_masks() {
    let grey = || Array::from_vec(&[1, 3, 1, 1], vec![0.25f32; 3]).unwrap();
    let sample = (Video::new(grey()).unwrap(), Mask::new(grey()).unwrap());
    let jitter = ColorJitter { brightness: 1.5, hue: 0.5, ..Default::default() };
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
    let ours = applied(&Registry::new(), steps, Image::decode(&file).unwrap()).unwrap();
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
    let arrays = applied(&registry, HorizontalFlip, vec![ramp(1, 2), ramp(1, 2)]).unwrap();
    assert_eq!(arrays, [mirrored, ramp(1, 2)]);
    let named = BTreeMap::from([
        ("label", (Some(ramp(3, 3)), None)),
        ("picture", (None, Some(image(1, 2)))),
    ]);
    let named = applied(&registry, HorizontalFlip, named).unwrap();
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
    let error = applied(&registry, HorizontalFlip, (image(6, 4), none.clone())).unwrap_err();
    assert_error(
        &error,
        ErrorKind::Corrupt,
        &["its Image", "is 4×6, but its BoundingBoxes", "is 6×4"],
    );
    assert_error(
        &applied(&registry, RandomCrop(canvas), 7u8).unwrap_err(),
        ErrorKind::Config,
        &["no part with a size"],
    );

    let outcome = |transform: Box<dyn Transform>| {
        applied(&registry, vec![transform], (image(4, 6), none.clone()))
    };
    assert_eq!(
        outcome(Box::new(Resize::short_side(2, None))).unwrap().1.canvas(),
        Resolution::new(2, 3)
    );
    for (transform, message) in [
        (Box::new(RandomCrop(Resolution::new(5, 5))) as Box<dyn Transform>, "does not fit in 6×4"),
        (Box::new(CenterCrop(Resolution::new(0, 7))), "does not fit in 6×4"),
        (Box::new(Resize::short_side(usize::MAX, None)), "outside 1 to 65,536"),
        (Box::new(Pad::new([usize::MAX; 4])), "outside 1 to 65,536"),
        (Box::new(Pad::new([0, 4, 0, 0]).mode(PadMode::Reflect)), "too wide to mirror"),
        (Box::new(Pad::new([1; 4]).mode(PadMode::Edge)), "cannot be padded in the mode Edge"),
        (Box::new(Pad::new([1; 4]).fill([1.0, 2.0])), "2 fill values for 1 channels"),
        (Box::new(Brightness(f64::NAN)), "adjust_brightness: the factor NaN"),
        (Box::new(Hue(0.6)), "outside -0.5 to 0.5"),
        (Box::new(Posterize(9)), "outside 0 to 8"),
        (Box::new(GaussianBlur(9, 1.0)), "9 taps"),
        (Box::new(PermuteChannels(vec![1])), "not an order of 1 channels"),
        (Box::new(ColorJitter { hue: 0.7, ..Default::default() }), "at most 0.5"),
        (Box::new(RandomHorizontalFlip(1.5)), "probability 1.5"),
        (Box::new(RandomChoice(vec![])), "add up to"),
        (Box::new(RandomResizedCrop::new(Resize::to(canvas)).ratio(0.0..=1.0)), "positive ranges"),
    ] {
        assert_error(&outcome(transform).unwrap_err(), ErrorKind::Config, &[message]);
    }
}
