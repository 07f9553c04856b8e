//! Multi-view scenes.

use crate::conformance::{conform, run_ranks};
use crate::support::pictures::{encode, folder_of, picture};
use crate::support::shards::Files;
use crate::support::{all, assert_error, failure, rng};
use forebay::rand::RngExt;
use forebay::scenes::{
    PixelCenters, Scene, SceneBatch, SceneViews, Scenes, Spacing, ViewSelection, Views,
};
use forebay::{
    Dataset, DecodeOptions, DynamicBatches, ErrorKind, OnCorrupt, Resolution, SeekIndex,
};
use image::{ImageFormat, Rgb, RgbImage, imageops};
use serde_json::{Value, json};
use std::collections::HashSet;

type Matrix = [[f64; 4]; 4];

/// A camera at `at` that is turned by `angle` about the y axis.
fn w2c(angle: f64, at: [f64; 3]) -> Matrix {
    let (sin, cos) = angle.sin_cos();
    let row = |r: [f64; 3]| [r[0], r[1], r[2], -(r[0] * at[0] + r[1] * at[1] + r[2] * at[2])];
    [row([cos, 0.0, -sin]), row([0.0, 1.0, 0.0]), row([sin, 0.0, cos]), [0.0, 0.0, 0.0, 1.0]]
}

fn frame(number: usize, [fx, fy, cx, cy]: [f64; 4], w2c: Matrix) -> Value {
    json!({"file_path": format!("images/{number}.png"), "fx": fx, "fy": fy, "cx": cx, "cy": cy, "w2c": w2c})
}

fn scene(name: &str, frames: Vec<Value>, image: impl Fn(usize) -> RgbImage) -> Files {
    let images = (0..frames.len())
        .map(|n| (format!("{name}/images/{n}.png"), encode(&image(n), ImageFormat::Png)));
    let mut files: Files = images.collect();
    files.push((
        format!("{name}/cameras.json"),
        json!({"scene_name": name, "frames": frames}).to_string().into(),
    ));
    files
}

fn walk(name: &str, frames: usize) -> Files {
    let frames = (0..frames)
        .map(|n| frame(n, [9.0, 9.0, 4.0, 3.0], w2c(n as f64 / 50.0, [n as f64, 1.0, 2.0])));
    scene(name, frames.collect(), |n| picture(8, 6, n as u64))
}

fn collated(files: &Files, adjust: impl Fn(Scenes) -> Scenes, collator: SceneBatch) -> SceneViews {
    let folder = folder_of(files);
    let scenes = adjust(Scenes::open(folder.path()).selection(ViewSelection::new().reverse(0.0)));
    all(scenes.blocking().unwrap().batch(1).collate(collator).blocking()).remove(0).into_inner()
}

#[test]
fn intrinsics_follow_the_resize_and_crop_in_both_conventions() {
    let files =
        scene("a", vec![frame(0, [500.0, 500.0, 320.0, 240.0], w2c(0.0, [0.0; 3]))], |_| {
            RgbImage::new(640, 480)
        });
    for (centers, c) in [(PixelCenters::Half, 120.0), (PixelCenters::Integer, 119.75)] {
        let views = collated(
            &files,
            |scenes| scenes.views(Views::new(1, 0)),
            SceneBatch::new(240, 240).pixel_centers(centers),
        );
        assert_eq!(views.inputs.intrinsics.as_slice(), [250.0, 250.0, c, c]);
        assert_eq!(
            (views.inputs.images.shape(), views.targets.images.shape()),
            (&[1, 1, 3, 240, 240][..], &[1, 0, 3, 240, 240][..])
        );
    }
}

