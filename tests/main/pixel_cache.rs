//! The cache of decoded pixels.

use crate::support::pictures::{encode, lossy_webp, picture, progressive_jpeg};
use crate::support::{all, assert_error, rng};
use forebay::rand::RngExt;
use forebay::{
    Cropping, Dataset, DecodeOptions, EncodedImage, ErrorKind, ImageBatch, PixelCache, Rect,
};
use image::{DynamicImage, ImageFormat, Rgba, RgbaImage};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What a picture of 120 by 90 takes.
const ENTRY: u64 = (3 * 120 * 90u64).next_multiple_of(64);

/// Its size is no other test's, so none shares it.
fn new_cache(kibibytes: u64) -> PixelCache {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let source = Dataset::from_fn(std::process::id().into(), Ok);
    PixelCache::of(&source, 1024 * kibibytes + MADE.fetch_add(1, Relaxed)).unwrap()
}

fn jpegs(seeds: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    seeds.map(|seed| encode(&picture(120, 90, seed), ImageFormat::Jpeg)).collect()
}

fn epochs(files: &[Vec<u8>], collator: &ImageBatch, cache: Option<&PixelCache>) -> Vec<Vec<f32>> {
    let collator = cache.cloned().into_iter().fold(collator.clone(), ImageBatch::pixel_cache);
    let files: Dataset<_> = files.iter().cloned().map(EncodedImage::new).collect();
    let batches = files.shuffle(1).epochs(6).threads(4).batch(2).collate(collator);
    all(batches.blocking()).iter().map(|batch| batch.as_slice().to_vec()).collect()
}

#[test]
fn it_changes_no_pixel_in_any_format_orientation_or_setting() {
    let (photo, mut translucent) = (picture(120, 90, 0), std::io::Cursor::new(Vec::new()));
    let rgba = RgbaImage::from_fn(120, 90, |x, y| Rgba([x as u8, y as u8, 9, (2 * x) as u8]));
    DynamicImage::from(rgba).write_to(&mut translucent, ImageFormat::Png).unwrap();
    let mut files = vec![progressive_jpeg(), lossy_webp(&photo), translucent.into_inner()];
    files.push(encode(&photo, ImageFormat::Bmp));
    let subsampled = include_bytes!("../golden/sequential.jpg");
    files.extend((1..=8).map(|orientation| {
        let exif = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
        [&subsampled[..2], exif, &[orientation], &[0; 6], &subsampled[2..]].concat()
    }));

    // All the settings share one cache.
    let (cache, usual) = (new_cache(4096), DecodeOptions::new());
    let settings =
        [usual, usual.upright(false), usual.background([0; 3]), usual.background([200, 0, 0])];
    for options in settings.into_iter().chain([usual.reduced_scale()]) {
        for collator in [ImageBatch::train(7), ImageBatch::train(24), ImageBatch::eval(16)] {
            let collator = collator.decode_options(options);
            assert!(
                epochs(&files, &collator, Some(&cache)) == epochs(&files, &collator, None),
                "{options:?}"
            );
        }
        assert!(options != usual || cache.used_bytes() == 12 * ENTRY, "{cache:?}");
    }
}

#[test]
fn what_does_not_fit_is_decoded_as_before() {
    let (files, collator) = (jpegs(0..10), ImageBatch::train(16));
    for (kibibytes, fitting) in [(0, 0), (31, 0), (100, 3), (1000, 10)] {
        let cache = new_cache(kibibytes);
        assert!(epochs(&files, &collator, Some(&cache)) == epochs(&files, &collator, None));
        assert_eq!(cache.used_bytes(), fitting * ENTRY);
    }
}

#[test]
fn other_content_in_the_same_place_is_decoded_anew() {
    let (cache, collator) = (new_cache(1000), ImageBatch::train(16));
    for files in [jpegs(0..4), jpegs(4..8)] {
        assert!(epochs(&files, &collator, Some(&cache)) == epochs(&files, &collator, None));
    }
    assert_eq!(cache.used_bytes(), 8 * ENTRY);
}

#[test]
fn damage_does_the_same_with_and_without_it() {
    let (cache, mut rng, mut outcomes) = (new_cache(20_000), rng(0), [0; 2]);
    let top = Cropping::custom(|_, _| Rect { left: 3, top: 2, width: 20, height: 9 });
    let collator = ImageBatch::new(9, 20, top);
    let sound = [include_bytes!("../golden/sequential.jpg").to_vec(), progressive_jpeg()];
    for round in 0..300 {
        let mut bytes = sound[round % 2].clone();
        let place = rng.random_range(700..bytes.len());
        bytes[place] = rng.random();
        let cached = collator.clone().pixel_cache(cache.clone());
        let [plain, first, second] = [&collator, &cached, &cached].map(|collator| {
            let file = Dataset::from_vec(vec![EncodedImage::new(bytes.clone())]);
            let batch =
                file.batch(1).threads(1).collate(collator.clone()).blocking().next().unwrap();
            batch.map(|batch| batch.as_slice().to_vec()).map_err(|error| error.kind())
        });
        assert!(plain == first && plain == second, "round {round}, byte {place}");
        outcomes[usize::from(plain.is_ok())] += 1;
    }
    assert!(outcomes[0] > 0 && cache.used_bytes() < outcomes[1] * ENTRY, "{outcomes:?}");
}

#[test]
fn more_than_the_host_has_is_refused() {
    let error = PixelCache::of(&Dataset::from_fn(1, Ok), 1 << 60).unwrap_err();
    assert_error(&error, ErrorKind::OutOfMemory, &["pixel cache of 1152921504606846976 bytes"]);
}

#[cfg(all(feature = "cli", target_os = "linux"))]
#[test]
fn ranks_share_it_and_a_killed_one_leaves_nothing() {
    use crate::support::command::Shell;
    use crate::support::{eventually, pictures};
    use std::process::Stdio;

    let (folder, shell) = (pictures::folder_of(&pictures::awkward_files(12)), Shell::new());
    let bytes = (5_000_000 + std::process::id()).to_string();
    // The number of processes that each segment of that size has.
    let attached = || -> Vec<String> {
        let table = std::fs::read_to_string("/proc/sysvipc/shm").unwrap();
        let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row[3] == bytes).map(|row| row[6].to_owned()).collect()
    };
    let flags = format!("--batch 4 --epochs 2 --pixel-cache {bytes}");
    // Nobody reads their output, so they stay until they are killed.
    let ranks = [0, 1].map(|rank| {
        let words =
            format!("trace --batch 4 --epochs 99999 --pixel-cache {bytes} --rank {rank} --world 2");
        shell.command(&words, folder.path()).stdout(Stdio::piped()).spawn().unwrap()
    });
    eventually("both ranks have one segment", || attached() == ["2"]);
    let expected = shell.trace("--batch 4 --epochs 2", folder.path());
    assert_eq!(shell.trace(&flags, folder.path()), expected);
    for mut rank in ranks {
        rank.kill().and_then(|()| rank.wait()).unwrap();
    }
    eventually("the memory is freed", || attached().is_empty());
    assert_eq!(shell.trace(&flags, folder.path()), expected);
}
