//! Boxes, masks, keypoints and labels staying in step.

use super::{apply, image};
use crate::support::{all, assert_error, rng};
use forebay::rand::RngExt;
use forebay::transform::*;
use forebay::{Array, Dataset, ErrorKind, Rect, Resolution};

/// How far a rectangle's box reaches past its mask on each side, after `steps`.
fn box_margins(seed: u64, steps: impl Transform) -> [f32; 4] {
    let inside = |n: usize| u8::from((25..65).contains(&(n % 90)) && (22..58).contains(&(n / 90)));
    let mask =
        Mask::new(Array::from_vec(&[80, 90], (0..80 * 90).map(inside).collect()).unwrap()).unwrap();
    let sample = (
        BoundingBoxes::new(vec![[25f32, 22., 65., 58.]], BoxFormat::Xyxy, mask.size()).unwrap(),
        mask,
    );
    let (boxes, mask) =
        all(Dataset::from_vec(vec![sample]).seed(seed).transform(steps).blocking()).remove(0);
    let (width, marked) = (
        mask.size().width,
        mask.values().as_slice().iter().enumerate().filter(|pixel| *pixel.1 == 1),
    );
    let (xs, ys): (Vec<_>, Vec<_>) =
        marked.map(|(n, _)| ((n % width) as f32, (n / width) as f32)).unzip();
    let [left, top, right, bottom] = boxes.boxes()[0];
    let [first, last] = [f32::min, f32::max].map(|pick| xs.iter().copied().reduce(pick).unwrap());
    [first - left, ys[0] - top, right - last - 1.0, bottom - ys[ys.len() - 1] - 1.0]
}

fn axis_aligned(seed: u64) -> RandomOrder {
    let rng = &mut rng(seed);
    let mut side = || {
        Resize::to(Resolution::new(rng.random_range(70..100), rng.random_range(70..100)))
            .interpolation(Interpolation::NearestExact)
    };
    RandomOrder(vec![
        Box::new(RandomHorizontalFlip(0.5)),
        Box::new(RandomVerticalFlip(0.5)),
        Box::new((RandomCrop::new(Resolution::new(64, 66)), Pad::new([5, 2, 4, 9]))),
        Box::new(RandomApply(0.7, RandomResizedCrop::new(side()).area(0.7..=1.0))),
        Box::new(RandomChoice(vec![
            (1.0, Box::new(side())),
            (1.0, Box::new(Rotate::new(90.0).expand())),
            (1.0, Box::new(RandomZoomOut::new().scale(1.0..=1.1))),
            (1.0, Box::new(RandomAffine::new(0.0..=0.0).translate(0.1, 0.1))),
        ])),
    ])
}

fn rotated() -> RandomChoice {
    RandomChoice(vec![
        (1.0, Box::new(RandomRotation::new(-180.0..=180.0))),
        (1.0, Box::new(RandomRotation::new(-180.0..=180.0).expand())),
        (
            1.0,
            Box::new(
                RandomAffine::new(-30.0..=30.0).scale(0.8..=1.1).shear(-10.0..=10.0, -10.0..=10.0),
            ),
        ),
        (1.0, Box::new(RandomPerspective::new().probability(1.0))),
    ])
}

#[test]
fn a_drawn_rectangles_mask_and_box_agree_after_any_chain() {
    for seed in 0..60 {
        // Each of two resizes moves an edge by up to half a pixel, and the second scales the first's.
        let sides = box_margins(seed, axis_aligned(seed));
        assert!(sides.iter().all(|side| side.abs() < 1.3), "seed {seed}: {sides:?}");
        // A rotated corner may cover no pixel's centre for a pixel, and an expanded canvas is rounded.
        let sides = box_margins(seed, (RandomVerticalFlip(0.5), rotated(), Pad::new([3; 4])));
        assert!(sides.iter().all(|side| side.abs() < 2.0), "seed {seed}: {sides:?}");
        // The box around a rotated box is loose, but still holds the mask.
        let sides = box_margins(seed, (rotated(), axis_aligned(seed), rotated()));
        assert!(sides.iter().all(|&side| side > -2.0), "seed {seed}: {sides:?}");
    }
}

