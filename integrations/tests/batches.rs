//! What each framework's tests share: every built-in kind of batch, as arrays and as tensors.

use forebay::detection::{Detection, PadImages};
use forebay::prior::{Mlp, PriorLoader};
use forebay::scenes::{SceneBatch, Scenes, Views};
use forebay::tokens::{Lengths, Packing, Sequence, Tasks, TokenBatch};
use forebay::transform::{BatchMix, BoundingBoxes, BoxFormat, Image};
use forebay::{
    AnyArray, Array, Backend, Batches, Dataset, Element, EncodedImage, IMAGENET, ImageBatch,
    LabeledImage, Layout, MaskedImage, NamedBatch, PadBatch, Ragged, Result, Stack, ToDevice,
    Upload, ViewBatch, bf16, f16,
};
use std::sync::mpsc;
use std::thread::{self, ThreadId};
use std::time::Duration;

/// A shape, and the values in row-major order.
pub type Values = (Vec<usize>, Vec<f64>);

/// A back end under test.
pub trait Framework: Backend {
    fn open() -> Self;
    fn values(tensor: &Self::Tensor) -> Values;

    fn has_bf16() -> bool {
        true
    }
}

fn values<E: Element>(array: &Array<E>) -> Values {
    fn floats<E: Element>(array: &Array<E>, float: fn(E) -> f64) -> Vec<f64> {
        array.as_slice().iter().map(|&value| float(value)).collect()
    }
    let numbers = match &AnyArray::from(array.clone()) {
        AnyArray::U8(array) => floats(array, f64::from),
        AnyArray::I8(array) => floats(array, f64::from),
        AnyArray::I16(array) => floats(array, f64::from),
        AnyArray::I32(array) => floats(array, f64::from),
        AnyArray::I64(array) => floats(array, |value| value as f64),
        AnyArray::F16(array) => floats(array, f64::from),
        AnyArray::Bf16(array) => floats(array, f64::from),
        AnyArray::F32(array) => floats(array, f64::from),
        AnyArray::F64(array) => floats(array, f64::from),
        other => panic!("{other:?} is of a new type"),
    };
    (array.shape().to_vec(), numbers)
}

pub fn first<B: Send + 'static>(batches: Batches<B>) -> Result<B> {
    Ok(batches.blocking().next().unwrap()?.into_inner())
}

/// Compares each `field` of the first batch, as an array and as a tensor.
macro_rules! same {
    ($batches:expr, |$batch:ident| $($field:expr),+) => {{
        let batches = $batches;
        let (host, device) = (first(batches.clone()).unwrap(), first(batches.prefetch_to(K::open(), 2)).unwrap());
        $(assert_eq!(
            { let $batch = &device; K::values(&$field) },
            { let $batch = &host; values(&$field) },
            stringify!($field)
        );)+
    }};
}

fn png(seed: u64, is_grey: bool) -> EncodedImage {
    let level =
        |x: u32, y: u32, channel: u32| (x * 7 + y * 13 + channel * 50 + seed as u32 * 31) as u8;
    let picture = image::RgbImage::from_fn(20 + seed as u32, 16, |x, y| {
        image::Rgb([0, 1, 2].map(|channel| level(x, y, if is_grey { 0 } else { channel })))
    });
    let mut file = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut file, image::ImageFormat::Png).unwrap();
    EncodedImage::new(file.into_inner())
}

fn three<T: Send + 'static>(make: fn(u64) -> T) -> Batches<Vec<T>> {
    Dataset::from_fn(3, move |index| Ok(make(index))).batch(3)
}

fn pictures() -> Batches<Vec<LabeledImage>> {
    three(|index| LabeledImage { image: png(index, false), label: 2 - index as i64 })
}

pub fn every_element_type_keeps_its_values<K: Framework>() {
    macro_rules! each {
        ($($low:expr, $high:expr);*) => {$(
            let rows = Dataset::from_vec(vec![[$low, $high, $low], [$high, $high, $low]]);
            same!(rows.batch(2).collate(Stack), |array| *array);
        )*};
    }
    each!(0u8, u8::MAX; i8::MIN, i8::MAX; i16::MIN, i16::MAX; i32::MIN, i32::MAX; -100i64, 1 << 30;
        f16::MIN, f16::PI; bf16::MIN, bf16::PI; f32::MIN, 0.1f32; f64::MIN, 0.1f64);
}

