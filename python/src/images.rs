//! The collators of pictures.

use crate::args::{Args, Function, invalid, native, natives, parsers, with};
use crate::array::with_type;
use crate::collators::{Collator, fail_row};
use crate::error::{Outcome, unknown};
use crate::samples::{FromValue, Kind};
use crate::transform::Shared;
use crate::value::Value;
use forebay::detection::{Detection, PadImages};
use forebay::scenes::{Scene, SceneBatch};
use forebay::transform::{BatchMix, Image};
use forebay::{
    Collate, Cropping, ElementType, EncodedImage, ImageBatch, LabeledImage, MaskedImage, Normalize,
    Pixel, Rect, Result, Row, Rows, ViewBatch,
};
use pyo3::prelude::*;

natives!(Cropping);

parsers! {
    ImageBatch: |value| native(value, "an `ImageBatch`");
}

/// A picture with its label, or with none.
struct Picture(EncodedImage, Option<i64>);

impl FromValue for Picture {
    fn from_value(value: Value) -> Result<Self> {
        match value.into_items(2) {
            Err(alone) => EncodedImage::from_value(alone).map(|image| Self(image, None)),
            Ok(mut pair) => {
                let label = pair.remove(1).into_array::<i64>();
                let label = label.map_err(|error| {
                    error.help("a label is an integer; for a mask, call `with_masks()`")
                })?;
                match label.as_slice() {
                    &[label] => Ok(Self(EncodedImage::from_value(pair.remove(0))?, Some(label))),
                    _ => Err(Value::from(label).is_not("one label")),
                }
            }
        }
    }
}

/// Takes pictures with labels or without. Which it is shows only in the samples, when the batch has been begun.
struct Pictures<C>(C);

impl<C: Collate<LabeledImage, Output: Into<Value>>> Collate<Picture> for Pictures<C> {
    type Buffer = C::Buffer;
    type Part = (C::Part, bool);
    type Output = Value;

    fn start(&self, rows: &Rows) -> Result<C::Buffer> {
        self.0.start(rows)
    }

    fn write(
        &self,
        buffer: &C::Buffer,
        Picture(image, label): Picture,
        row: &mut Row,
    ) -> Result<Self::Part> {
        Ok((
            self.0.write(buffer, LabeledImage { image, label: label.unwrap_or(0) }, row)?,
            label.is_some(),
        ))
    }

    fn finish(&self, buffer: C::Buffer, parts: Vec<Self::Part>, rows: &Rows) -> Result<Value> {
        let (parts, has_label): (_, Vec<bool>) = parts.into_iter().unzip();
        let batch = self.0.finish(buffer, parts, rows)?.into();
        match (has_label.contains(&true), has_label.contains(&false)) {
            (true, true) => {
                Err(forebay::Error::config("some of its pictures have labels, and some have none"))
            }
            (true, false) => Ok(batch),
            (false, _) => Ok(without_labels(batch)),
        }
    }
}

fn without_labels(batch: Value) -> Value {
    match batch {
        Value::Struct("LabeledImages", mut fields) => fields.swap_remove(0).1,
        Value::List(views) => Value::list(views.into_iter().map(without_labels)),
        Value::Tuple(pair, class) => {
            Value::Tuple(pair.into_iter().map(without_labels).collect(), class)
        }
        other => other,
    }
}

/// The arguments that come after an `ImageBatch`'s other settings.
struct Ending {
    has_masks: bool,
    has_geometry: bool,
    mix: Option<BatchMix>,
    on_device: Option<Normalize>,
}

impl Ending {
    fn collator<C>(&self, collator: C) -> Collator
    where
        C: Collate<LabeledImage, Output: Into<Value>> + Collate<MaskedImage, Output: Into<Value>>,
    {
        if self.has_masks {
            Collator::of::<MaskedImage>(collator)
        } else {
            Collator::of(Pictures(collator))
        }
    }

