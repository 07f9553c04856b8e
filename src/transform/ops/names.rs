//! The name of each built-in operation, which is torchvision's wherever it has that operation.

use super::{
    AddNoise, Affine, Autocontrast, Brightness, CenterCrop, Clamp, Contrast, ConvertBoxFormat,
    Crop, Elastic, Equalize, Erase, Gamma, GaussianBlur, GetChannels, GetSize, Grayscale,
    HorizontalFlip, Hue, Invert, Jpeg, Keep, LinearTransformation, Pad, PermuteChannels,
    Perspective, Posterize, Resize, Rotate, Saturation, SetClamping, Sharpness, Solarize, ToRgb,
    UniformTemporalSubsample, VerticalFlip,
};
use crate::image::Normalize;
use crate::transform::registry::Operation;

macro_rules! names {
    ($($operation:ident: $name:literal,)*) => {$(
        impl Operation for $operation {
            const NAME: &'static str = $name;
        }
    )*};
}

names! {
    AddNoise: "gaussian_noise",
    Affine: "affine",
    Autocontrast: "autocontrast",
    Brightness: "adjust_brightness",
    CenterCrop: "center_crop",
    Clamp: "clamp",
    Contrast: "adjust_contrast",
    ConvertBoxFormat: "convert_bounding_box_format",
    Crop: "crop",
    Elastic: "elastic",
    Equalize: "equalize",
    Erase: "erase",
    Gamma: "adjust_gamma",
    GaussianBlur: "gaussian_blur",
    GetChannels: "get_num_channels",
    GetSize: "get_size",
    Grayscale: "rgb_to_grayscale",
    HorizontalFlip: "horizontal_flip",
    Hue: "adjust_hue",
    Invert: "invert",
    Jpeg: "jpeg",
    Keep: "keep",
    LinearTransformation: "linear_transformation",
    Normalize: "normalize",
    Pad: "pad",
    PermuteChannels: "permute_channels",
    Perspective: "perspective",
    Posterize: "posterize",
    Resize: "resize",
    Rotate: "rotate",
    Saturation: "adjust_saturation",
    SetClamping: "set_clamping_mode",
    Sharpness: "adjust_sharpness",
    Solarize: "solarize",
    ToRgb: "grayscale_to_rgb",
    UniformTemporalSubsample: "uniform_temporal_subsample",
    VerticalFlip: "vertical_flip",
}
