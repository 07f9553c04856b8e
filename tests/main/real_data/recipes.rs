//! Filters, channels, masks and idx files against Pillow and torchvision.

use super::pixels::difference;
use super::{data, python};
use crate::support::all;
use forebay::transform::Interpolation;
use forebay::{
    Array, Cropping, EncodedImage, ImageBatch, Layout, MaskedImage, Records, Rect, Resolution,
    Stack,
};
use std::path::Path;

/// As tests/python/views.py has them.
fn collators() -> [(&'static str, ImageBatch<u8>); 3] {
    let given = Cropping::custom(|Resolution { height: h, width: w }, _| Rect {
        left: w / 7,
        top: h / 5,
        width: w / 2,
        height: h * 2 / 3,
    });
    let each = [
        ("eval", ImageBatch::eval(224)),
        ("small", ImageBatch::new(96, 80, given.clone()).flip(1.0)),
        ("large", ImageBatch::new(400, 512, given)),
    ];
    each.map(|(name, collator)| (name, collator.dtype().layout(Layout::Nhwc)))
}

fn assert_views_match(job: &str) {
    let folder = python("views.py", job, &data("photos"));
    let pairs = Records::open(folder.path())
        .files("image", "images")
        .files("rgba", "rgba")
        .files("mask", "masks");
    let filters = [
        ("bilinear", Interpolation::Bilinear),
        ("bicubic", Interpolation::Bicubic),
        ("lanczos", Interpolation::Lanczos),
    ];
    let (pairs, mut faults) = (pairs.blocking().unwrap(), Vec::new());
    assert_eq!(pairs.samples(), 50);
    for ((geometry, collator), (filter, interpolation)) in
        collators().into_iter().flat_map(|own| filters.map(|filter| (own.clone(), filter)))
    {
        for (field, channels) in [("image", 3), ("image", 1), ("rgba", 4)] {
            let samples = pairs.clone().par_map(move |pair, _| {
                Ok(MaskedImage { image: pair.get::<EncodedImage>(field)?, mask: pair.get("mask")? })
            });
            let collator = collator.clone().interpolation(interpolation).channels(channels);
            let (batch, mut worst) =
                (all(samples.batch(50).collate(collator).blocking()).remove(0), 0);
            for (row, key) in batch.keys().enumerate() {
                let expected = |what: &str| {
                    std::fs::read(folder.path().join(format!("expected/{key}-{geometry}-{what}")))
                        .unwrap()
                };
                worst = worst.max(
                    difference(batch.images.row(row), &expected(&format!("{filter}-{channels}"))).0,
                );
                let mask = Vec::from_iter(
                    batch.masks.row(row).iter().flat_map(|&label| (label as u16).to_le_bytes()),
                );
                faults.extend(
                    (mask != expected("mask")).then(|| format!("the mask of {key}, {geometry}")),
                );
            }
            println!("{job} {geometry} {filter}, {channels} channels: at most {worst} levels");
            faults.extend((worst > 2).then(|| format!("{geometry} {filter} {channels}: {worst}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn each_filter_is_within_two_levels_of_pillow() {
    assert_views_match("pillow");
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA and torchvision"]
fn masks_equal_those_of_torchvision() {
    assert_views_match("torchvision");
}

#[test]
#[ignore = "needs Debian's dataset-fashion-mnist, and what tests/python/arrays.py needs"]
fn fashion_mnist_equals_that_of_torchvision() {
    let folder = Path::new("/usr/share/datasets/fashion-mnist");
    let expected = python("arrays.py", "mnist", folder);
    for (split, count) in [("train", 60_000), ("test", 10_000)] {
        let records = Records::open(folder).split(split).blocking().unwrap();
        let pairs = records.par_map(|record, _| {
            Ok((record.get::<Array<u8>>("image")?, record.get::<u8>("label")?))
        });
        let (images, labels) =
            all(pairs.batch(count).collate((Stack, Stack)).blocking()).remove(0).into_inner();
        let stored =
            |field| std::fs::read(expected.path().join(format!("{split}-{field}"))).unwrap();
        assert_eq!(images.shape(), [count, 28, 28]);
        assert!(images.as_slice() == stored("image") && labels.as_slice() == stored("label"));
    }
}
