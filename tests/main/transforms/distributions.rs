//! The random transforms, against the quantiles that tests/python/transform_distributions.py got
//! from torchvision 0.29.2.

use crate::support::all;
use forebay::transform::*;
use forebay::{Array, Dataset, Layout, Resolution};

const SIZE: Resolution = Resolution::new(24, 34);
const DRAWS: u64 = 1000;

fn picture() -> Image {
    let pixel = |n: usize| {
        let (c, y, x) = (n / (24 * 34), n / 34 % 24, n % 34);
        (20 + 25 * c + (3 - c) * x + 2 * y + (x * x + 3 * y * (y + c)) % 23) as u8
    };
    Image::new(Array::from_vec(&[3, 24, 34], (0..3 * 24 * 34).map(pixel).collect()).unwrap())
        .unwrap()
}

fn features((image, boxes): (Image, Option<BoundingBoxes>)) -> Vec<f64> {
    let (Resolution { height, width }, pixels) = (image.size(), image.values());
    let mean = |channel: usize, height_used: usize, columns: usize| {
        let rows = pixels.row(channel).chunks(width).take(height_used);
        rows.flat_map(|row| &row[..columns]).map(|&pixel| f64::from(pixel)).sum::<f64>()
            / (height_used * columns) as f64
    };
    let steps = pixels
        .as_slice()
        .chunks(width)
        .flat_map(|row| row.windows(2))
        .map(|two| f64::from(two[0].abs_diff(two[1])));
    let mut all = vec![
        height as f64,
        width as f64,
        mean(0, height, width),
        mean(2, height, width),
        mean(1, height.div_ceil(2), width),
        mean(1, height, width.div_ceil(2)),
        steps.sum::<f64>() / pixels.as_slice().len() as f64,
    ];
    all.extend(boxes.iter().flat_map(|boxes| boxes.boxes()[0].map(f64::from)));
    all
}

fn transform(name: &str) -> Box<dyn Transform> {
    match name {
        "crop" => Box::new(
            RandomCrop::new(Resolution::new(20, 40)).pad_if_needed(PadMode::Constant).fill([50.0]),
        ),
        "resized crop" => Box::new(RandomResizedCrop::new(Resize::to(Resolution::new(12, 12)))),
        "rotation" => Box::new(RandomRotation::new(-20.0..=50.0).expand()),
        "affine" => Box::new(
            RandomAffine::new(-15.0..=15.0)
                .translate(0.2, 0.1)
                .scale(0.7..=1.2)
                .shear(-10.0..=20.0, 0.0..=15.0),
        ),
        "perspective" => Box::new(RandomPerspective::new().fill([0.0])),
        "elastic" => Box::new(ElasticTransform::new().alpha(30.0).sigma(2.0).fill([0.0])),
        "zoom out" => Box::new(RandomZoomOut::new().scale(1.0..=2.5)),
        "iou crop" => Box::new(RandomIoUCrop::new()),
        "scale jitter" => Box::new(ScaleJitter::new(Resolution::new(30, 30))),
        "shortest size" => Box::new(RandomShortestSize::new([10, 19, 30], 36)),
        "resize" => Box::new(RandomResize::new(8..=20)),
        "jitter" => {
            Box::new(ColorJitter::new().brightness(0.4).contrast(0.5).saturation(0.6).hue(0.1))
        }
        "photometric" => Box::new(RandomPhotometricDistort::new()),
        "grayscale" => Box::new(RandomGrayscale(0.3)),
        "permutation" => Box::new(RandomChannelPermutation),
        "blur" => Box::new(RandomGaussianBlur::new(5, 0.1..=2.0)),
        "noise" => Box::new(GaussianNoise::new(0.2).mean(0.05)),
        "jpeg" => Box::new(RandomJpeg(5..=95)),
        "erasing" => Box::new(RandomErasing::new().probability(0.8)),
        "imagenet" => Box::new(AutoAugment::new(Policy::ImageNet)),
        "cifar10" => Box::new(AutoAugment::new(Policy::Cifar10)),
        "svhn" => Box::new(AutoAugment::new(Policy::Svhn)),
        "rand augment" => Box::new(RandAugment::new().magnitude(15)),
        "trivial augment" => Box::new(TrivialAugmentWide::new()),
        "augmix" => Box::new(AugMix::new().severity(8)),
        _ => panic!("the goldens have a new transform: {name}"),
    }
}

fn mixes(mix: BatchMix) -> Dataset<Vec<f64>> {
    Dataset::from_fn(DRAWS, Ok).par_map(move |_, row| {
        let mut images =
            Array::from_vec(&[2, 1, 24, 34], [[0f32; 24 * 34], [1.0; 24 * 34]].concat())?;
        let labels = mix.apply(&mut images, Layout::Nchw, &[0, 1], row.rng())?;
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        let fractions = [labels.row(0)[0], mean(images.row(0)), mean(&images.row(0)[..6 * 34])];
        Ok(fractions.map(|fraction| 100.0 * f64::from(fraction)).into())
    })
}

#[test]
fn random_transforms_match_torchvision_in_distribution() {
    let mut misses = vec![];
    for line in include_str!("../../golden/distributions.jsonl").lines() {
        let (name, quantiles): (&str, Vec<[f64; 19]>) = serde_json::from_str(line).unwrap();
        let boxes = BoundingBoxes::new(
            vec![[4., 3., 20., 15.], [22., 10., 31., 21.]],
            BoxFormat::Xyxy,
            SIZE,
        );
        let sample = (picture(), boxes.ok().filter(|_| quantiles.len() > 7));
        let drawn = match name {
            "mixup" => mixes(BatchMix::new(2).mixup(0.4)),
            "cutmix" => mixes(BatchMix::new(2).cutmix(1.0)),
            _ => (Dataset::from_fn(DRAWS, move |_| Ok(sample.clone()))
                .transform(vec![transform(name)]))
            .par_map(|sample, _| Ok(features(sample))),
        };
        let drawn = all(drawn.blocking());
        for (feature, quantiles) in quantiles.iter().enumerate() {
            let below = |bound: f64| {
                drawn.iter().filter(|all| all[feature] < bound).count() as f64 / DRAWS as f64
            };
            for (quantile, fraction) in quantiles.iter().zip((1..).map(|n| f64::from(n) / 20.0)) {
                // Two equal distributions differ by this much once in 10,000 times. A tenth of a pixel value
                // allows for rounding.
                if below(quantile - 0.1) > fraction + 0.076
                    || below(quantile + 0.1) < fraction - 0.076
                {
                    misses.push(format!(
                        "{name}: {} of feature {feature} is below {quantile}, not {fraction}",
                        below(*quantile)
                    ));
                }
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}
