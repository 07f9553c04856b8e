//! The image generator.

use crate::support::pictures::{encode, folder_of, jpeg, picture};
use crate::support::{all, assert_error, failure, write};
use forebay::generator::{Channels, Degradation, ImageGenerator, Output};
use forebay::{Array, Dataset, EncodedImage, ErrorKind, Layout, OnCorrupt, Rank};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use std::collections::BTreeSet;

fn over(picture: RgbImage) -> ImageGenerator {
    ImageGenerator::over(Dataset::from_vec(vec![EncodedImage::new(encode(
        &picture,
        ImageFormat::Png,
    ))]))
}

/// Red counts the columns and green the rows, so each pixel says where it came from.
fn ramps() -> ImageGenerator {
    over(RgbImage::from_fn(256, 256, |x, y| Rgb([x as u8, y as u8, 77])))
}

fn levels(side: usize) -> Output {
    Output::new(side).channels(Channels::Rgb).layout(Layout::Nchw).range(0.0..=255.0)
}

fn first(generator: ImageGenerator, rows: usize) -> Vec<Array<f32>> {
    generator.batch(rows).blocking().unwrap().blocking().next().unwrap().unwrap().into_inner()
}

fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

fn photos(count: u64) -> tempfile::TempDir {
    folder_of(&(0..count).map(|n| (format!("{n}.JPG"), jpeg(n))).collect::<Vec<_>>())
}

#[test]
fn each_pass_is_a_new_permutation_and_batches_run_across_passes() {
    let folder = photos(3);
    write(folder.path(), "debug/9.jpg", jpeg(9));
    let generator = ImageGenerator::open(folder.path()).output(Output::new(4)).batch(2);
    let batches = all(generator.clone().blocking().unwrap().blocking().take(30));
    assert!(batches.iter().all(|batch| batch[0].shape() == [2, 4, 4, 3]));
    let keys: Vec<_> = batches.iter().flat_map(|batch| batch.keys()).collect();
    assert!(
        keys.chunks(3)
            .all(|pass| BTreeSet::from_iter(pass).into_iter().eq(["0.JPG", "1.JPG", "2.JPG"]))
    );
    assert!(BTreeSet::from_iter(keys.chunks(3)).len() > 3);
    let deep =
        generator.recursive().batch(4).blocking().unwrap().blocking().next().unwrap().unwrap();
    assert!(deep.keys().any(|key| key == "debug/9.jpg"));
}

#[test]
fn threads_ranks_restarts_and_the_inline_mode_agree() {
    let folder = photos(5);
    let input = Output::new(16).warp().affine().color_shift(0.2).degrade(Degradation::Jpeg);
    let generator = ImageGenerator::open(folder.path()).output(input).output(levels(9)).seed(3);
    let batches = || generator.clone().batch(4).blocking().unwrap();
    let whole = all(batches().threads(1).blocking().take(3));
    let resumed =
        batches().threads(3).rank(Rank::new(1, 2).unwrap()).resume(whole[0].checkpoint().clone());
    for (whole, half) in whole[1..].iter().zip(all(resumed.blocking().take(2))) {
        assert!((0..2).all(|output| whole[output].as_slice().ends_with(half[output].as_slice())));
    }
    for (n, alone) in
        all(futures::executor::block_on_stream(generator.inline()).take(12)).iter().enumerate()
    {
        assert!((0..2).all(|output| alone[output].as_slice() == whole[n / 4][output].row(n % 4)));
    }
}

#[test]
fn the_affine_map_follows_its_formula_over_the_whole_picture() {
    let posed = |degrees: f64, shift: f64| {
        let generator = ramps()
            .rotation(degrees..=degrees)
            .scale(1.0..=1.0)
            .translate(shift..=shift, 0.0..=0.0);
        first(generator.flip(0.0).output(levels(64).affine()).output(levels(64)), 1)
    };
    let [shifted, plain] = &posed(0.0, 0.125)[..] else { panic!() };
    let column = |array: &Array<f32>, x: usize| array.as_slice()[x];
    assert_eq!([0, 8, 9, 63].map(|x| column(shifted, x)), [0, 0, 1, 55].map(|x| column(plain, x)));
    assert!((column(plain, 55) - 221.5).abs() < 1.0);

    // (x, y) goes to (y, 64 − x).
    let turned = posed(90.0, 0.0).remove(0);
    for (x, y) in [(1, 0), (20, 50), (63, 7)] {
        let at = |array: &Array<f32>, x: usize, y: usize| {
            [0, 4096].map(|plane| array.as_slice()[plane + 64 * y + x])
        };
        assert_eq!(at(&turned, y, 64 - x), at(plain, x, y));
    }
}

