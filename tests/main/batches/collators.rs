//! Stacking, padding and named fields.

use super::{batches, collated, refusal};
use crate::support::pictures::jpeg;
use crate::support::{all, assert_error, assert_mentions, rng};
use forebay::ErrorKind::Config;
use forebay::rand::{Rng, RngExt};
use forebay::transform::{Image, Mask};
use forebay::{
    Array, Dataset, EncodedImage, ImageBatch, NamedBatch, PadBatch, Padded, Rank, Stack,
    struct_batch,
};

#[test]
fn stack_takes_images_masks_ids_and_strings() {
    let plane = |first: u8| Array::from_vec(&[1, 2], vec![first, first + 1]).unwrap();
    let sample = |n: u8| {
        (
            Image::new(plane(n)).unwrap(),
            Mask::new(plane(n)).unwrap(),
            vec![u32::MAX, n.into()],
            n > 1,
            n.to_string(),
        )
    };
    let (images, masks, ids, truths, texts) =
        collated(&[sample(1), sample(5)], (Stack, Stack, Stack, Stack, Stack));
    assert_eq!(images, Array::from_vec(&[2, 1, 1, 2], vec![1, 2, 5, 6]).unwrap());
    assert_eq!(masks, Array::from_vec(&[2, 1, 2], vec![1, 2, 5, 6]).unwrap());
    assert_eq!(ids, Array::from_vec(&[2, 2], vec![4_294_967_295i64, 1, 4_294_967_295, 5]).unwrap());
    assert_eq!((truths.as_slice(), texts), (&[0, 1][..], vec!["1".into(), "5".into()]));
}

/// The place along each axis of value number `flat`.
fn place(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (own, side) in place.iter_mut().zip(shape).rev() {
        (*own, flat) = (flat % side, flat / side);
    }
    place
}

#[test]
fn padding_follows_a_reference_at_any_rank() {
    let rng = &mut rng(0);
    for _ in 0..60 {
        let common =
            Vec::from_iter((0..rng.random_range(1..=4)).map(|_| rng.random_range(1..4usize)));
        let forced = rng.random_range(0..common.len());
        let axes = Vec::from_iter(
            (0..common.len()).filter(|&axis| axis == forced || rng.random_bool(0.3)),
        );
        let value = |row: usize, place: &[usize]| {
            place.iter().fold(row as f32 + 1.0, |all, &own| all * 10.0 + own as f32)
        };
        let sample = |row| {
            let mut shape = common.clone();
            axes.iter().for_each(|&axis| shape[axis] = rng.random_range(0..5));
            let values = (0..shape.iter().product()).map(|flat| value(row, &place(flat, &shape)));
            Array::from_vec(&shape, values.collect()).unwrap()
        };
        let samples = Vec::from_iter((0..3).map(sample));
        let Padded { values, lengths, mask, .. } = collated(
            &samples,
            PadBatch::new().axes(axes.clone()).value(-1.0).multiple_of(2).mask(),
        );

        let mut shape = common.clone();
        let longest =
            |axis: usize| samples.iter().map(|sample| sample.shape()[axis]).max().unwrap();
        axes.iter().for_each(|&axis| shape[axis] = longest(axis).next_multiple_of(2));
        let (padded, mask) = (Vec::from_iter(axes.iter().map(|&axis| shape[axis])), mask.unwrap());
        assert_eq!(
            (&values.shape()[1..], &mask.shape()[1..], lengths.shape().len()),
            (&shape[..], &padded[..], axes.len().min(2))
        );
        for (row, sample) in samples.iter().enumerate() {
            let own = Vec::from_iter(axes.iter().map(|&axis| sample.shape()[axis]));
            let is_within = |place: &[usize], shape: &[usize]| {
                place.iter().zip(shape).all(|(place, side)| place < side)
            };
            assert!(lengths.row(row).iter().map(|&length| length as usize).eq(own.iter().copied()));
            for (flat, &found) in values.row(row).iter().enumerate() {
                let place = place(flat, &shape);
                assert_eq!(
                    found,
                    if is_within(&place, sample.shape()) { value(row, &place) } else { -1.0 }
                );
            }
            for (flat, &found) in mask.row(row).iter().enumerate() {
                assert_eq!(found == 1, is_within(&place(flat, &padded), &own));
            }
        }
    }
}

#[test]
fn padding_refuses_what_it_would_change() {
    let arrays = [[2, 3], [1, 4]]
        .map(|shape| Array::from_vec(&shape, vec![0u8; shape[0] * shape[1]]).unwrap());
    assert_eq!(collated(&arrays, PadBatch::new().axes([0, 1]).length(5)).values.shape(), [2, 5, 5]);
    assert_error(&refusal(&arrays, PadBatch::new()), Config, &["sample 1", "`PadBatch::axes`"]);
    assert_error(
        &refusal(&arrays, PadBatch::new().axes([0, 1]).length(3)),
        Config,
        &["sample 1", "longer than 3"],
    );
    assert_error(&refusal(&arrays, PadBatch::new().axes([2])), Config, &["no axis 2"]);
    assert_error(&refusal(&arrays, PadBatch::new().value(-1.0)), Config, &["u8 cannot hold"]);
    assert_error(&refusal(&arrays, PadBatch::new().multiple_of(0)), Config, &["positive multiple"]);
}