    fn single<P: Pixel>(self, images: ImageBatch<P>) -> PyResult<Collator> {
        Ok(match (self.mix, self.on_device.clone(), self.has_geometry, self.has_masks) {
            (None, None, false, _) => self.collator(images),
            (None, None, true, _) => self.collator(images.with_geometry()),
            (None, Some(normalize), false, _) => {
                self.collator(images.normalize_on_device(normalize))
            }
            (Some(mix), None, false, false) => Collator::of(Pictures(images.mix(mix))),
            (Some(mix), Some(normalize), false, false) => {
                Collator::of(Pictures(images.mix(mix).normalize_on_device(normalize)))
            }
            (Some(_), _, _, true) => return Err(invalid("`mix` cannot go with `with_masks`")),
            (_, _, true, _) => {
                return Err(invalid(
                    "`with_geometry` cannot go with `mix` or `normalize_on_device`",
                ));
            }
        })
    }

    fn views<P: Pixel>(self, views: Vec<(usize, ImageBatch)>) -> Collator {
        let views = views
            .into_iter()
            .fold(ViewBatch::<P>::new(), |all, (count, view)| all.views(count, view.dtype()));
        if self.has_geometry { self.collator(views.with_geometry()) } else { self.collator(views) }
    }
}

/// Evaluates `$body` with `$P` as the type of pixels that the argument `dtype` names.
macro_rules! with_pixel {
    ($args:expr, $P:ident => $body:expr) => {
        with_type!($args.get::<ElementType>("dtype")?, $P => $body; U8 u8, F16 forebay::f16, Bf16 forebay::bf16, F32 f32;
            _ => return Err(invalid("argument `dtype`: pixels are uint8, float16, bfloat16 or float32").into()))
    };
}

pub fn images(name: &str, args: &Args) -> Outcome<Value> {
    let ending = || {
        let (has_masks, has_geometry) = (args.is_on("masks")?, args.is_on("geometry")?);
        PyResult::Ok(Ending {
            has_masks,
            has_geometry,
            mix: args.get("mix")?,
            on_device: args.get("normalize_on_device")?,
        })
    };
    Ok(match name {
        "random" => Value::handle(Cropping::random(args.get("area")?, args.get("ratio")?)),
        "center" => Value::handle(Cropping::center(args.get("short_side")?)),
        "cover" => Value::handle(Cropping::cover()),
        "whole" => Value::handle(Cropping::whole()),
        "custom" => {
            let choose: Function = args.get("choose")?;
            // The closure cannot fail, but an empty box is an error.
            let failed = |error| {
                fail_row(error);
                Rect { left: 0, top: 0, width: 0, height: 0 }
            };
            Value::handle(Cropping::custom(move |size, row| {
                choose.ask(vec![size.into(), row.into()]).unwrap_or_else(failed)
            }))
        }

        "new" => Value::handle(ImageBatch::new(
            args.get("height")?,
            args.get("width")?,
            args.get("cropping")?,
        )),
        "train" => Value::handle(ImageBatch::train(args.get("side")?)),
        "eval" => Value::handle(ImageBatch::eval(args.get("side")?)),
        "set" => Value::handle(
            with!(args, args.get::<ImageBatch>("recipe")?; sized_by_step?, interpolation, mask_interpolation,
            channels, flip, transform as Shared, erase, normalize, layout, decode_options, seek_index, pixel_cache),
        ),
        "ImageBatch" => {
            let images: ImageBatch = args.get("recipe")?;
            Value::handle(
                with_pixel!(args, P => ending()?.single(images.dtype::<P>())?).reading(Kind::Image),
            )
        }
        "ViewBatch" => Value::handle(
            with_pixel!(args, P => ending()?.views::<P>(args.get("views")?)).reading(Kind::Image),
        ),
        "PadImages" => {
            let pad = with!(args, PadImages::new(); multiple_of, at_least, normalize, layout);
            Value::handle(
                with_pixel!(args, P => Collator::either::<Detection, Image, _>(pad.dtype::<P>())),
            )
        }
        "SceneBatch" => {
            let scenes = with!(args, SceneBatch::new(args.get("height")?, args.get("width")?); pixel_centers, square_crop?,
                around_principal_point?, decode_options, seek_index);
            Value::handle(Collator::of::<Scene>(scenes))
        }
        _ => return unknown(name),
    })
}