#[test]
fn the_warp_is_bounded_unbiased_and_independent_along_the_axes() {
    let batch = first(ramps().flip(0.0).output(levels(64).warp()).output(levels(64)), 120);
    let (mut sums, mut squares, mut products) = ([0.0; 2], [0.0; 2], 0.0);
    for row in 0..120 {
        let moved =
            |n: usize| [n, n + 4096].map(|n| (batch[0].row(row)[n] - batch[1].row(row)[n]) / 4.0);
        assert!((0..4096).flat_map(moved).all(|by| by.abs() < 0.24 * 32.0 + 0.5));
        assert!([0, 63, 4032, 4095].into_iter().flat_map(moved).all(|by| by.abs() < 0.3));
        let by = moved(32 * 64 + 32);
        (0..2).for_each(|axis| {
            (sums[axis], squares[axis]) = (sums[axis] + by[axis], squares[axis] + by[axis].powi(2))
        });
        products += by[0] * by[1];
    }
    // Cells of 32, 16 and 8, times 0.096, times the truncated normal's 0.955, give a deviation of 1.94.
    assert!(squares.iter().all(|sum| (1.4..2.4).contains(&(sum / 120.0).sqrt())), "{squares:?}");
    assert!(
        sums.iter().all(|sum| sum.abs() < 4.0 * 1.94 * 120f32.sqrt())
            && products.abs() < 0.4 * squares[0]
    );
}

#[test]
fn outputs_share_their_geometry_at_any_resolution_unless_their_seeds_are_shifted() {
    let bent = |side| levels(side).warp().affine();
    let generator =
        ramps().output(bent(64)).output(bent(128)).output(bent(32)).output(bent(64).seed_shift(1));
    let batch = first(
        generator
            .output(bent(64).warp_seed_shift(1))
            .output(bent(64).seed_shift(1).warp_seed_shift(1)),
        6,
    );
    let halved = |array: &Array<f32>, side: usize| -> Vec<f32> {
        let mean = |two: &[f32], x: usize| {
            (two[2 * x] + two[2 * x + 1] + two[side + 2 * x] + two[side + 2 * x + 1]) / 4.0
        };
        array
            .as_slice()
            .chunks(2 * side)
            .flat_map(|two| (0..side / 2).map(move |x| mean(two, x)))
            .collect()
    };
    // A pixel of the smallest is 8 levels wide.
    assert!(largest_gap(&halved(&batch[1], 128), batch[0].as_slice()) < 3.0);
    assert!(largest_gap(&halved(&batch[0], 64), batch[2].as_slice()) < 3.0);
    assert!(
        [3, 4]
            .iter()
            .all(|&other| largest_gap(batch[0].as_slice(), batch[other].as_slice()) > 10.0)
    );
    assert_eq!(batch[3], batch[5]);
}

#[test]
fn two_in_five_are_mirrored_in_every_output_that_flips() {
    let small = over(RgbImage::from_fn(4, 1, |x, _| Rgb([x as u8 * 80; 3])));
    let batch = first(
        small.output(levels(4)).output(levels(4).affine()).output(levels(4).unflipped()),
        300,
    );
    let is_mirrored = |output: usize, row| batch[output].row(row)[4] > batch[output].row(row)[7];
    assert!((0..300).all(|row| is_mirrored(0, row) == is_mirrored(1, row) && !is_mirrored(2, row)));
    assert!((0..300).filter(|&row| is_mirrored(0, row)).count().abs_diff(120) < 26);
}

#[test]
fn channels_ranges_and_color_shifts_are_as_set() {
    let flat = || over(RgbImage::from_pixel(3, 3, Rgb([204, 102, 51])));
    let outputs = [
        Output::new(1),
        levels(1).range(-1.0..=1.0),
        levels(1).channels(Channels::Gray),
        levels(1).channels(Channels::TripleGray),
    ];
    let batch = first(outputs.into_iter().fold(flat(), ImageGenerator::output), 1);
    for (array, due) in
        batch.iter().zip([&[0.2, 0.4, 0.8][..], &[0.6, -0.2, -0.6], &[126.0], &[126.0; 3]])
    {
        assert!(
            array.as_slice().len() == due.len() && largest_gap(array.as_slice(), due) < 1e-5,
            "{array:?}"
        );
    }

    let shifted = first(flat().output(levels(1).color_shift(0.1)), 400).remove(0);
    let hsv = |&[r, g, b]: &[f32; 3]| {
        [60.0 * (g - b) / (r - b) - 20.0, (r - b) / r - 0.75, r / 255.0 - 0.8]
    };
    for (part, most) in [18.0, 0.05, 0.05].into_iter().enumerate() {
        let shares = shifted.as_slice().as_chunks().0.iter().map(|pixel| hsv(pixel)[part] / most);
        let (low, high) =
            shares.fold((0.0f32, 0.0f32), |(low, high), share| (low.min(share), high.max(share)));
        assert!(
            [-low, high].iter().all(|reach| (0.9..1.1).contains(reach)),
            "{part}: {low} to {high}"
        );
    }
}

