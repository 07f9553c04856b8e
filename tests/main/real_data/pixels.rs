//! Pixels against Pillow and torchvision.

use super::{data, python};
use crate::support::all;
use forebay::{
    Cropping, Dataset, EncodedImage, ErrorKind, ImageBatch, ImageFolder, LabeledImage, Layout, Rect,
};
use std::path::Path;
use tempfile::TempDir;

pub fn open(folder: &Path) -> Dataset<LabeledImage> {
    ImageFolder::open(folder).blocking().unwrap()
}

pub fn reference(folder: &TempDir, key: &str) -> Option<image::RgbImage> {
    image::open(folder.path().join(format!("{key}.ppm"))).ok().map(|image| image.into_rgb8())
}

/// The largest and the mean difference.
pub fn difference(ours: &[u8], theirs: &[u8]) -> (u8, f64) {
    assert_eq!(ours.len(), theirs.len());
    let gaps = ours.iter().zip(theirs).map(|(a, b)| a.abs_diff(*b));
    (gaps.clone().max().unwrap(), gaps.map(f64::from).sum::<f64>() / ours.len() as f64)
}

fn assert_decoded_as_by_pillow(folder: &Path, count: usize) {
    let (expected, mut faults) = (python("pixels.py", "decode", folder), Vec::new());
    let files = all(open(folder).batch(1).blocking());
    assert_eq!(files.len(), count);
    for file in files {
        let key = file.keys().next().unwrap();
        match (file[0].image.decode(), reference(&expected, &key)) {
            (Ok(ours), Some(theirs)) => {
                assert_eq!(
                    ours.shape(),
                    [theirs.height() as usize, theirs.width() as usize, 3],
                    "{key}"
                );
                let gap = difference(ours.as_slice(), &theirs);
                faults.extend((gap.0 > 2).then(|| format!("{key}: {gap:?}")));
            }
            (Err(error), None) => assert_eq!(error.kind(), ErrorKind::Corrupt),
            (ours, _) => faults.push(format!("{key}: {ours:?}")),
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn format_suites_decode_as_in_pillow() {
    for (name, count) in [("png", 161), ("exif", 9), ("jpeg", 18)] {
        assert_decoded_as_by_pillow(&data("formats").join(name), count);
    }
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn whatever_pillow_writes_decodes_as_in_pillow_and_is_refused_when_cut() {
    let folder = python("pixels.py", "variants", &data("formats/jpeg/flower.jpg"));
    assert_decoded_as_by_pillow(folder.path(), 53);
    for file in all(open(folder.path()).batch(1).blocking()) {
        let (bytes, whole) = (file[0].image.as_bytes(), file[0].image.decode().unwrap());
        for end in
            (0..bytes.len()).rev().step_by(bytes.len() / 40).chain(bytes.len() - 12..bytes.len())
        {
            let cut = EncodedImage::new(bytes[..end].to_vec()).decode();
            assert!(
                cut.ok().is_none_or(|cut| cut == whole),
                "{:?} cut at {end}",
                file.keys().next()
            );
        }
    }
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA"]
fn photos_are_within_two_levels_of_pillow() {
    assert_photos_within_two_levels("");
}

#[test]
#[ignore = "needs FOREBAY_TEST_DATA and torchvision"]
fn photos_are_within_two_levels_of_torchvision() {
    assert_photos_within_two_levels("torchvision-");
}

fn assert_photos_within_two_levels(job_prefix: &str) {
    let given = Cropping::custom(|forebay::Resolution { height: h, width: w }, _| Rect {
        left: w / 7,
        top: h / 5,
        width: w / 2,
        height: h * 2 / 3,
    });
    for (job, collator) in
        [("eval", ImageBatch::eval(224)), ("crop", ImageBatch::new(224, 224, given).flip(1.0))]
    {
        let job = format!("{job_prefix}{job}");
        let (expected, mut gaps) = (python("pixels.py", &job, &data("photos")), Vec::new());
        let batches =
            open(&data("photos")).batch(50).collate(collator.dtype::<u8>().layout(Layout::Nhwc));
        for batch in batches.blocking().map(Result::unwrap) {
            for (row, key) in batch.keys().enumerate() {
                gaps.push((
                    difference(batch.images.row(row), &reference(&expected, &key).unwrap()),
                    key,
                ));
            }
        }
        let worst =
            gaps.iter().fold((0, 0.0f64), |(a, b), ((most, mean), _)| (a.max(*most), b.max(*mean)));
        let mean = gaps.iter().map(|gap| gap.0.1).sum::<f64>() / gaps.len() as f64;
        println!(
            "{job}: {} photos, mean {mean:.3}; largest difference and mean {worst:.3?}",
            gaps.len()
        );
        assert_eq!(gaps.len(), 500);
        gaps.retain(|((most, mean), _)| *most > 2 || *mean >= 0.3);
        assert!(gaps.is_empty(), "{job}: {gaps:?}");
    }
}
