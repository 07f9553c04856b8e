//! COCO annotations, and batches of images with ragged targets.

use crate::support::pictures::{encode, picture};
use crate::support::{all, assert_error, failure, write};
use forebay::detection::{Coco, Detection, PadImages};
use forebay::transform::{Image, RandomHorizontalFlip, Resize, SanitizeBoxes};
use forebay::{Array, Dataset, ErrorKind, Layout, OnCorrupt, Ragged, Rank, Resolution};
use serde_json::{Value, json};
use tempfile::TempDir;

fn annotations() -> Value {
    json!({
        "images": [
            {"id": 7, "file_name": "a.png", "width": 4, "height": 3},
            {"id": 3, "file_name": "empty.png", "width": 2, "height": 5},
            {"id": 9, "file_name": "sub/b.png", "width": 4, "height": 3},
        ],
        "categories": [{"id": 90, "name": "brush"}, {"id": 2, "name": "bicycle"}],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 90, "bbox": [1, 0, 2, 2], "iscrowd": 0,
             "segmentation": [[1, 0, 3, 0, 3, 2, 1, 2]], "keypoints": [1, 1, 2, 0, 0, 0]},
            {"id": 2, "image_id": 9, "category_id": 2, "bbox": [0, 0, 2, 3], "iscrowd": 1,
             "segmentation": {"size": [3, 4], "counts": [2, 3, 7]}},
            {"id": 3, "image_id": 7, "category_id": 2, "bbox": [0, 0, 2, 3],
             "segmentation": {"size": [3, 4], "counts": "237"}, "keypoints": [3, 2, 1, 2, 2, 2]},
        ],
    })
}

fn folder(json: impl ToString) -> (TempDir, Coco) {
    let folder = tempfile::tempdir().unwrap();
    for (name, width, height) in [("a.png", 4, 3), ("empty.png", 2, 5), ("sub/b.png", 4, 3)] {
        write(
            &folder.path().join("images"),
            name,
            encode(&picture(width, height, 1), image::ImageFormat::Png),
        );
    }
    write(folder.path(), "coco.json", json.to_string());
    let coco = Coco::open(folder.path().join("images"), folder.path().join("coco.json"))
        .masks()
        .keypoints();
    (folder, coco)
}

const SQUARE: [u8; 12] = [0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0];
const RUNS: [u8; 12] = [0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0];

#[test]
fn each_image_gets_its_own_objects() {
    let (_folder, coco) = folder(annotations());
    let dataset = coco.clone().blocking().unwrap();
    assert_eq!(dataset.classes(), ["bicycle", "brush"]);
    let [first, empty, last] = &all(dataset.blocking())[..] else { panic!() };
    assert_eq!(
        (first.id, &first.categories[..], first.labels.values().as_slice()),
        (7, &[2, 90][..], &[1, 0][..])
    );
    assert_eq!(first.boxes.boxes(), [[1., 0., 3., 2.], [0., 0., 2., 3.]]);
    assert_eq!(first.masks.as_ref().unwrap().values().as_slice(), [SQUARE, RUNS].concat());
    assert_eq!(
        first.keypoints.as_ref().unwrap().points(),
        [[1., 1.], [0., 0.], [3., 2.], [2., 2.]]
    );
    assert_eq!(first.visibility.as_ref().unwrap().values().as_slice(), [2, 0, 1, 2]);
    assert_eq!(empty.masks.as_ref().unwrap().values().shape(), [0, 5, 2]);
    assert_eq!(
        (last.crowd.values().as_slice(), last.masks.as_ref().unwrap().values().as_slice()),
        (&[1][..], &RUNS[..])
    );
    assert_eq!(coco.skip_empty().blocking().unwrap().samples(), 2);
}

