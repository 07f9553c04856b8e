//! The built-in transforms.

use crate::args::{Args, Function, Several, native, natives, parsers, with};
use crate::error::{Outcome, unknown};
use crate::row::seed;
use crate::value::Value;
use forebay::transform::*;
use forebay::{Normalize, Result, SampleRng};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Any transform.
#[derive(Clone)]
pub struct Shared(Arc<dyn Transform>);

impl Shared {
    pub fn new(transform: impl Transform) -> Self {
        Self(Arc::new(transform))
    }

    fn boxed(self) -> Box<dyn Transform> {
        Box::new(self)
    }
}

impl Transform for Shared {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.0.apply(parts, rng)
    }
}

natives!(BatchMix, RandomErasing, Resize);

parsers! {
    Shared: |value| match value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        true => Ok(Self::new(Vec::from_iter(Vec::parse(value)?.into_iter().map(Self::boxed)))),
        // Other settings take these three by their own types.
        false => (Normalize::parse(value).map(Self::new))
            .or_else(|_| RandomErasing::parse(value).map(Self::new))
            .or_else(|_| Resize::parse(value).map(Self::new))
            .or_else(|_| native(value, "one of forebay's transforms, or a list of them")),
    };
}

type Fill = Several<f64>;
type Span = RangeInclusive<f64>;

