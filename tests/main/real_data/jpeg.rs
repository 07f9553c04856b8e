//! The decoders that take only a crop, against libjpeg-turbo and the other libraries of Pillow.

use super::pixels::{difference, open, reference};
use super::{data, python};
use crate::support::pictures::{cropped, random_rect};
use crate::support::{all, rng};
use forebay::{Dataset, DecodeOptions, EncodedImage, ImageBatch, Layout, PixelCache, SeekIndex};
use image::GenericImageView;
use std::collections::HashSet;
use std::path::Path;

/// Gives the number of files, and the index's size as a share of theirs.
fn assert_identical(folder: &Path, crops: usize, is_baseline: bool) -> (usize, f64) {
    let (expected, mut rng) = (python("pixels.py", "decode", folder), rng(0));
    let index = SeekIndex::at(expected.path().join("index")).unwrap();
    let (mut compared, mut bytes, mut seen) = (0, 0, HashSet::new());
    let cache = PixelCache::of(&open(folder), 1 << 30).unwrap();
    for file in all(open(folder).batch(1).blocking()) {
        let (key, image) = (file.keys().next().unwrap(), &file[0].image);
        bytes += image.as_bytes().len();
        let has_entry = index.add(image).unwrap();
        assert!(image.as_bytes().len() < 2600 || has_entry == is_baseline, "{key}");
        let theirs = reference(&expected, &key).unwrap();
        assert!(image.decode().unwrap().as_slice() == &*theirs, "{key}");
        for index in [None, Some(&index)].repeat(crops) {
            let rect = random_rect(theirs.width(), theirs.height(), &mut rng);
            let [left, top, width, height] =
                [rect.left, rect.top, rect.width, rect.height].map(|n| n as u32);
            let part = theirs.view(left, top, width, height).to_image();
            assert!(cropped(image, rect, index).unwrap() == *part, "{key}: {rect:?}, {index:?}");
        }
        // A JPEG that is left to the library as irregular would stay out of the cache.
        let (before, collator) =
            (cache.used_bytes(), ImageBatch::eval(8).pixel_cache(cache.clone()));
        all(Dataset::from_vec(vec![image.clone()]).batch(1).collate(collator).blocking());
        assert_eq!(cache.used_bytes() > before, seen.insert(image.as_bytes().to_vec()), "{key}");
        compared += 1;
    }
    (compared, index.path().metadata().unwrap().len() as f64 / bytes as f64)
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn baseline_photos_are_identical() {
    let (compared, share) = assert_identical(&data("photos"), 1, true);
    println!("{compared} photos; their index takes {:.3}%", 100.0 * share);
    assert_eq!(compared, 500);
    assert!((0.009..=0.01).contains(&share), "{share}");
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA and cjpeg"]
fn every_sampling_restart_table_and_size_is_identical() {
    for kind in ["baseline", "progressive"] {
        let folder = python("jpegs.py", kind, &data("formats/jpeg/flower.jpg"));
        assert_eq!(assert_identical(folder.path(), 3, kind == "baseline").0, 476);
    }
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn photos_as_progressive_jpeg_png_and_webp_are_identical() {
    let folder = python("pixels.py", "formats", &data("photos"));
    assert_eq!(assert_identical(folder.path(), 3, false).0, 100);
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn reduced_scale_stays_close_on_photos() {
    let photos: Vec<_> = all(open(&data("photos")).blocking()).into_iter().step_by(5).collect();
    for side in [112, 56, 28] {
        let pixels = |reduced| {
            let options =
                if reduced { DecodeOptions::new().reduced_scale() } else { DecodeOptions::new() };
            let collator =
                ImageBatch::eval(side).dtype::<u8>().layout(Layout::Nhwc).decode_options(options);
            let files: Vec<EncodedImage> = photos.iter().map(|photo| photo.image.clone()).collect();
            Dataset::from_vec(files)
                .batch(100)
                .collate(collator)
                .blocking()
                .next()
                .unwrap()
                .unwrap()
        };
        let (most, mean) = difference(pixels(false).as_slice(), pixels(true).as_slice());
        println!("to {side}: mean {mean:.2}, largest {most}");
        assert!(mean > 0.0 && mean < 2.0, "{mean}");
    }
}
