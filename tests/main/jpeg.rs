//! The seek index, reduced scales, and damage. real_data/jpeg.rs has the comparison with libjpeg-turbo.

use crate::support::pictures::{cropped, encode, picture, random_rect};
use crate::support::{assert_error, rng};
use forebay::rand::RngExt;
use forebay::{
    Cropping, Dataset, DecodeOptions, EncodedImage, ErrorKind, ImageBatch, Rect, SeekIndex,
};
use image::{ImageFormat, Rgb, RgbImage};
use std::fs;
use tempfile::TempDir;

const TOP: Rect = Rect { left: 3, top: 2, width: 20, height: 9 };
const BOTTOM: Rect = Rect { left: 70, top: 70, width: 20, height: 9 };

fn file(seed: u64) -> Vec<u8> {
    encode(&picture(120, 90, seed), ImageFormat::Jpeg)
}

fn new_index() -> (TempDir, SeekIndex) {
    let folder = tempfile::tempdir().unwrap();
    let index = SeekIndex::at(folder.path().join("made/index")).unwrap();
    (folder, index)
}

fn stored(index: &SeekIndex) -> Vec<u8> {
    fs::read(index.path()).unwrap()
}

#[test]
fn a_first_visit_adds_an_entry_that_other_ranks_use() {
    let ((_folder, index), image) = (new_index(), EncodedImage::new(file(0)));
    let (other, expected) =
        (SeekIndex::at(index.path()).unwrap(), cropped(&image, BOTTOM, None).unwrap());
    assert_eq!(cropped(&image, BOTTOM, Some(&index)).unwrap(), expected);
    let entry = stored(&index);
    assert!((26..=image.as_bytes().len() / 100).contains(&entry.len()), "{}", entry.len());
    assert_eq!(cropped(&image, BOTTOM, Some(&other)).unwrap(), expected);
    assert_eq!(stored(&index), entry);

    // A file with other content never gets those points, whatever its name.
    let changed = EncodedImage::new(file(1));
    assert_eq!(
        cropped(&changed, BOTTOM, Some(&index)).unwrap(),
        cropped(&changed, BOTTOM, None).unwrap()
    );
    assert!(stored(&index).len() > entry.len());
}

#[test]
fn a_damaged_entry_is_made_again_and_costs_no_other() {
    let ((_folder, index), images) =
        (new_index(), [0, 1].map(|seed| EncodedImage::new(file(seed))));
    assert!(index.add(&images[0]).unwrap());
    let first = stored(&index);
    assert!(index.add(&images[1]).unwrap());
    let (both, expected) =
        (stored(&index), images.each_ref().map(|image| cropped(image, BOTTOM, None).unwrap()));
    for place in 0..first.len() {
        let (mut flipped, torn) = (both.clone(), [&both[..place], &both[first.len()..]].concat());
        flipped[place] ^= 0x41;
        for damaged in [flipped, torn] {
            fs::write(index.path(), &damaged).unwrap();
            let index = SeekIndex::at(index.path()).unwrap();
            for (image, expected) in images.iter().zip(&expected).rev() {
                assert_eq!(&cropped(image, BOTTOM, Some(&index)).unwrap(), expected);
            }
            assert_eq!(stored(&index), [damaged, first.clone()].concat(), "at byte {place}");
        }
    }
}

#[test]
fn an_index_that_cannot_be_opened_is_named() {
    let (_folder, index) = new_index();
    let error = SeekIndex::at(index.path().join("within a file")).unwrap_err();
    crate::support::assert_mentions(format!("{error:#}"), &["seek index", "within a file"]);
}

#[test]
fn a_cut_file_is_refused_above_the_cut_and_gets_no_entry() {
    let ((_folder, index), whole) = (new_index(), file(0));
    for end in [whole.len() / 2, whole.len() - 40] {
        let cut = EncodedImage::new(whole[..end].to_vec());
        for index in [None, Some(&index)] {
            assert_error(
                &cropped(&cut, TOP, index).unwrap_err(),
                ErrorKind::Corrupt,
                &["truncated"],
            );
        }
        assert!(!index.add(&cut).unwrap());
    }
    assert_eq!(stored(&index), b"");
}