#[test]
fn each_degradation_changes_at_most_a_quarter_of_the_samples_its_own_way() {
    use Degradation::*;
    let kinds = [MotionBlur, GaussianBlur, Shrink, Pixelate, Jpeg, Sharpen];
    let generator = over(picture(16, 16, 1)).output(levels(16));
    let batch = first(
        kinds.iter().fold(generator, |generator, &kind| generator.output(levels(16).degrade(kind))),
        240,
    );
    let roughness =
        |levels: &[f32]| levels.windows(2).map(|two| (two[0] - two[1]).abs()).sum::<f32>();
    for (kind, degraded) in kinds.iter().zip(&batch[1..]) {
        let changed: Vec<_> =
            (0..240).filter(|&row| degraded.row(row) != batch[0].row(row)).collect();
        let gain: f32 = changed
            .iter()
            .map(|&row| roughness(degraded.row(row)) - roughness(batch[0].row(row)))
            .sum();
        assert!(
            (30..80).contains(&changed.len()) && (gain > 0.0) == (*kind == Sharpen),
            "{kind:?}: {} and {gain}",
            changed.len()
        );
    }
}

#[test]
fn grey_alpha_and_deep_pictures_work_and_a_corrupt_one_is_named() {
    let (folder, grey) = (
        tempfile::tempdir().unwrap(),
        DynamicImage::from(RgbImage::from_pixel(5, 4, Rgb([51; 3]))),
    );
    let kinds: [DynamicImage; 4] = [
        grey.to_luma8().into(),
        grey.to_rgba8().into(),
        grey.to_luma_alpha16().into(),
        grey.to_rgb16().into(),
    ];
    kinds
        .iter()
        .enumerate()
        .for_each(|(n, kind)| kind.save(folder.path().join(format!("{n}.png"))).unwrap());
    let generator = ImageGenerator::open(folder.path()).output(Output::new(8).warp().affine());
    assert!(
        first(generator.clone(), 4)[0].as_slice().iter().all(|value| (value - 0.2).abs() < 1e-6)
    );

    write(folder.path(), "cut.jpg", &jpeg(1)[..700]);
    let batches = || generator.clone().batch(2).blocking().unwrap();
    assert_error(&failure(batches().blocking()), ErrorKind::Corrupt, &["cut.jpg", "truncated"]);
    assert_error(
        &failure(futures::executor::block_on_stream(generator.clone().inline())),
        ErrorKind::Corrupt,
        &["cut.jpg"],
    );
    let replaced = all(batches().on_corrupt(OnCorrupt::ReplaceUpTo(u64::MAX)).blocking().take(10));
    assert_eq!(replaced.iter().map(|batch| batch.replaced().len()).sum::<usize>(), 4);
}

#[test]
fn an_empty_folder_is_an_error_unless_it_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("missing")] {
        let generator = ImageGenerator::open(path).output(Output::new(8)).batch(4);
        assert_eq!(generator.clone().blocking().unwrap_err().kind(), ErrorKind::NotFound);
        let batches = generator.clone().allow_empty().blocking().unwrap();
        assert_eq!(
            (batches.samples(), batches.steps_left().unwrap(), batches.blocking().count()),
            (0, Some(0), 0)
        );
        assert_eq!(futures::executor::block_on_stream(generator.allow_empty().inline()).count(), 0);
    }
}

#[test]
fn bad_settings_are_refused_at_once() {
    let (folder, plain) =
        (folder_of(&[("cat/0.jpg".into(), jpeg(0))]), || ramps().output(Output::new(8)));
    for (generator, message) in [
        (ramps(), "no outputs"),
        (plain().output(Output::new(0)), "output 1: the side 0"),
        (plain().output(Output::new(8).color_shift(2.0)), "colour shift 2"),
        (plain().scale(0.0..=1.0), "the scale"),
        (plain().flip(f64::NAN), "probability NaN"),
        (
            ImageGenerator::open(folder.path()).output(Output::new(8)).allow_empty(),
            "only in its subfolders",
        ),
    ] {
        assert_error(&generator.blocking().unwrap_err(), ErrorKind::Config, &[message]);
    }
}
