//! The small values that settings take, and checkpoints.

use crate::args::{Arg, Args, Several, choices, invalid, is_not, native, natives, parsers, with};
use crate::error::{Outcome, unknown};
use crate::interpreter::blocking;
use crate::value::{Value, fields, from};
use forebay::scenes::{PixelCenters, Spacing, ViewSelection, Views};
use forebay::tokens::{Documents, Lengths, Packing, Side, TokenType};
use forebay::transform::{BoxFormat, Interpolation, PadMode, Policy};
use forebay::{
    Checkpoint, DecodeOptions, Error, Layout, Location, Normalize, OnCorrupt, PixelCache, Rank,
    Rect, Resolution, Schedule, SeekIndex, Tail,
};
use pyo3::prelude::*;
use std::path::PathBuf;

natives!(
    Checkpoint,
    DecodeOptions,
    Lengths,
    Normalize,
    PixelCache,
    Rank,
    Schedule,
    SeekIndex,
    ViewSelection
);

choices! {
    BoxFormat { "xyxy" => Xyxy, "xywh" => Xywh, "cxcywh" => Cxcywh }
    Documents { "files" => Files, "paragraphs" => Paragraphs, "lines" => Lines }
    Interpolation {
        "nearest" => Nearest, "nearest_exact" => NearestExact, "bilinear" => Bilinear, "bicubic" => Bicubic,
        "lanczos" => Lanczos
    }
    Layout { "nchw" => Nchw, "nhwc" => Nhwc }
    PadMode { "constant" => Constant, "edge" => Edge, "reflect" => Reflect, "symmetric" => Symmetric }
    PixelCenters { "half" => Half, "integer" => Integer }
    Policy { "imagenet" => ImageNet, "cifar10" => Cifar10, "svhn" => Svhn }
    Side { "left" => Left, "right" => Right }
    Tail { "drop" => Drop, "short" => Short, "pad" => Pad }
    TokenType { "uint16" => U16, "uint32" => U32, "int32" => I32 }
}

parsers! {
    Location: |value| {
        let path = || PathBuf::parse(value).map(Self::from).map_err(|_| is_not(value, "a path, a URL or a `Location`"));
        String::parse(value).map(Self::new).or_else(|_| native(value, "")).or_else(|_| path())
    };
    OnCorrupt: |value| Ok(Option::parse(value)?.map_or(Self::Fail, Self::ReplaceUpTo));
    Rect: |value| <[usize; 4]>::parse(value).map(|[left, top, width, height]| Self { left, top, width, height });
    Resolution: |value| match Several::<usize>::parse(value)?.0[..] {
        [side] => Ok(Self::new(side, side)),
        [height, width] => Ok(Self::new(height, width)),
        _ => Err(invalid("it must be a side, or a height and a width")),
    };
    Spacing: |value| match usize::parse(value) {
        Ok(step) => Ok(Self::Every(step)),
        Err(_) => crate::args::choose(value, &[("random", Self::Random), ("even", Self::Even)]),
    };
    Views: |value| Arg::parse(value).map(|(inputs, targets)| Self::new(inputs, targets));
}

from! {
    BoxFormat: |format| format!("{format:?}").to_lowercase().into();
    Checkpoint: |checkpoint| Self::native("Checkpoint", checkpoint);
    Rank: |rank| [rank.index().into(), rank.world().into(), rank.local().into(), rank.local_world().into(), Self::handle(rank)].into();
    Rect: |rect| fields!("Rect", rect => left, top, width, height);
    Views: |views| fields!("Views", views => inputs, targets);
}

/// The arguments `packing` and `length`.
pub fn packing(args: &Args) -> PyResult<Packing> {
    struct Kind(fn(u32) -> Packing);

    parsers! {
        Kind: |value| crate::args::choose(value, &[("split", Packing::Split as _), ("best_fit", Packing::BestFit as _)]).map(Self);
    }
    Ok(args.get::<Kind>("packing")?.0(args.get("length")?))
}

pub fn options(name: &str, args: &Args) -> Outcome<Value> {
    Ok(match name {
        "DecodeOptions" => Value::handle(
            with!(args, DecodeOptions::new(); max_pixels, upright, reduced_scale?, background),
        ),
        "Location" => {
            let location = with!(args, args.get::<Location>("path")?; endpoint as String, region as String,
                access_key(id, secret) as (String, String), anonymous?, retry_for, idle_timeout, max_requests,
                listing as PathBuf, fresh_listing?, publish_tables?);
            Value::handle(match (args.get::<Option<PathBuf>>("cache_in")?, args.get("cache")?) {
                (Some(folder), Some(bytes)) => location.cache_in(folder, bytes),
                (None, Some(bytes)) => location.cache(bytes),
                (Some(_), None) => {
                    return Err(Error::config("`cache_in` needs a size in `cache`").into());
                }
                (None, None) => location,
            })
        }
        "shown" => args.own::<Location>()?.to_string().into(),
        "Normalize" => Value::handle(Normalize::new(
            args.get::<Several<f32>>("mean")?,
            args.get::<Several<f32>>("std")?,
        )),
        "Rank" => Rank::new(args.get("index")?, args.get("world")?)?.into(),
        "from_env" => Rank::from_env()?.into(),
        "on_host" => {
            args.own::<Rank>()?.on_host(args.get("local")?, args.get("local_world")?)?.into()
        }
        "data_parallel" => {
            args.own::<Rank>()?.data_parallel(args.get("index")?, args.get("world")?)?.into()
        }
        "Schedule" => Value::handle(Schedule::new(args.get::<Vec<f64>>("weights")?)),
        "switch" => Value::handle(
            args.own::<Schedule>()?.switch(args.get("step")?, args.get::<Vec<f64>>("weights")?),
        ),
        "ramp" => Value::handle(
            args.own::<Schedule>()?.ramp(args.get("steps")?, args.get::<Vec<f64>>("weights")?),
        ),
        "ViewSelection" => Value::handle(
            with!(args, ViewSelection::new(); span, inputs, targets, overlap, reverse, shuffle),
        ),
        _ => return unknown(name),
    })
}

pub fn checkpoint(name: &str, args: &Args) -> Outcome<Value> {
    Ok(match name {
        "parse" => Value::handle(args.get::<String>("text")?.parse::<Checkpoint>()?),
        "load_if_exists" => {
            let location: Location = args.get("location")?;
            blocking(args.py(), || Checkpoint::load_from(location))?.into()
        }
        "save" => {
            let (checkpoint, location): (Checkpoint, Location) =
                (args.own()?, args.get("location")?);
            blocking(args.py(), move || checkpoint.save_to(location))?.into()
        }
        "text" => args.own::<Checkpoint>()?.to_string().into(),
        "step" => args.own::<Checkpoint>()?.step().into(),
        "epoch" => args.own::<Checkpoint>()?.epoch().into(),
        _ => return unknown(name),
    })
}