type Objects = (BoundingBoxes, Labels, Mask, Mask, KeyPoints);

fn objects() -> Objects {
    let (canvas, boxes) = (
        Resolution::new(4, 6),
        vec![[0., 0., 2., 2.], [1., 1., 1.5, 4.], [3., 1., 7., 3.], [4., 1., 6., 4.]],
    );
    let points = (0..8).map(|n| [n as f32, 1.0]).collect();
    (
        BoundingBoxes::new(boxes, BoxFormat::Xyxy, canvas).unwrap(),
        vec![10, 11, 12, 13].into(),
        Mask::new(Array::from_vec(&[4, 4, 6], (0..96).map(|n| n / 24).collect()).unwrap()).unwrap(),
        Mask::new(Array::from_vec(&[4, 6], vec![7; 24]).unwrap()).unwrap(),
        KeyPoints::new(points, canvas).unwrap().per_object(2).unwrap(),
    )
}

#[test]
fn sanitising_drops_an_object_from_every_part() {
    let registry = Registry::new();
    let (boxes, labels, masks, scene, points) =
        apply(&registry, SanitizeBoxes::new(), objects()).unwrap();
    assert_eq!(
        (boxes.boxes(), labels.values().as_slice()),
        (&[[0., 0., 2., 2.], [4., 1., 6., 4.]][..], &[10, 13][..])
    );
    assert_eq!((masks.values().as_slice(), scene), (&[[0; 24], [3; 24]].concat()[..], objects().3));
    assert_eq!(points.points(), [0., 1., 6., 7.].map(|x| [x, 1.]));

    let labels = |transform: Box<dyn Transform>| {
        apply(&registry, vec![transform], objects()).unwrap().1.into_values().into_vec()
    };
    assert_eq!(labels(Box::new((Clamp, SanitizeBoxes::new().min_area(5.0)))), [12, 13]);
    assert_eq!(labels(Box::new(SanitizeKeyPoints)), [10, 11, 12]);
    assert_eq!(
        labels(Box::new((
            SanitizeBoxes::new().min_side(9.0),
            RandomIoUCrop::new(),
            Rotate::new(5.0),
            Resize::short_side(3, None)
        ))),
        [0; 0]
    );

    let error =
        apply(&registry, SanitizeBoxes::new(), (objects().0, Labels::from(vec![1u8]))).unwrap_err();
    assert_error(&error, ErrorKind::Corrupt, &["4 objects, but 1 labels"]);
}

#[test]
fn erasing_reaches_masks_unless_it_is_told_not_to() {
    let (registry, erase) = (
        Registry::new(),
        Erase::new(Rect { left: 1, top: 0, width: 2, height: 1 }).fill([9.0]).mask_fill(255.0),
    );
    let (picture, mask) = apply(&registry, erase.clone(), (image(4, 6), objects().3)).unwrap();
    assert_eq!(
        [&picture.values().as_slice()[..4], &mask.values().as_slice()[..4]],
        [[0, 9, 9, 3], [7, 255, 255, 7]]
    );
    assert_eq!(apply(&registry, erase.keep_masks(), objects()).unwrap(), objects());
}

#[test]
fn closures_clamping_and_noise_reach_the_parts_that_they_should() {
    let double = Lambda::new(|number: &mut i64, _| {
        *number *= 2;
        Ok(())
    });
    let steps = (
        double,
        (),
        SetClamping(false),
        Affine::new().translate(-1.0, 0.0),
        GaussianNoise::new(0.1),
    );
    let (number, other, boxes, first, second) =
        apply(&Registry::new(), steps, (4i64, 4u8, objects().0, image(4, 6), image(4, 6))).unwrap();
    assert_eq!((number, other, boxes.boxes()[0]), (8, 4, [-1., 0., 1., 2.]));
    assert_ne!(first, second);

    let error = apply(&Registry::new(), Invert, image(2, 2).dtype::<i32>()).unwrap_err();
    assert_error(&error, ErrorKind::Config, &["invert: it needs u8 or f32"]);
}
