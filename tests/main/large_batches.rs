//! Batches that are large enough for several workers to finish together.

use crate::support::all;
use crate::support::pictures::{encode, picture};
use forebay::detection::PadImages;
use forebay::transform::{BatchMix, Image};
use forebay::{Array, Dataset, EncodedImage, ImageBatch, LabeledImage, Layout, Ragged, Stack};

fn values(sample: u64, len: usize) -> Vec<u8> {
    (0..len as u64).map(|place| ((place * 7 + sample * 31) % 251) as u8).collect()
}

#[test]
fn stacked_and_joined_rows_are_in_their_places() {
    let lens = |sample| [300_000, 1000 + 90_000 * (sample as usize % 5)];
    let pairs = Dataset::from_fn(40, move |n| Ok((values(n, lens(n)[0]), values(n, lens(n)[1]))));
    let batches = all(pairs.batch(10).threads(7).collate((Stack, Ragged)).blocking());
    for (batch, first) in batches.into_iter().zip((0..).step_by(10)) {
        let expected =
            |side: usize| (first..first + 10).flat_map(move |n| values(n, lens(n)[side]));
        let (stacked, joined) = batch.into_inner();
        assert!(stacked.as_slice().iter().copied().eq(expected(0)));
        assert!(joined.values.as_slice().iter().copied().eq(expected(1)));
    }
}

#[test]
fn padded_images_are_in_their_corners() {
    let side = |sample: u64| 300 - 11 * sample as usize;
    let images = Dataset::from_fn(9, move |n| {
        Image::new(Array::from_vec(&[3, side(n), side(n)], values(n, 3 * side(n) * side(n)))?)
    });
    let batch = all(images.batch(9).threads(7).collate(PadImages::new().dtype::<u8>()).blocking())
        .remove(0);
    for sample in 0..9 {
        let (side, own) = (side(sample), values(sample, 3 * 300 * 300));
        for (place, &value) in batch.images.row(sample as usize).iter().enumerate() {
            let (channel, y, x) = (place / 90_000, place / 300 % 300, place % 300);
            assert_eq!(
                value,
                if x < side && y < side { own[(channel * side + y) * side + x] } else { 0 }
            );
        }
    }
}

#[test]
fn mixing_is_the_same_on_any_number_of_threads() {
    let sample = |label: u64| {
        let file = encode(&picture(40, 30, label), image::ImageFormat::Png);
        Ok(LabeledImage { image: EncodedImage::new(file), label: label as i64 })
    };
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let run = |threads| {
            let collator =
                ImageBatch::train(151).layout(layout).mix(BatchMix::new(9).mixup(1.0).cutmix(1.0));
            let batches =
                Dataset::from_fn(9, sample).shuffle(3).epochs(8).batch(9).threads(threads);
            all(batches.collate(collator).blocking()).into_iter().map(|batch| batch.into_inner())
        };
        assert!(run(1).eq(run(7)), "{layout:?}");
    }
}