pub fn pictures_equal_their_arrays<K: Framework>() {
    let crop = || ImageBatch::train(8).normalize(IMAGENET);
    same!(pictures().collate(crop()), |batch| batch.images, batch.labels);
    same!(
        pictures().collate(crop().mix(BatchMix::new(3).mixup(1.0))),
        |batch| batch.images,
        batch.labels
    );
    same!(
        pictures().collate(ViewBatch::new().views(2, crop())),
        |views| views[0].images,
        views[1].images
    );
    same!(
        pictures().collate(crop().with_geometry()),
        |pair| pair.0.images,
        pair.1.original_sizes,
        pair.1.crops,
        pair.1.offsets,
        pair.1.flips
    );
    let masked = three(|index| MaskedImage { image: png(index, false), mask: png(index, true) });
    same!(masked.collate(crop()), |batch| batch.images, batch.masks);

    let images = three(|index| Image::<u8>::decode(&png(index, false)).unwrap());
    same!(images.collate(PadImages::new()), |batch| batch.images, batch.sizes);
    let objects: [fn(u64) -> Detection; 2] =
        [|index| detection(index, index), |index| detection(index, 0)];
    for make in objects {
        same!(
            three(make).collate(PadImages::new()),
            |batch| batch.images,
            batch.sizes,
            batch.boxes,
            batch.labels,
            batch.crowd
        );
    }
}

fn detection(index: u64, objects: u64) -> Detection {
    let image = Image::decode(&png(index, false)).unwrap();
    let boxes = (0..objects).map(|object| [1.0, object as f32, 5.0, 9.0]).collect();
    let boxes = BoundingBoxes::new(boxes, BoxFormat::Xyxy, image.size()).unwrap();
    Detection::new(index as i64, image, boxes, (0..objects as i64).collect())
}

pub fn normalising_on_the_device_equals_normalising_on_the_host<K: Framework>() {
    macro_rules! each {
        ($($type:ty => $delivered:ty: $layout:expr),*) => {{$(
            let crop = ImageBatch::train(8).layout($layout);
            let host = first(pictures().collate(crop.clone().dtype::<$delivered>().normalize(IMAGENET))).unwrap();
            let device = pictures().collate(crop.dtype::<$type>().normalize_on_device(IMAGENET));
            let device = first(device.prefetch_to(K::open(), 1));
            assert_eq!(K::values(&device.unwrap().images), values(&host.images), stringify!($type));
        )*}};
    }
    each!(f32 => f32: Layout::Nchw, f32 => f32: Layout::Nhwc, f16 => f16: Layout::Nchw);
    match K::has_bf16() {
        true => each!(bf16 => bf16: Layout::Nhwc),
        false => each!(bf16 => f32: Layout::Nhwc),
    }
}

pub fn sequences_equal_their_arrays<K: Framework>() {
    let clips = || three(|index| vec![index as f32 + 0.5; index as usize + 1]);
    same!(
        clips().collate(PadBatch::new().mask()),
        |batch| batch.values,
        batch.lengths,
        batch.mask.as_ref().unwrap()
    );
    same!(clips().collate(Ragged), |batch| batch.values, batch.offsets);

    let sequences = Dataset::from_fn(3, |index| {
        Ok(Sequence::new(vec![5 + index as i64; 2 + index as usize]).label("size", index as f32))
    });
    let collator = TokenBatch::with_pad_id(0).shifted_labels();
    let padded =
        sequences.clone().batch(3).collate(collator.clone().tasks(Tasks::new().float("size")));
    let labels = first(padded.clone().prefetch_to(K::open(), 1)).unwrap().labels;
    assert_eq!(K::values(&labels["size"]), (vec![3], vec![0.0, 1.0, 2.0]));
    same!(
        padded,
        |batch| batch.input_ids,
        batch.attention_mask,
        batch.token_labels.as_ref().unwrap(),
        batch.row_ids
    );

    let sequences =
        Dataset::from_fn(3, |index| Ok(Sequence::new(vec![5 + index as i64; 2 + index as usize])));
    let packs = sequences.pack(Lengths::new([2, 3, 4]), Packing::BestFit(5));
    same!(
        packs.batch(2).collate(collator),
        |batch| batch.input_ids,
        batch.position_ids,
        batch.segment_ids,
        batch.token_labels.as_ref().unwrap(),
        batch.cumulative_lengths
    );

    let named = NamedBatch::new().computed("twice", |&index: &u64, _| Ok(2 * index as i64), Stack);
    let named = first(three(|index| index).collate(named).prefetch_to(K::open(), 1)).unwrap();
    assert_eq!(K::values(&named["twice"]), (vec![3], vec![0.0, 2.0, 4.0]));
}

