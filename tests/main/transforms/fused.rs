//! Transforms, erasing and mixing within the fused collator.

use crate::support::pictures::jpeg;
use crate::support::{all, assert_error, failure};
use forebay::transform::*;
use forebay::{
    Array, Batches, Collate, Dataset, EncodedImage, ErrorKind, IMAGENET, ImageBatch, LabeledImage,
    Layout, Rank, f16,
};

fn batches<C: Collate<LabeledImage>>(collator: C) -> Batches<C::Output> {
    let sample = |n| Ok(LabeledImage { image: EncodedImage::new(jpeg(n)), label: n as i64 % 6 });
    Dataset::from_fn(48, sample).seed(5).batch(6).collate(collator)
}

#[test]
fn a_fused_transform_equals_the_same_one_applied_afterwards() {
    let (steps, plain) =
        (|| (Rotate::new(20.0), Equalize, Hue(0.2)), ImageBatch::train(20).dtype::<u8>());
    let fused = all(batches(plain.clone().transform(steps()).transform(Invert)).blocking());
    for (fused, plain) in fused.iter().zip(all(batches(plain).blocking())) {
        let video = Video::new(plain.images.clone()).unwrap();
        let after = super::apply(&Registry::new(), (steps(), Invert), video).unwrap();
        assert_eq!(&fused.images, after.values());
    }
}

#[test]
fn a_whole_recipe_is_the_same_on_any_threads_and_ranks() {
    let erasing = RandomErasing::new().noise();
    let recipe = ImageBatch::train(20)
        .transform(TrivialAugmentWide::new())
        .normalize(IMAGENET)
        .erase(erasing);
    let whole = all(batches(recipe.clone()).threads(1).blocking());
    let half = all(batches(recipe).threads(3).rank(Rank::new(1, 2).unwrap()).blocking());
    assert!(
        whole
            .iter()
            .zip(half)
            .all(|(whole, half)| whole.images.as_slice().ends_with(half.images.as_slice()))
    );
}

#[test]
fn erasing_follows_normalising_in_either_layout() {
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let plain = ImageBatch::eval(16).normalize(IMAGENET).layout(layout);
        let erasing = RandomErasing::new()
            .probability(1.0)
            .area(0.25..=0.25)
            .ratio(1.0..=1.0)
            .fill([7.0, 8.0, 9.0]);
        let [erased, plain] = [plain.clone().erase(erasing), plain]
            .map(|collator| all(batches(collator).blocking()).remove(0));
        let pairs = erased.images.row(0).iter().zip(plain.images.row(0)).enumerate();
        let changed: Vec<_> = pairs
            .filter(|(_, (new, old))| new != old)
            .map(|(index, (&new, _))| (index, new))
            .collect();
        let channel = |index| if layout == Layout::Nchw { index / 256 } else { index % 3 };
        assert!(
            changed.len() == 3 * 64
                && changed.iter().all(|&(index, value)| value == 7.0 + channel(index) as f32)
        );
    }
}

#[test]
fn mixed_images_match_their_soft_labels() {
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let flat = |n: u64| {
            let file = [&b"P5 2 2 255 "[..], &[n as u8 % 4 * 80; 4]].concat();
            Ok(LabeledImage { image: EncodedImage::new(file), label: n as i64 % 4 })
        };
        let collator = ImageBatch::train(12)
            .layout(layout)
            .dtype::<f16>()
            .mix(BatchMix::new(4).mixup(1.0).cutmix(1.0));
        let (mut blended, mut pasted) = (0, 0);
        for batch in all(Dataset::from_fn(240, flat).batch(4).collate(collator).blocking()) {
            for row in 0..4 {
                let (image, fractions) = (batch.images.row(row), batch.labels.row(row));
                let mean =
                    image.iter().map(|value| value.to_f32()).sum::<f32>() / image.len() as f32;
                let expected: f32 =
                    (0..4).map(|class| fractions[class] * class as f32 * 80.0 / 255.0).sum();
                assert!(
                    (mean - expected).abs() < 1e-3
                        && (fractions[row] + fractions[(row + 3) % 4] - 1.0).abs() < 1e-6
                );
            }
            let first = batch.images.row(0);
            *if first.iter().all(|value| *value == first[0]) {
                &mut blended
            } else {
                &mut pasted
            } += 1;
        }
        assert!(blended > 15 && pasted > 15, "{blended} and {pasted}");
    }
}

#[test]
fn a_change_of_shape_and_a_label_out_of_range_are_named() {
    let error = failure(batches(ImageBatch::train(8).transform(Grayscale(1))).blocking());
    assert_error(&error, ErrorKind::Config, &["sample 0", "[3, 8, 8] into [1, 8, 8]"]);
    let error = failure(batches(ImageBatch::train(8).mix(BatchMix::new(5).mixup(1.0))).blocking());
    assert_error(&error, ErrorKind::Config, &["sample 5", "label 5 is not one of the mix's 5"]);
    let (mix, mut images) =
        (BatchMix::new(2).cutmix(0.0), Array::from_vec(&[1; 4], vec![0u8]).unwrap());
    let mixed = Dataset::from_fn(1, Ok).par_map(|_, row| Ok(row.rng().clone()));
    let error =
        mix.apply(&mut images, Layout::Nchw, &[0], &mut all(mixed.blocking())[0]).unwrap_err();
    assert_error(&error, ErrorKind::Config, &["alphas above 0"]);
}