#[test]
fn a_point_projects_onto_its_own_mark_after_any_resize_and_crop() {
    let (rng, point) = (&mut rng(0), [0.05, -0.04, 3.0]);
    for case in 0..24 {
        let (centers, half) = [(PixelCenters::Half, 0.5), (PixelCenters::Integer, 0.0)][case % 2];
        let (width, height) = (rng.random_range(90..160), rng.random_range(90..160));
        let k = [
            120.0,
            130.0,
            f64::from(width) * rng.random_range(0.45..0.55),
            f64::from(height) * rng.random_range(0.45..0.55),
        ];
        let camera = w2c(rng.random_range(-0.02..0.02), [0.02, 0.01, -0.5]);
        let [x, y, z] =
            [0, 1, 2].map(|r| (0..3).map(|c| camera[r][c] * point[c]).sum::<f64>() + camera[r][3]);
        let mark = RgbImage::from_fn(width, height, |u, v| {
            let gap = (f64::from(u) + half - k[0] * x / z - k[2])
                .hypot(f64::from(v) + half - k[1] * y / z - k[3]);
            Rgb([(255.0 * (-gap * gap / 32.0).exp()).round() as u8; 3])
        });
        let collator = SceneBatch::new(rng.random_range(40..200), rng.random_range(60..120))
            .pixel_centers(centers);
        let collator =
            [collator.clone(), collator.clone().square_crop(), collator.around_principal_point()]
                [case % 3]
                .clone();
        let files = scene("a", vec![frame(0, k, camera)], |_| mark.clone());
        let views =
            collated(&files, |scenes| scenes.views(Views::new(1, 1)).scene_scale(None), collator)
                .targets;

        let (pose, k) = (views.poses.as_slice(), views.intrinsics.as_slice());
        let [x, y, z] = [0, 1, 2].map(|c| {
            (0..3).map(|r| pose[4 * r + c] * (point[r] as f32 - pose[4 * r + 3])).sum::<f32>()
        });
        let (&[.., rows, columns], mut sums) = (views.images.shape(), [0.0; 3]) else {
            unreachable!()
        };
        for (place, level) in views.images.as_slice()[..rows * columns].iter().enumerate() {
            let parts = [
                (place % columns) as f32 + half as f32,
                (place / columns) as f32 + half as f32,
                1.0,
            ];
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part * level);
        }
        let miss = (sums[0] / sums[2] - k[0] * x / z - k[2])
            .hypot(sums[1] / sums[2] - k[1] * y / z - k[3]);
        assert!(miss < 0.1, "case {case}: {miss} pixels");
        assert!(case % 3 != 1 || rows == columns);
        assert!(
            case % 3 != 2 || (k[2] + 0.5 - half as f32 - columns as f32 / 2.0).abs() < 1.7,
            "case {case}: {k:?}"
        );
    }
}

#[test]
fn pixels_are_those_of_a_lanczos_resize_and_a_centre_crop() {
    let source = picture(100, 60, 1);
    let files = scene("a", vec![frame(0, [9.0; 4], w2c(0.0, [0.0; 3]))], |_| source.clone());
    let ours = collated(&files, |scenes| scenes.views(Views::new(1, 0)), SceneBatch::new(24, 21))
        .inputs
        .images;
    let expected = imageops::resize(&source, 40, 24, imageops::FilterType::Lanczos3);
    for (place, level) in ours.as_slice().iter().enumerate() {
        let (c, y, x) = (place / (24 * 21), place / 21 % 24, place % 21);
        assert!((level * 255.0 - f32::from(expected[(x as u32 + 9, y as u32)][c])).abs() < 1.01);
    }
}

#[test]
fn poses_are_seen_from_the_mean_input_camera_and_scaled() {
    // All three look along the world's x, so the mean camera's own x is the world's -z.
    let quarter = std::f64::consts::FRAC_PI_2;
    let frames = [(0.1, [5.0, 1.0, 2.0]), (0.0, [7.0, 2.0, 3.0]), (-0.1, [5.0, 1.0, 10.0])];
    let frames = frames
        .iter()
        .enumerate()
        .map(|(n, &(turn, at))| frame(n, [9.0; 4], w2c(quarter + turn, at)));
    let files = scene("a", frames.collect(), |_| RgbImage::new(2, 2));
    let selection = ViewSelection::new().reverse(0.0).targets(Spacing::Even);
    let views = collated(
        &files,
        |scenes| scenes.views(Views::new(2, 3)).selection(selection.clone()).scene_scale(2.0),
        SceneBatch::new(2, 2),
    );
    assert_eq!(
        (views.inputs.indices.as_slice(), views.targets.indices.shape()),
        (&[0, 2][..], &[1, 3, 1][..])
    );

    let pose = |turn: f32, [x, y, z]: [f32; 3]| {
        [
            turn.cos(),
            0.,
            turn.sin(),
            x,
            0.,
            1.,
            0.,
            y,
            -turn.sin(),
            0.,
            turn.cos(),
            z,
            0.,
            0.,
            0.,
            1.,
        ]
    };
    let expected =
        [pose(0.1, [0.5, 0.0, 0.0]), pose(0.0, [0.375, 0.125, 0.25]), pose(-0.1, [-0.5, 0.0, 0.0])];
    assert!(
        views
            .targets
            .poses
            .as_slice()
            .iter()
            .zip(expected.as_flattened())
            .all(|(a, b)| (a - b).abs() < 1e-6),
        "{:?}",
        views.targets.poses.as_slice()
    );

    // Cameras that face each other, and one alone, have no mean direction or no scale.
    let opposed = (0..2).map(|n| frame(n, [9.0; 4], w2c(2.0 * quarter * n as f64, [0.0; 3])));
    let views = collated(
        &scene("a", opposed.collect(), |_| RgbImage::new(2, 2)),
        |s| s.views(Views::new(2, 0)),
        SceneBatch::new(2, 2),
    );
    assert_eq!(views.inputs.poses.as_slice()[..16], pose(0.0, [0.0; 3]));
}

