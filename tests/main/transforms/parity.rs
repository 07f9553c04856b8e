//! Every operation on every type, against what tests/python/transform_goldens.py got from
//! torchvision 0.29.2.

use forebay::transform::*;
use forebay::{Array, Normalize, Rect, Resolution, Result};
use serde::Deserialize;
use serde_json::Value;
use std::any::Any;

#[derive(Clone, Debug, Deserialize)]
struct Golden {
    size: [usize; 2],
    shape: Vec<usize>,
    values: Vec<f64>,
}

const FORMATS: [(&str, BoxFormat); 3] =
    [("XYXY", BoxFormat::Xyxy), ("XYWH", BoxFormat::Xywh), ("CXCYWH", BoxFormat::Cxcywh)];

fn named(mode: &str) -> Interpolation {
    match mode {
        "nearest" => Interpolation::Nearest,
        "nearest-exact" => Interpolation::NearestExact,
        "bicubic" => Interpolation::Bicubic,
        _ => Interpolation::Bilinear,
    }
}

fn counting(shape: &[usize], value: fn(usize) -> f32) -> Array<f32> {
    Array::from_vec(shape, (0..shape.iter().product()).map(value).collect()).unwrap()
}

/// Through each of the other two types, and back.
fn dtype_round_trip(value: &mut dyn Any) -> Result<()> {
    if let Some(image) = value.downcast_mut::<Image>() {
        *image = image.dtype::<i32>().dtype::<f32>().dtype();
    } else if let Some(video) = value.downcast_mut::<Video>() {
        *video = video.dtype::<i32>().dtype::<f32>().dtype();
    } else {
        let image = value.downcast_mut::<Image<f32>>().unwrap();
        *image = image.dtype::<u8>().dtype::<i32>().dtype();
    }
    Ok(())
}