#[test]
fn a_missing_end_marker_and_trailing_bytes_are_fine() {
    let ((_folder, index), whole) = (new_index(), file(0));
    let expected = cropped(&EncodedImage::new(whole.clone()), BOTTOM, None).unwrap();
    for bytes in [whole[..whole.len() - 2].to_vec(), [&whole[..], b"\xff\xd8 more \0"].concat()] {
        for index in [None, Some(&index)] {
            assert_eq!(
                cropped(&EncodedImage::new(bytes.clone()), BOTTOM, index).unwrap(),
                expected
            );
        }
    }
}

#[test]
fn what_damage_does_depends_neither_on_the_index_nor_on_other_files() {
    let ((_folder, index), whole, mut rng, mut refused) = (new_index(), file(0), rng(0), 0);
    let sound = EncodedImage::new(whole.clone());
    let expected = sound.decode().unwrap();
    for round in 0..300 {
        let mut bytes = whole.clone();
        // The first 620 bytes are the headers.
        let place = rng.random_range(2..if round % 2 == 0 { 620 } else { whole.len() });
        bytes[place] = [rng.random(), 0xff][round / 2 % 2];
        let (image, rect) = (EncodedImage::new(bytes), random_rect(120, 90, &mut rng));
        if image.size().is_ok_and(|size| (size.width, size.height) != (120, 90)) {
            continue;
        }
        let [plain, first, second] = [None, Some(&index), Some(&index)]
            .map(|index| cropped(&image, rect, index).map_err(|error| error.kind()));
        assert!(plain == first && plain == second, "byte {place}");
        assert!(plain.as_ref().err().is_none_or(|&kind| kind == ErrorKind::Corrupt));
        refused += usize::from(plain.is_err());
        let _ = image.decode();
        assert!(round % 10 > 0 || sound.decode().unwrap() == expected);
    }
    assert!(refused > 30, "{refused}");
}

#[test]
fn a_reduced_scale_shows_the_same_part_in_every_orientation() {
    // Two levels a pixel, so that a shift of one pixel shows.
    let ramps = RgbImage::from_fn(123, 117, |x, y| Rgb([2 * x as u8, 2 * y as u8, 100]));
    let (plain, mut rng) = (encode(&ramps, ImageFormat::Jpeg), rng(0));
    for (orientation, shrink) in
        (1..=8).flat_map(|orientation| [3, 6, 11].map(|shrink| (orientation, shrink)))
    {
        let exif = [
            b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0",
            &[orientation][..],
            &[0; 6],
        ];
        let image = EncodedImage::new([&plain[..2], &exif.concat(), &plain[2..]].concat());
        let (left, top) = (rng.random_range(0..16), rng.random_range(0..16));
        let (crop, side) =
            (Cropping::custom(move |_, _| Rect { left, top, width: 99, height: 99 }), 99 / shrink);
        let [full, reduced] = [false, true].map(|reduced| {
            let options =
                if reduced { DecodeOptions::new().reduced_scale() } else { DecodeOptions::new() };
            let collator =
                ImageBatch::new(side, side, crop.clone()).dtype::<u8>().decode_options(options);
            Dataset::from_vec(vec![image.clone()])
                .batch(1)
                .collate(collator)
                .blocking()
                .next()
                .unwrap()
                .unwrap()
        });
        assert_ne!(full.as_slice(), reduced.as_slice());
        for (full, reduced) in
            full.as_slice().chunks(side * side).zip(reduced.as_slice().chunks(side * side))
        {
            let gaps = full.iter().zip(reduced).map(|(&a, &b)| f64::from(a) - f64::from(b));
            let shift = gaps.sum::<f64>() / full.len() as f64;
            assert!(
                shift.abs() < 0.9,
                "orientation {orientation}, {shrink} times smaller: {shift}"
            );
        }
    }
}