#[test]
fn windows_and_views_are_chosen_as_set() {
    let folder = folder_of(&walk("a", 70));
    let choices = |selection, views| {
        let scenes =
            Scenes::open(folder.path()).selection(selection).views(views).blocking().unwrap();
        let indices = |scene: Scene, _: &mut _| {
            Ok([scene.inputs, scene.targets]
                .map(|frames| frames.iter().map(|f| f.index).collect::<Vec<_>>()))
        };
        all(scenes.epochs(300).par_map(indices).blocking())
    };
    let (mut spans, mut ends, mut reversed) = (HashSet::new(), HashSet::new(), 0);
    for [mut inputs, targets] in choices(ViewSelection::new(), Views::new(6, 6)) {
        reversed += usize::from(inputs[0] > inputs[5]);
        inputs.sort_unstable();
        let (first, span) = (inputs[0], inputs[5] - inputs[0]);
        assert!(inputs.iter().copied().eq((0..6).map(|n| first + n * span / 5)));
        assert!(
            targets.is_sorted_by(|a, b| a < b) && targets[0] >= first && targets[5] <= first + span
        );
        spans.insert(span);
        ends.extend([first, first + span]);
    }
    assert!(
        spans == (30..=50).collect()
            && ends.contains(&0)
            && ends.contains(&69)
            && reversed.abs_diff(150) < 35
    );

    let apart = ViewSelection::new()
        .span(3..=3)
        .targets(Spacing::Every(8))
        .inputs(Spacing::Random)
        .overlap(false)
        .shuffle(1.0);
    let choices = choices(apart, Views::new(14, 3));
    for [inputs, targets] in &choices {
        assert_eq!(*targets, [0, 8, 16].map(|n| targets[0] + n));
        assert!(
            inputs.iter().chain(targets).copied().collect::<HashSet<_>>()
                == (targets[0]..=targets[2]).collect()
        );
    }
    assert!(choices.iter().all(|[inputs, _]| !inputs.is_sorted()));
}

#[test]
fn dynamic_scene_batches_conform_and_fetch_only_their_frames() {
    let files: Files = (0..12).flat_map(|n| walk(&format!("scene {n}"), 9)).collect();
    let folder = folder_of(&files);
    let sampler = DynamicBatches::new()
        .pool([Views::new(2, 1), Views::new(4, 2)])
        .pool([Resolution::new(4, 6), Resolution::new(5, 5)]);
    let sampler = sampler.size_by_table(0, [4, 2]);
    let sampled =
        |scenes: &Dataset<Scene>| scenes.clone().shuffle(1).epochs(2).sample(sampler.clone());
    let local = Scenes::open(folder.path()).blocking().unwrap();
    let (steps, _) = run_ranks(&|| sampled(&local), 1, usize::MAX, &mut rng(0));
    conform(&|| sampled(&local), &steps, 2);

    for batch in all(sampled(&local).collate(SceneBatch::new(1, 1)).blocking()) {
        let (Views { inputs, targets }, Resolution { height, width }) =
            (*batch.params().unwrap(), *batch.params().unwrap());
        assert_eq!(batch.inputs.images.shape(), [8 / inputs, inputs, 3, height, width]);
        assert_eq!(batch.targets.poses.shape(), [batch.names.len(), targets, 4, 4]);
    }
    #[cfg(feature = "_s3-server")]
    {
        let bucket = crate::support::bucket::Bucket::with(&files);
        let remote = Scenes::open(bucket.at("*/cameras.json")).blocking().unwrap();
        conform(&|| sampled(&remote), &steps, 2);
        let batches = sampled(&remote);
        let stats = batches.stats();
        all(batches.blocking());
        let reads = |scene: &Scene| {
            1 + scene
                .inputs
                .iter()
                .chain(&scene.targets)
                .map(|f| f.index)
                .collect::<HashSet<_>>()
                .len() as u64
        };
        assert_eq!(
            stats.summary().requests - stats.summary().hedges,
            steps.iter().flat_map(|step| &step.rows).map(reads).sum::<u64>()
        );
    }
}