fn run<T: Any + Clone + Sample>(name: &str, mut value: T) -> Result<Vec<T>> {
    let (registry, it) = (Registry::new(), &mut value);
    let crop = Crop(Rect { left: 3, top: 2, width: 5, height: 4 });
    let padded = |mode| Pad::new([3, 1, 0, 2]).mode(mode);
    match name.split(' ').collect::<Vec<_>>()[..] {
        ["horizontal_flip"] => registry.call(&HorizontalFlip, it),
        ["vertical_flip"] => registry.call(&VerticalFlip, it),
        ["crop"] => registry.call(&crop, it),
        ["center_crop"] => registry.call(&CenterCrop(Resolution::new(4, 5)), it),
        ["resized_crop"] => {
            registry.call(&crop, it).and(registry.call(&Resize::to(Resolution::new(5, 3)), it))
        }
        ["ten_crop"] => return registry.ten_crop(it, Resolution::new(2, 3)).map(Vec::from),
        ["clamp"] => registry.call(&Clamp, it),
        ["pad", "fill"] => registry.call(&Pad::new([1, 0, 2, 3]).fill([9.0]).mask_fill(9.0), it),
        ["pad", "edge"] => registry.call(&padded(PadMode::Edge), it),
        ["pad", "reflect"] => registry.call(&padded(PadMode::Reflect), it),
        ["pad", "symmetric"] => registry.call(&padded(PadMode::Symmetric), it),
        ["resize", "short"] => registry.call(&Resize::short_side(5, None), it),
        ["resize", "longest"] => registry.call(&Resize::short_side(5, 6), it),
        ["resize", mode, height] => {
            let size = if height == "3" { Resolution::new(3, 7) } else { Resolution::new(9, 13) };
            registry.call(&Resize::to(size).interpolation(named(mode)), it)
        }
        ["convert", to] => {
            registry.call(&ConvertBoxFormat(FORMATS.iter().find(|f| f.0 == to).unwrap().1), it)
        }
        ["brightness", factor] => registry.call(&Brightness(factor.parse().unwrap()), it),
        ["contrast", factor] => registry.call(&Contrast(factor.parse().unwrap()), it),
        ["saturation", factor] => registry.call(&Saturation(factor.parse().unwrap()), it),
        ["sharpness", factor] => registry.call(&Sharpness(factor.parse().unwrap()), it),
        ["hue", shift] => registry.call(&Hue(shift.parse().unwrap()), it),
        ["gamma"] => registry.call(&Gamma::new(0.7).gain(1.1), it),
        ["posterize"] => registry.call(&Posterize(3), it),
        ["solarize"] => {
            let is_float = (it as &dyn Any).is::<Image<f32>>();
            registry.call(&Solarize(if is_float { 0.5 } else { 100.0 / 255.0 }), it)
        }
        ["invert"] => registry.call(&Invert, it),
        ["autocontrast"] => registry.call(&Autocontrast, it),
        ["equalize", "small"] => registry.call(&Equalize, it),
        ["equalize", "large"] => (registry
            .call(&Pad::new([9, 6, 9, 6]).mode(PadMode::Reflect), it))
        .and(registry.call(&Equalize, it))
        .and(registry.call(&CenterCrop(Resolution::new(7, 10)), it)),
        ["permute"] => registry.call(&PermuteChannels(vec![2, 0, 1]), it),
        ["grayscale", channels] => registry.call(&Grayscale(channels.parse().unwrap()), it),
        ["to_rgb"] => registry.call(&ToRgb, it),
        ["blur"] => registry.call(&GaussianBlur::new(5, 1.3), it),
        ["affine", "fill"] => {
            let affine = Affine::new().angle(-50.0).scale(0.7).center(3.0, 1.0);
            registry
                .call(&affine.interpolation(Interpolation::Bilinear).fill([9.0]).mask_fill(9.0), it)
        }
        ["affine", mode] => {
            let affine =
                Affine::new().angle(21.0).translate(1.3, -0.6).scale(1.2).shear(9.0, -14.0);
            registry.call(&affine.interpolation(named(mode)), it)
        }
        ["rotate", "half"] => registry.call(&Rotate::new(180.0), it),
        ["rotate", "expand"] => {
            registry.call(&Rotate::new(-117.0).expand().interpolation(Interpolation::Bilinear), it)
        }
        ["rotate", mode] => {
            registry.call(&Rotate::new(33.0).center(2.5, 4.0).interpolation(named(mode)), it)
        }
        ["perspective", mode] => {
            let (from, to) = (
                [[0.2, 0.], [9., 0.], [9., 6.], [0., 6.]],
                [[1.1, 1.3], [8., 0.2], [9.3, 5.], [2., 7.1]],
            );
            registry.call(
                &Perspective::new(from, to).interpolation(named(mode)).fill([9.0]).mask_fill(9.0),
                it,
            )
        }
        ["elastic", mode] => {
            let displacement = counting(&[2, 7, 10], |n| (n * 37 % 23) as f32 / 7.0 - 1.6);
            registry.call(&Elastic::new(displacement).interpolation(named(mode)), it)
        }
        ["plain", mode, height] => {
            let size = if height == "3" { Resolution::new(3, 4) } else { Resolution::new(9, 13) };
            registry.call(&Resize::to(size).interpolation(named(mode)).antialias(false), it)
        }
        ["erase"] => registry.call(&Erase::new(crop.0).fill([9.0]), it),
        ["jpeg", "small"] => registry.call(&Jpeg(50), it),
        ["jpeg", quality] => (registry.call(&Pad::new([9, 6, 9, 6]).mode(PadMode::Reflect), it))
            .and(registry.call(&Jpeg(quality.parse().unwrap()), it))
            .and(registry.call(&Crop(Rect { left: 18, top: 12, width: 10, height: 7 }), it)),
        ["normalize"] => registry.call(&Normalize::new([0.4], [0.3]), it),
        ["subsample"] => registry.call(&UniformTemporalSubsample(3), it),
        ["linear"] => {
            let len =
                (it as &dyn Any).downcast_ref::<Image<f32>>().unwrap().values().as_slice().len();
            let (matrix, mean) = (
                counting(&[len, len], |n| (n % 11) as f32 / 50.0 - 0.1),
                counting(&[len], |n| (n % 3) as f32 / 4.0),
            );
            registry.call(&LinearTransformation::new(matrix, mean.into_vec())?, it)
        }
        ["dtype"] => dtype_round_trip(it),
        _ => panic!("the goldens have a new operation: {name}"),
    }
    .map(|()| vec![value])
}