pub fn transform(name: &str, args: &Args) -> Outcome<Value> {
    macro_rules! get {
        ($name:ident) => {
            args.get(stringify!($name))?
        };
    }
    macro_rules! made {
        ($($all:tt)*) => {
            Shared::new(with!(args, $($all)*))
        };
    }
    macro_rules! warp {
        ($make:expr $(; $($own:tt)*)?) => {
            made!(with!(args, $make; $($($own)*)?); interpolation, fill as Fill, mask_fill)
        };
    }
    let each =
        || args.get::<Vec<Shared>>("transforms").map(|all| all.into_iter().map(Shared::boxed));
    Ok(Value::handle(match name {
        "BatchMix" => {
            return Ok(Value::handle(
                with!(args, BatchMix::new(get!(classes)); mixup, cutmix, probability),
            ));
        }
        "RandomErasing" => {
            let erasing = with!(args, RandomErasing::new(); probability, area, ratio, fill as Fill, mask_fill, noise?, keep_masks?);
            return Ok(Value::handle(erasing));
        }
        "Resize" => {
            let resize = match args.get::<usize>("size") {
                Ok(side) => Resize::short_side(side, args.get::<Option<usize>>("longest")?),
                Err(_) => Resize::to(get!(size)),
            };
            return Ok(Value::handle(with!(args, resize; interpolation, antialias)));
        }
        "resized" => return Ok(args.own::<Resize>()?.on(get!(size))?.into()),

        "Affine" => warp!(Affine::new(); angle, translate(x, y), scale, shear(x, y), center(x, y)),
        "Autocontrast" => made!(Autocontrast),
        "Brightness" => made!(Brightness(get!(factor))),
        "CenterCrop" => made!(CenterCrop(get!(size))),
        "Clamp" => made!(Clamp),
        "Contrast" => made!(Contrast(get!(factor))),
        "ConvertBoxFormat" => made!(ConvertBoxFormat(get!(format))),
        "Crop" => made!(Crop(get!(rect))),
        "Elastic" => warp!(Elastic::new(get!(displacement))),
        "Equalize" => made!(Equalize),
        "Erase" => made!(Erase::new(get!(rect)); fill as Fill, mask_fill, keep_masks?),
        "Gamma" => made!(Gamma::new(get!(gamma)); gain),
        "GaussianBlur" => made!(GaussianBlur::new(get!(taps), get!(sigma))),
        "Grayscale" => made!(Grayscale(get!(channels))),
        "HorizontalFlip" => made!(HorizontalFlip),
        "Hue" => made!(Hue(get!(shift))),
        "Invert" => made!(Invert),
        "Jpeg" => made!(Jpeg(get!(quality))),
        "Keep" => made!(Keep(get!(flags))),
        "LinearTransformation" => made!(LinearTransformation::new(get!(matrix), get!(mean))?),
        "Pad" => made!(Pad::new(get!(margins)); mode, fill as Fill, mask_fill),
        "PermuteChannels" => made!(PermuteChannels(get!(order))),
        "Perspective" => warp!(Perspective::new(get!(start), get!(end))),
        "Posterize" => made!(Posterize(get!(bits))),
        "Rotate" => warp!(Rotate::new(get!(angle)); expand?, center(x, y)),
        "Saturation" => made!(Saturation(get!(factor))),
        "SetClamping" => made!(SetClamping(get!(clamping))),
        "Sharpness" => made!(Sharpness(get!(factor))),
        "Solarize" => made!(Solarize(get!(threshold))),
        "ToRgb" => made!(ToRgb),
        "UniformTemporalSubsample" => made!(UniformTemporalSubsample(get!(frames))),
        "VerticalFlip" => made!(VerticalFlip),

        "Compose" => made!(Vec::from_iter(each()?)),
        "RandomApply" => made!(RandomApply(get!(probability), args.get::<Shared>("transform")?)),
        "RandomChoice" => {
            let transforms: Vec<_> = each()?.collect();
            let weights = args
                .get::<Option<Vec<f64>>>("weights")?
                .unwrap_or_else(|| vec![1.0; transforms.len()]);
            if weights.len() != transforms.len() {
                return Err(crate::args::invalid(
                    "argument `weights`: it must have one for each transform",
                )
                .into());
            }
            made!(RandomChoice(weights.into_iter().zip(transforms).collect()))
        }
        "RandomOrder" => made!(RandomOrder(each()?.collect())),
        "Lambda" => {
            let function: Function = get!(function);
            made!(Lambda::new(move |image: &mut Image, rng| {
                *image = Image::new(function.ask(vec![image.values().clone().into(), seed(rng)])?)?;
                Ok(())
            }))
        }

        "AugMix" => {
            made!(AugMix::new(); severity, width, depth, alpha, all_steps, interpolation, fill as Fill)
        }
        "AutoAugment" => made!(AutoAugment::new(get!(policy)); interpolation, fill as Fill),
        "ColorJitter" => made!(ColorJitter::new(); brightness, contrast, saturation, hue),
        "ElasticTransform" => warp!(ElasticTransform::new(); alpha, sigma),
        "GaussianNoise" => made!(GaussianNoise::new(get!(sigma)); mean, clip),
        "RandAugment" => {
            made!(RandAugment::new(); steps, magnitude, bins, interpolation, fill as Fill)
        }
        "RandomAffine" => {
            warp!(RandomAffine::new(get!(degrees)); translate(x, y), scale, shear(x, y) as (Span, Span), center(x, y))
        }
        "RandomChannelPermutation" => made!(RandomChannelPermutation),
        "RandomCrop" => made!(RandomCrop::new(get!(size)); pad_if_needed, fill as Fill, mask_fill),
        "RandomGaussianBlur" => made!(RandomGaussianBlur::new(get!(taps), get!(sigma))),
        "RandomGrayscale" => made!(RandomGrayscale(get!(probability))),
        "RandomHorizontalFlip" => made!(RandomHorizontalFlip(get!(probability))),
        "RandomIoUCrop" => made!(RandomIoUCrop::new(); scale, ratio, overlaps, trials),
        "RandomJpeg" => made!(RandomJpeg(get!(quality))),
        "RandomPerspective" => warp!(RandomPerspective::new(); distortion, probability),
        "RandomPhotometricDistort" => {
            made!(RandomPhotometricDistort::new(); brightness, contrast, saturation, hue, probability)
        }
        "RandomResize" => made!(RandomResize::new(get!(sides)); interpolation),
        "RandomResizedCrop" => {
            let resize = with!(args, Resize::to(get!(size)); interpolation, antialias);
            made!(RandomResizedCrop::new(resize); area, ratio)
        }
        "RandomRotation" => warp!(RandomRotation::new(get!(degrees)); expand?, center(x, y)),
        "RandomShortestSize" => {
            let (sides, longest): (Several<usize>, Option<usize>) = (get!(sides), get!(longest));
            made!(RandomShortestSize::new(sides.0, longest); interpolation)
        }
        "RandomVerticalFlip" => made!(RandomVerticalFlip(get!(probability))),
        "RandomZoomOut" => made!(RandomZoomOut::new(); probability, scale, fill as Fill, mask_fill),
        "SanitizeBoxes" => made!(SanitizeBoxes::new(); min_side, min_area),
        "SanitizeKeyPoints" => made!(SanitizeKeyPoints),
        "ScaleJitter" => made!(ScaleJitter::new(get!(size)); scale, interpolation),
        "TrivialAugmentWide" => made!(TrivialAugmentWide::new(); bins, interpolation, fill as Fill),
        _ => return unknown(name),
    }))
}