pub fn scenes_and_priors_equal_their_arrays<K: Framework>() {
    let folder = tempfile::tempdir().unwrap();
    let frame = |index: u64| {
        std::fs::write(folder.path().join(format!("{index}.png")), png(index, false).as_bytes())
            .unwrap();
        let w2c = format!("[[1, 0, 0, {index}], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]");
        format!(
            r#"{{"file_path": "{index}.png", "fx": 9, "fy": 9, "cx": 8, "cy": 8, "w2c": {w2c}}}"#
        )
    };
    let scene = format!(r#"{{"scene_name": "a", "frames": [{}]}}"#, [0, 1, 2].map(frame).join(","));
    std::fs::write(folder.path().join("a.json"), scene).unwrap();
    let scenes = Scenes::open(folder.path()).views(Views::new(2, 1)).blocking().unwrap();
    same!(
        scenes.batch(1).collate(SceneBatch::new(8, 8)),
        |batch| batch.inputs.images,
        batch.inputs.poses,
        batch.inputs.intrinsics,
        batch.inputs.indices,
        batch.targets.images,
        batch.targets.poses
    );

    let tables = PriorLoader::new(Mlp::new()).rows(6).features(3).batch(2).build().unwrap();
    same!(tables, |batch| batch.x, batch.y, batch.target_y);
}

/// A struct of the user's, which reports the thread that has made its tensor.
struct Watched(Array<i64>, mpsc::Sender<ThreadId>);

impl<K: Backend> ToDevice<K> for Watched {
    type Output = K::Tensor;

    fn to_device(self, upload: &mut Upload<K>) -> Result<K::Tensor> {
        let tensor = self.0.to_device(upload)?;
        let _ = self.1.send(thread::current().id());
        Ok(tensor)
    }
}

pub fn tensors_are_ready_before_the_consumer_asks<K: Framework>() {
    let (sender, made) = mpsc::channel();
    let collate = move |rows: Vec<i64>| Ok(Watched(rows.into(), sender.clone()));
    let batches = Dataset::from_vec((0..10).collect()).batch(1).collate(collate);
    let mut batches = batches.prefetch_to(K::open(), 2).blocking();
    let mut held = vec![batches.next().unwrap().unwrap()];
    // The first batch, and two more while the consumer sleeps.
    for _ in 0..3 {
        assert_ne!(made.recv_timeout(Duration::from_secs(60)).unwrap(), thread::current().id());
    }
    assert!(made.recv_timeout(Duration::from_millis(100)).is_err(), "the depth is 2");
    held.extend(batches.map(Result::unwrap));
    let numbers: Vec<f64> = held.iter().flat_map(|batch| K::values(batch).1).collect();
    assert_eq!(numbers, (0..10).map(f64::from).collect::<Vec<_>>());
}

/// Makes a test of each function above.
macro_rules! shared_tests {
    ($framework:ty) => {
        shared_tests!($framework: every_element_type_keeps_its_values pictures_equal_their_arrays
            normalising_on_the_device_equals_normalising_on_the_host sequences_equal_their_arrays
            scenes_and_priors_equal_their_arrays tensors_are_ready_before_the_consumer_asks);
    };
    ($framework:ty: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            batches::$name::<$framework>();
        }
    )*};
}
