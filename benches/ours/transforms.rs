//! Each operation on one thread, on the first photos of a folder.

use crate::Times;
use forebay::transform::*;
use forebay::{Array, Dataset, IMAGENET, ImageFolder, Layout, Rect, Resolution, Result, SampleRng};
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

const PHOTOS: usize = 8;
const SIZE: Resolution = Resolution::new(375, 500);

/// The mean time of `work` on a fresh copy of each input. The copy counts, since torchvision's
/// operations leave their input as it was.
fn mean<T: Clone>(
    inputs: &[T],
    seconds: f64,
    mut work: impl FnMut(&mut T) -> Result<()>,
) -> Result<f64> {
    let mut each = || inputs.iter().try_for_each(|input| work(black_box(&mut input.clone())));
    each()?;
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed().as_secs_f64() < seconds {
        each()?;
        count += inputs.len();
    }
    Ok(began.elapsed().as_secs_f64() / count as f64)
}

fn operations() -> Result<Vec<(&'static str, Box<dyn Transform>)>> {
    use Interpolation::*;
    let rect = Rect { left: 50, top: 40, width: 300, height: 250 };
    let (small, large) =
        (Resize::to(Resolution::new(224, 224)), Resize::to(Resolution::new(800, 1066)));
    let affine = Affine::new().angle(15.0).translate(9.0, 4.0).scale(1.1).shear(5.0, 0.0);
    let corners = [[0., 0.], [499., 0.], [499., 374.], [0., 374.]];
    let displacement =
        Array::from_vec(&[2, 375, 500], (0..375_000).map(|n| (n % 7) as f32 - 3.3).collect())?;
    macro_rules! boxed {
        ($($name:literal => $transform:expr,)*) => { vec![$(($name, Box::new($transform) as _)),*] };
    }
    Ok(boxed! {
        "horizontal_flip" => HorizontalFlip,
        "vertical_flip" => VerticalFlip,
        "crop" => Crop(rect),
        "pad constant" => Pad::new([32; 4]),
        "pad reflect" => Pad::new([32; 4]).mode(PadMode::Reflect),
        "resize nearest" => small.interpolation(Nearest),
        "resize bilinear" => small,
        "resize bicubic" => small.interpolation(Bicubic),
        "resize up" => large,
        "resize plain" => small.antialias(false),
        "affine nearest" => affine.clone(),
        "affine bilinear" => affine.interpolation(Bilinear),
        "rotate" => Rotate::new(30.0).expand(),
        "perspective" => Perspective::new(corners, [[30., 20.], [450., 5.], [490., 330.], [10., 360.]]),
        "elastic" => Elastic::new(displacement),
        "erase" => Erase::new(rect),
        "brightness" => Brightness(1.3),
        "contrast" => Contrast(1.3),
        "saturation" => Saturation(1.3),
        "hue" => Hue(0.1),
        "sharpness" => Sharpness(1.7),
        "gamma" => Gamma::new(0.7),
        "posterize" => Posterize(3),
        "solarize" => Solarize(0.5),
        "autocontrast" => Autocontrast,
        "equalize" => Equalize,
        "invert" => Invert,
        "permute_channels" => PermuteChannels(vec![2, 0, 1]),
        "grayscale" => Grayscale(1),
        "gaussian_blur" => GaussianBlur::new(9, 1.5),
        "gaussian_noise" => GaussianNoise::new(0.1),
        "jpeg" => Jpeg(75),
        "RandAugment" => RandAugment::new(),
        "AugMix" => AugMix::new(),
    })
}

pub fn run(photos: &Path) -> Result<Times> {
    let decoded =
        ImageFolder::open(photos).blocking()?.par_map(|file, _| Image::decode(&file.image));
    let images: Vec<_> =
        decoded.transform(Resize::to(SIZE)).blocking().take(PHOTOS).collect::<Result<_>>()?;
    let rng: &mut SampleRng = &mut Dataset::from_fn(1, Ok)
        .par_map(|_, row| Ok(row.rng().clone()))
        .blocking()
        .next()
        .unwrap()?;
    let (registry, mut times) = (Registry::new(), Times::new());
    for (name, transform) in operations()? {
        let seconds = if name.contains("Aug") { 0.5 } else { 0.05 };
        times.insert(
            name.into(),
            mean(&images, seconds, |image| registry.apply(&*transform, image, rng))?,
        );
    }
    let normalize =
        |image: &mut Image| registry.call(&IMAGENET, black_box(&mut image.dtype::<f32>()));
    times.insert("to_dtype, normalize".into(), mean(&images, 0.05, normalize)?);

    let levels =
        images.iter().flat_map(|image| image.dtype::<f32>().into_values().into_vec()).collect();
    let batch = [Array::from_vec(&[PHOTOS, 3, SIZE.height, SIZE.width], levels)?];
    for (name, mix) in
        [("MixUp", BatchMix::new(10).mixup(1.0)), ("CutMix", BatchMix::new(10).cutmix(1.0))]
    {
        let work = |batch: &mut _| mix.apply(batch, Layout::Nchw, &[0; PHOTOS], rng).map(drop);
        times.insert(name.into(), mean(&batch, 0.1, work)? / PHOTOS as f64);
    }

    let corners = vec![[50f32, 40., 300., 290.], [260., 100., 480., 360.], [10., 200., 120., 330.]];
    let boxes = BoundingBoxes::new(corners, BoxFormat::Xyxy, SIZE)?;
    let samples: Vec<_> = images
        .into_iter()
        .map(|image| (image, boxes.clone(), Labels::from(vec![1i64, 2, 3])))
        .collect();
    let recipe = (
        RandomPhotometricDistort::new(),
        RandomZoomOut::new().fill([123.0, 117.0, 104.0]),
        RandomIoUCrop::new(),
        RandomHorizontalFlip(0.5),
        Resize::to(Resolution::new(640, 640)),
        SanitizeBoxes::new(),
    );
    times.insert(
        "detection recipe".into(),
        mean(&samples, 1.0, |sample| registry.apply(&recipe, sample, rng))?,
    );
    Ok(times)
}