#[test]
fn files_as_other_tools_write_them_give_the_same_samples() {
    let text = serde_json::to_string_pretty(&annotations()).unwrap();
    let changes = [
        ("\n", "\r\n"),
        ("sub/b", ".\\\\sub\\\\b"),
        ("\"image_id\": 7", "\"image_id\": \"7\""),
        ("\"category_id\": 2,", "\"category_id\": 2.0,"),
        ("\"iscrowd\": 1", "\"iscrowd\": true"),
        ("\"iscrowd\": 0", "\"iscrowd\": null"),
        ("\"width\": 4", "\"width\": \"4\""),
        ("\"height\": 5,", ""),
    ];
    let varied = changes.iter().fold(text.clone(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let [plain, varied] = [text, format!("\u{feff}{varied}")].map(folder);
    assert_eq!(
        all(plain.1.blocking().unwrap().blocking()),
        all(varied.1.blocking().unwrap().blocking())
    );
}

fn samples(coco: Coco) -> Vec<Detection> {
    all(coco.blocking().unwrap().blocking())
}

fn boxes_only(folder: &TempDir) -> Coco {
    Coco::open(folder.path().join("images"), folder.path().join("coco.json"))
}

#[test]
fn a_flip_swaps_left_and_right_keypoints_with_their_visibility() {
    use forebay::transform::{HorizontalFlip, KeyPoints, VerticalFlip};
    let mut json = annotations();
    let (_folder, unnamed) = folder(&json);
    let error = unnamed.keypoints_with_flip_pairs().blocking().unwrap_err();
    assert_error(&error, ErrorKind::Config, &["left and right"]);
    json["categories"][0]["keypoints"] = json!(["left_eye", "right_eye"]);
    let (_folder, coco) = folder(json);
    let [plain, paired] =
        [coco.clone(), coco.keypoints_with_flip_pairs()].map(|coco| coco.blocking().unwrap());
    let first = |samples: forebay::Dataset<Detection>| {
        let Detection { keypoints, visibility, .. } = all(samples.blocking()).remove(0);
        (
            keypoints.unwrap().points()[2..].to_vec(),
            visibility.unwrap().values().as_slice().to_vec(),
        )
    };
    assert_eq!(
        first(plain.transform(HorizontalFlip)),
        (vec![[0., 2.], [1., 2.]], vec![2, 0, 1, 2])
    );
    assert_eq!(
        first(paired.clone().transform(HorizontalFlip)),
        (vec![[1., 2.], [0., 2.]], vec![0, 2, 2, 1])
    );
    // Two flips are a rotation, which keeps left and right.
    assert_eq!(
        first(paired.transform((HorizontalFlip, VerticalFlip))),
        (vec![[0., 0.], [1., 0.]], vec![2, 0, 1, 2])
    );

    let points = KeyPoints::new(vec![[0f32; 2]; 3], forebay::Resolution::new(1, 1))
        .unwrap()
        .per_object(3)
        .unwrap();
    assert!(
        points.clone().flip_pairs([[0, 3]]).is_err()
            && points.flip_pairs([[0, 1], [1, 2]]).is_err()
    );
}

#[test]
fn lvis_urls_quoted_numbers_and_nested_keypoints_give_the_same_samples() {
    let (_folder, plain) = folder(annotations());
    let plain = samples(plain);
    for (pointer, value) in [
        ("/images/0", json!({"id": 7, "coco_url": "http://images.example/val2017/a.png"})),
        ("/images/2", json!({"id": 9, "coco_url": "http://images.example/sub/b.png"})),
        ("/annotations/0/bbox", json!(["1", "0.0", " 2", 2])),
        ("/annotations/0/segmentation/0/2", json!("3")),
        ("/annotations/1/segmentation", json!({"size": ["3", 4.0], "counts": ["2", 3.0, 7]})),
        ("/annotations/0/keypoints", json!([[1, "1", 2], [0, 0, 0]])),
        ("/annotations/0/iscrowd", json!("False")),
        ("/annotations/0/iscrowd", json!("NaN")),
        ("/annotations/0/id", json!([1, "NaN"])),
    ] {
        let (_folder, coco) = changed(pointer, value);
        assert_eq!(samples(coco), plain, "{pointer}");
    }
}

#[test]
fn an_object_with_no_box_gets_that_of_its_mask_or_its_keypoints() {
    let mut json = annotations();
    json["annotations"][0].as_object_mut().unwrap().remove("bbox");
    json["annotations"][1]["bbox"] = json!([]);
    json["annotations"][2]["bbox"] = json!(null);
    json["annotations"][2]["segmentation"] = json!([]);
    let (folder, coco) = folder(json);
    for samples in [samples(coco), samples(boxes_only(&folder))] {
        assert_eq!(samples[0].boxes.boxes(), [[1., 0., 3., 2.], [2., 2., 3., 2.]]);
        assert_eq!(samples[2].boxes.boxes(), [[0., 0., 2., 3.]]);
    }
    let (_folder, coco) =
        changed("/annotations/0", json!({"id": 1, "image_id": 7, "category_id": 2}));
    assert_error(&coco.blocking().unwrap_err(), ErrorKind::Corrupt, &["annotation 1 has no box"]);
}

#[test]
fn a_field_that_was_not_asked_for_may_hold_anything() {
    let plain = samples(boxes_only(&folder(annotations()).0));
    for pointer in ["/annotations/0/keypoints", "/annotations/0/segmentation"] {
        for value in [json!("NaN"), json!({"a": [[1], "NaN"]}), json!([[1, 2], [3, 4], [5, 6]])] {
            let (folder, coco) = changed(pointer, value.clone());
            assert_eq!(samples(boxes_only(&folder)), plain, "{pointer}: {value}");
            assert!(
                coco.blocking().is_err() || pointer.ends_with("segmentation") && value.is_array()
            );
        }
    }
}

#[test]
fn a_batch_pads_the_images_and_masks_and_joins_the_objects() {
    let (_folder, coco) = folder(annotations());
    let samples = all(coco.clone().blocking().unwrap().blocking());
    for layout in [Layout::Nchw, Layout::Nhwc] {
        let collator = PadImages::new().multiple_of(3).layout(layout).dtype::<u8>();
        let batch =
            all(coco.clone().blocking().unwrap().batch(3).collate(collator).blocking()).remove(0);
        assert_eq!(
            (&batch.ids[..], &batch.offsets[..], batch.sizes.as_slice()),
            (&[7, 3, 9][..], &[0, 2, 2, 3][..], &[3, 4, 5, 2, 3, 4][..])
        );
        assert_eq!(
            (batch.labels.as_slice(), batch.crowd.as_slice(), batch.boxes.row(2)),
            (&[1, 0, 0][..], &[0, 0, 1][..], &[0., 0., 2., 3.][..])
        );
        assert_eq!(batch.keypoints.as_ref().unwrap().shape(), [3, 2, 2]);
        for (n, &level) in batch.images.as_slice().iter().enumerate() {
            let (image, pixel) = (
                &samples[n / 108].image,
                if layout == Layout::Nchw { n % 36 } else { n % 108 / 3 },
            );
            let (c, y, x, size) = (
                if layout == Layout::Nchw { n % 108 / 36 } else { n % 3 },
                pixel / 6,
                pixel % 6,
                image.size(),
            );
            assert_eq!(
                level,
                if y < size.height && x < size.width {
                    image.values().row(c)[y * size.width + x]
                } else {
                    0
                }
            );
        }
        let padded = |mask: [u8; 12]| {
            (0..36).map(move |n| if n / 6 < 3 && n % 6 < 4 { mask[n / 6 * 4 + n % 6] } else { 0 })
        };
        assert!(
            [SQUARE, RUNS, RUNS].into_iter().flat_map(padded).eq(batch
                .masks
                .as_ref()
                .unwrap()
                .as_slice()
                .iter()
                .copied())
        );
    }
}

#[test]
fn ranks_and_resumes_see_the_same_transformed_samples() {
    let (_folder, coco) = folder(annotations());
    let steps = || (RandomHorizontalFlip(0.5), Resize::short_side(7, None), SanitizeBoxes::new());
    let batches =
        || coco.clone().blocking().unwrap().shuffle(1).epochs(4).transform(steps()).batch(2);
    let whole = all(batches().blocking());
    let rest = all(batches()
        .rank(Rank::new(1, 2).unwrap())
        .resume(whole[0].checkpoint().clone())
        .blocking());
    assert!(
        rest.len() == 3 && whole[1..].iter().zip(rest).all(|(whole, half)| whole[1..] == half[..])
    );
}

#[test]
fn a_tuple_of_the_users_own_is_padded_and_joined() {
    let sample = |n: u64| {
        let image =
            Image::new(Array::from_vec(&[3, 1, 1 + n as usize], vec![255; 3 + 3 * n as usize])?)?;
        Ok((image, Array::from_vec(&[n as usize, 2], vec![n as f32; 2 * n as usize])?))
    };
    let collator = (PadImages::new().at_least(Resolution::new(1, 4)), Ragged);
    let (images, points) = all(Dataset::from_fn(3, sample).batch(3).collate(collator).blocking())
        .remove(0)
        .into_inner();
    assert_eq!(images.images.row(1), [1.0, 1.0, 0.0, 0.0].repeat(3));
    assert_eq!(
        (points.values.as_slice(), points.offsets.as_slice()),
        (&[1., 1., 2., 2., 2., 2.][..], &[0, 0, 1, 3][..])
    );
}

fn changed(pointer: &str, value: Value) -> (TempDir, Coco) {
    let mut json = annotations();
    *json.pointer_mut(pointer).unwrap() = value;
    folder(json.to_string().replace("\"NaN\"", "NaN"))
}

#[test]
fn a_file_that_does_not_fit_together_is_refused_by_name() {
    for (pointer, value, kind, message) in [
        (
            "/annotations/1/image_id",
            json!(8),
            ErrorKind::Corrupt,
            "annotation 2 is for the image 8, which is not listed",
        ),
        (
            "/annotations/1/category_id",
            json!("cat"),
            ErrorKind::Corrupt,
            "category \"cat\", which is not listed",
        ),
        ("/images/1/id", json!(7), ErrorKind::Corrupt, "two images have the id 7"),
        (
            "/images/1/file_name",
            json!("gone.png"),
            ErrorKind::NotFound,
            "image 3 is gone.png, which is not in",
        ),
        ("/annotations/0/bbox/2", json!("NaN"), ErrorKind::Corrupt, "a NaN"),
        ("/annotations/0/bbox", json!([1, 2]), ErrorKind::Corrupt, "not a COCO file"),
        ("/annotations/1/segmentation/counts", json!([-1]), ErrorKind::Corrupt, "list of lengths"),
    ] {
        assert_error(
            &changed(pointer, value).1.blocking().unwrap_err(),
            kind,
            &["coco.json", message],
        );
    }
    let (folder, _) = folder("");
    let error = Coco::open(folder.path(), folder.path().join("none.json")).blocking().unwrap_err();
    assert_error(&error, ErrorKind::NotFound, &["none.json"]);
}

#[test]
fn a_bad_object_makes_its_image_a_corrupt_sample() {
    for (pointer, value, message) in [
        (
            "/annotations/0/bbox/2",
            json!(-1),
            "annotation 1: its box [1.0, 0.0, -1.0, 2.0] is inverted",
        ),
        ("/annotations/0/bbox/0", json!(1e300), "not finite"),
        ("/annotations/0/segmentation/0", json!([1, 2, 3]), "3 numbers"),
        ("/annotations/0/segmentation/0/2", json!(1e30), "far outside 4×3"),
        ("/annotations/0/keypoints", json!([1, 2]), "not triples"),
        (
            "/annotations/2/segmentation/counts",
            json!("238"),
            "annotation 3: its runs cover 13 pixels",
        ),
        ("/annotations/2/segmentation/counts", json!("2~"), "damaged"),
        ("/annotations/2/segmentation/size", json!([4, 3]), "its mask is 3×4"),
        (
            "/images/0",
            json!({"id": 7, "file_name": "a.png", "width": 3, "height": 4}),
            "upright(false)",
        ),
    ] {
        let (_folder, coco) = changed(pointer, value);
        let dataset = coco.blocking().unwrap();
        assert_error(&failure(dataset.clone().blocking()), ErrorKind::Corrupt, &["a.png", message]);
        let rest: Vec<Detection> = all(dataset.on_corrupt(OnCorrupt::ReplaceUpTo(1)).blocking());
        assert!(rest.len() == 3 && rest.iter().all(|sample| sample.id != 7));
    }
}