#[derive(Clone)]
struct Sample {
    image: EncodedImage,
    frames: Vec<f32>,
    label: i64,
}

fn samples() -> Vec<Sample> {
    let sample = |n| Sample {
        image: EncodedImage::new(jpeg(n)),
        frames: vec![n as f32; 1 + n as usize % 3],
        label: n as i64,
    };
    (0..4).map(sample).collect()
}

fn named() -> NamedBatch<Sample> {
    NamedBatch::new()
        .computed("image", |sample: &Sample, _| Ok(sample.image.clone()), ImageBatch::eval(8))
        .computed("frames", |sample, _| Ok(sample.frames.clone()), PadBatch::new())
        .computed("name", |sample, _| Ok(sample.label.to_string()), Stack)
}

#[test]
fn named_fields_equal_their_own_collators() {
    struct Batch {
        image: Array<f32>,
        frames: Padded,
        label: Array<i64>,
    }
    let samples = samples();
    let parts =
        Vec::from_iter(samples.iter().cloned().map(|own| (own.image, own.frames, own.label)));
    let expected = collated(&parts, (ImageBatch::eval(8), PadBatch::new(), Stack));
    let own = collated(
        &samples,
        struct_batch!(Sample => Batch { image: ImageBatch::eval(8), frames: PadBatch::new(), label: Stack }),
    );
    assert_eq!((own.image, own.frames, own.label), expected);

    let map = collated(&samples, named());
    assert_eq!(Vec::from_iter(map.arrays.keys()), ["frames.lengths", "frames.values", "image"]);
    assert_eq!(
        (map.array("image").unwrap(), map.array("frames.values").unwrap()),
        (&expected.0, &expected.1.values)
    );
    assert_eq!(
        (map["frames.lengths"].shape(), map.text("name").unwrap()),
        (&[4][..], &["0", "1", "2", "3"].map(String::from)[..])
    );
    assert_mentions(map.array::<u8>("image").unwrap_err(), &["is f32, not u8"]);
    assert_mentions(map.array::<u8>("images").unwrap_err(), &["no field `images`", "`name`"]);
    assert_error(
        &refusal(&samples, named().computed("name", |_, _| Ok(1), Stack)),
        Config,
        &["two fields called `name`"],
    );
    let unpadded = named().computed("raw", |sample, _| Ok(sample.frames.clone()), Stack);
    assert_error(&refusal(&samples, unpadded), Config, &["for `raw`", "sample 1"]);
}

#[test]
fn each_named_field_draws_by_its_name_on_any_rank() {
    let draws = |names: &[&str], rank| {
        let with_draw = |collator: NamedBatch<u64>, name: &&str| {
            collator.computed(*name, |_, row| Ok(row.rng().next_u32()), Stack)
        };
        let batches = Dataset::from_fn(4, Ok)
            .rank(rank)
            .batch(4)
            .collate(names.iter().fold(NamedBatch::new(), with_draw));
        all(batches.blocking()).remove(0).into_inner()
    };
    let (whole, half) =
        (draws(&["a", "b"], Rank::default()), draws(&["c", "b"], Rank::new(1, 2).unwrap()));
    assert_ne!(whole["a"], whole["b"]);
    assert_eq!(
        whole.array::<i64>("b").unwrap().as_slice()[2..],
        *half.array::<i64>("b").unwrap().as_slice()
    );
}

#[test]
fn a_corrupt_field_has_its_whole_row_replaced() {
    let mut samples = samples();
    samples[1].image = EncodedImage::new("no picture");
    let collator = NamedBatch::new()
        .computed("label", |own: &Sample, _| Ok(own.label), Stack)
        .computed("image", |own, _| Ok(own.image.clone()), ImageBatch::eval(8));
    let batch =
        all(batches(&samples, collator).on_corrupt(forebay::OnCorrupt::ReplaceUpTo(1)).blocking())
            .remove(0);
    let stand_in = batch.array::<i64>("label").unwrap().row(1)[0] as usize;
    let images = batch.array::<f32>("image").unwrap();
    assert!(stand_in != 1 && images.row(1) == images.row(stand_in));
}

#[cfg(feature = "tch")]
#[test]
fn named_fields_go_on_to_the_device() {
    let on_device =
        all(batches(&samples(), named()).prefetch_to(forebay::tch::Device::Cpu, 1).blocking())
            .remove(0);
    for (name, array) in collated(&samples(), named()).arrays {
        let expected = match array {
            forebay::AnyArray::F32(array) => array.into_tensor(),
            forebay::AnyArray::I64(array) => array.into_tensor(),
            other => panic!("{other:?}"),
        };
        assert!(on_device[&name].equal(&expected.unwrap()), "{name}");
    }
    assert_eq!(on_device.text("name").unwrap().len(), 4);
}