/// The largest difference from torchvision, for each operation that it applies to this input.
fn max_errors<T: Any + Clone + Sample>(
    kind: &str,
    make: impl Fn(Golden) -> Result<T>,
    describe: impl Fn(&T) -> (Resolution, Vec<f64>),
) -> Vec<(String, f64)> {
    let mut lines = include_str!("../../golden/transforms.jsonl")
        .lines()
        .chain(include_str!("../../golden/warps.jsonl").lines().skip(1))
        .map(|line| line.parse::<Value>().unwrap());
    let input = make(Golden::deserialize(&lines.next().unwrap()[kind]).unwrap()).unwrap();
    let error = |line: Value| {
        let (name, theirs) = (line["operation"].as_str().unwrap(), line["outputs"].get(kind)?);
        let theirs =
            Vec::deserialize(theirs).unwrap_or_else(|_| vec![Golden::deserialize(theirs).unwrap()]);
        let (ours, mut error) = (
            run(name, input.clone()).unwrap_or_else(|error| panic!("{name} on {kind}: {error}")),
            0.0f64,
        );
        assert_eq!(ours.len(), theirs.len());
        for ((size, values), Golden { size: [height, width], values: theirs, .. }) in
            ours.iter().map(&describe).zip(theirs)
        {
            assert_eq!(
                (size, values.len()),
                (Resolution::new(height, width), theirs.len()),
                "{name} on {kind}"
            );
            error = values.iter().zip(theirs).fold(error, |error, (a, b)| error.max((a - b).abs()));
        }
        Some((format!("{name} on {kind}"), error))
    };
    let max_errors: Vec<_> = lines.filter_map(error).collect();
    assert!(max_errors.len() >= 32, "{kind}");
    max_errors
}

fn array<E: Level>(input: Golden, convert: fn(f64) -> E) -> Result<Array<E>> {
    Array::from_vec(&input.shape, input.values.into_iter().map(convert).collect())
}

fn planes<E: Level + Into<f64>>(array: &Array<E>) -> (Resolution, Vec<f64>) {
    let &[.., height, width] = array.shape() else { unreachable!() };
    (Resolution::new(height, width), array.as_slice().iter().map(|&pixel| pixel.into()).collect())
}

#[test]
fn moved_pixels_are_exact_and_computed_ones_within_two_of_255() {
    let float = |kind| {
        let max_errors =
            max_errors(kind, |d| Image::new(array(d, |x| x as f32)?), |it| planes(it.values()));
        max_errors.into_iter().map(|(name, error)| (name, error * 255.0)).collect()
    };
    let all = [
        max_errors("array", |d| array(d, |x| x as u8), planes),
        max_errors("image", |d| Image::new(array(d, |x| x as u8)?), |it| planes(it.values())),
        max_errors("video", |d| Video::new(array(d, |x| x as u8)?), |it| planes(it.values())),
        max_errors("mask", |d| Mask::new(array(d, |x| x as i32)?), |it| planes(it.values())),
        float("float image"),
        float("float rgb"),
    ];
    let moves = [
        "flip",
        "crop",
        "pad",
        "nearest",
        "mask",
        "permute",
        "to_rgb",
        "erase",
        "jpeg",
        "subsample",
        "half",
    ];
    let only_moves = |name: &str| {
        moves.iter().any(|word| name.contains(word))
            && (!name.starts_with("resized") || name.ends_with("mask"))
    };
    let inexact: Vec<_> = all.concat().into_iter().filter(|found| found.1 > 0.0).collect();
    println!("{inexact:#?}");
    assert!(inexact.iter().all(|(name, error)| !only_moves(name) && *error <= 2.0));
}

fn coordinate_errors<C: Coordinate>(
    dtype: &str,
    from: fn(f64) -> C,
    to: fn(C) -> f64,
) -> Vec<(String, f64)> {
    let canvas = |input: &Golden| Resolution::new(input.size[0], input.size[1]);
    let mut all = max_errors(
        &format!("{dtype} points"),
        |d| {
            KeyPoints::new(
                d.values.as_chunks().0.iter().map(|point| point.map(from)).collect(),
                canvas(&d),
            )
        },
        |it| (it.canvas(), it.points().as_flattened().iter().copied().map(to).collect()),
    );
    for (name, format) in FORMATS {
        all.extend(max_errors(
            &format!("{dtype} {name}"),
            |d| {
                BoundingBoxes::new(
                    d.values.as_chunks().0.iter().map(|numbers| numbers.map(from)).collect(),
                    format,
                    canvas(&d),
                )
            },
            |it| (it.canvas(), it.boxes().as_flattened().iter().copied().map(to).collect()),
        ));
    }
    all
}

#[test]
fn coordinates_are_within_a_thousandth() {
    let all = [
        coordinate_errors("torch.float32", |x| x as f32, f64::from),
        coordinate_errors("torch.int64", |x| x as i64, |x| x as f64),
    ];
    let inexact: Vec<_> = all.concat().into_iter().filter(|found| found.1 > 1e-7).collect();
    println!("{inexact:#?}");
    assert!(inexact.iter().all(|found| found.1 < 1e-3));
}