#[test]
fn a_bad_scene_names_itself_and_its_frame_and_follows_the_policy() {
    let with_pose = |change: fn(&mut Matrix)| {
        let mut poses = [w2c(0.0, [0.0; 3]); 3];
        change(&mut poses[1]);
        scene("bad", (0..3).map(|n| frame(n, [9.0; 4], poses[n])).collect(), |_| {
            RgbImage::new(2, 2)
        })
    };
    let with_file = |place: usize, content: Option<&str>| {
        let mut files = walk("bad", 3);
        let name = files.remove(place).0;
        files.extend(content.map(|content| (name, content.into())));
        files
    };
    let frame = "frame 1 (";
    for (files, phrases) in [
        (walk("bad", 2), ["2 frames", "need 3"]),
        (with_file(1, None), [frame, "missing"]),
        (with_file(1, Some("<html>")), [frame, "not an image"]),
        (with_file(3, Some(r#"{"frames": [{"fx": 1}]}"#)), ["not a scene", "file_path"]),
        (with_pose(|pose| pose[0][0] = -1.0), [frame, "not rigid: its determinant is -1"]),
        (with_pose(|pose| pose[0][1] = 0.5), [frame, "not rigid: it shears"]),
        (with_pose(|pose| pose[3][0] = 2.0), [frame, "last row"]),
        (with_pose(|pose| pose[2][3] = 5000.0), [frame, "-5000"]),
    ] {
        let folder = folder_of(&[files, walk("good", 3)].concat());
        let scenes = Scenes::open(folder.path()).views(Views::new(3, 1)).blocking().unwrap();
        let batches = |policy| {
            scenes.clone().on_corrupt(policy).batch(2).collate(SceneBatch::new(2, 2)).blocking()
        };
        assert_error(
            &failure(batches(OnCorrupt::Fail)),
            ErrorKind::Corrupt,
            &["bad/cameras.json", phrases[0], phrases[1]],
        );
        assert_eq!(all(batches(OnCorrupt::ReplaceUpTo(1)))[0].names, ["good", "good"]);
    }
}

#[test]
fn frames_stay_as_stored_under_a_seek_index_and_other_options() {
    let mut files = walk("a", 1);
    let plain = encode(&picture(120, 90, 0), ImageFormat::Jpeg);
    let upside_down =
        b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x03\0\0\0\0\0\0";
    let images = |files: &Files, collator| {
        collated(files, |scenes| scenes.views(Views::new(1, 0)), collator).inputs.images
    };
    let (collator, folder) = (|| SceneBatch::new(16, 16), tempfile::tempdir().unwrap());
    files[0].1 = plain.clone();
    let stored = images(&files, collator());

    files[0].1 = [&plain[..2], upside_down, &plain[2..]].concat();
    let (options, index) =
        (DecodeOptions::new(), SeekIndex::at(folder.path().join("index")).unwrap());
    assert_eq!(images(&files, collator().decode_options(options.max_pixels(20_000))), stored);
    assert_ne!(images(&files, collator().decode_options(options.upright(true))), stored);
    assert_eq!(images(&files, collator().seek_index(index.clone())), stored);
    assert!(std::fs::metadata(index.path()).unwrap().len() > 0);
}
