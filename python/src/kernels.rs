//! Transforming Python's samples, with the kernels that Python types have registered.

use crate::args::{Args, Function, invalid, native, natives};
use crate::array::{Numeric, cast, with_type};
use crate::convert::{from_python, to_python};
use crate::error::{Outcome, unknown};
use crate::interpreter::callback;
use crate::samples::{check_channels_first, with_kernels};
use crate::transform::Shared;
use crate::value::{Object, Value};
use forebay::detection::Detection;
use forebay::transform::*;
use forebay::{AnyArray, Array, ElementType, Normalize, Resolution, Result, Row, SampleRng};
use pyo3::prelude::*;
use std::sync::Arc;

/// An object of a type that forebay does not know, as its registry sees it.
struct Foreign(Object);

impl Sample for Value {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        match self {
            Self::List(items) | Self::Tuple(items, _) => items.visit(visit),
            Self::Dict(entries) => entries.iter_mut().try_for_each(|entry| entry.1.visit(visit)),
            Self::Struct(_, fields) => fields.iter_mut().try_for_each(|field| field.1.visit(visit)),
            // To pass over these would leave their pictures as they are, with no word.
            Self::Native(native) if matches!(native.class, "EncodedImage" | "Record" | "Scene") => {
                Err(self
                    .is_not("pixels")
                    .help("decode it first, with `Image.decode`, or use `ImageBatch.transform`"))
            }
            Self::Native(native) => match native.as_mut().downcast_mut::<Detection>() {
                Some(detection) => detection.visit(visit),
                None => visit(native.as_mut()),
            },
            Self::Array(array) if array.shape().len() >= 2 => {
                with_type!(array.element_type(), E => {
                    let empty = AnyArray::from(Array::<u8>::from(vec![]));
                    let mut typed = E::unwrap(std::mem::replace(array, empty)).expect("that is its type");
                    let visited = visit(&mut typed);
                    *array = typed.into();
                    visited
                })
            }
            Self::Foreign(object) => {
                let mut foreign = Foreign(object.clone());
                visit(&mut foreign).map(|()| *object = foreign.0)
            }
            _ => Ok(()),
        }
    }
}

/// The kernels of a Python `Registry`.
#[derive(Clone)]
pub struct Kernels {
    pub registry: Arc<Registry>,
    /// The classes that have kernels, as a tuple.
    classes: Object,
    has_classes: bool,
}

natives!(Kernels);

impl Kernels {
    pub fn apply(&self, transform: &Shared, sample: Value, rng: &mut SampleRng) -> Result<Value> {
        self.on(sample, |mut sample| {
            self.registry.apply(transform, &mut sample, rng).map(|()| sample)
        })
    }

    /// Gives `change` the sample in the form that the registry can visit.
    fn on(&self, sample: Value, change: impl FnOnce(Value) -> Result<Value>) -> Result<Value> {
        // It goes through Python, where an earlier transform may have left it in parts.
        let mut sample =
            callback(|py| Ok(from_python(&to_python(py, sample)?, Some(self.classes.bind(py)))?))?;
        prepare_plain_image(&mut sample)?;
        let sample = change(sample)?;
        match self.has_classes {
            // A collator may look into what a transform must not.
            true => callback(|py| Ok(Value::returned(to_python(py, sample)?))),
            false => Ok(sample),
        }
    }
}

/// In a sample that has no `Image` or `Video`, the first plain array of several axes counts as the image. This
/// gives it a type that has kernels.
fn prepare_plain_image(sample: &mut Value) -> Result<()> {
    let has_axes = |part: &Value| matches!(part, Value::Array(own) | Value::Flags(own) if own.shape().len() >= 2);
    let (mut parts, mut first) = (vec![sample], None);
    while let Some(part) = parts.pop() {
        match part {
            Value::List(items) | Value::Tuple(items, _) => parts.extend(items.iter_mut().rev()),
            Value::Dict(entries) => {
                parts.extend(entries.iter_mut().rev().map(|entry| &mut entry.1))
            }
            Value::Native(own) if matches!(own.class, "Detection" | "Image" | "Video") => {
                return Ok(());
            }
            other => first = first.or(has_axes(other).then_some(other)),
        }
    }
    let Some(first) = first else { return Ok(()) };
    let image = std::mem::replace(first, Value::None).into_any_array()?;
    check_channels_first(image.shape())?;
    *first = with_type!(with_kernels(&image, ElementType::I32), E => cast::<E>(image)?.into());
    Ok(())
}

/// Registers `dispatch` for the operation that Python calls `name`. It gets the operation, its fields and the
/// object, and returns the new object.
fn register(registry: &mut Registry, name: &str, dispatch: Function) -> Outcome<()> {
    macro_rules! operations {
        ($($name:ident($($field:ident: $($path:tt).+),*))*) => {
            match name {
                $(stringify!($name) => registry.register(move |value: &mut Foreign, _operation: &$name| {
                    let fields = vec![$((stringify!($field).to_owned(), _operation.$($path).+.clone().into())),*];
                    let operation = Value::native(stringify!($name), Shared::new(_operation.clone()));
                    value.0 = dispatch.ask(vec![operation, Value::Dict(fields), Value::Foreign(value.0.clone())])?;
                    Ok(())
                }),)*
                "Resize" => registry.register(move |value: &mut Foreign, resize: &Resize| {
                    let operation = Value::native("Resize", resize.clone());
                    value.0 = dispatch.ask(vec![operation, Value::Dict(vec![]), Value::Foreign(value.0.clone())])?;
                    Ok(())
                }),
                "Normalize" => registry.register(move |value: &mut Foreign, normalize: &Normalize| {
                    let fields = [("mean", normalize.mean()), ("std", normalize.std())];
                    let fields = fields.map(|(name, values)| (name.to_owned(), values.to_vec().into()));
                    let operation = Value::native("Normalize", normalize.clone());
                    value.0 = dispatch.ask(vec![operation, Value::Dict(fields.into()), Value::Foreign(value.0.clone())])?;
                    Ok(())
                }),
                "GetSize" => registry.register(move |value: &mut Foreign, query: &GetSize| {
                    let size: Option<Resolution> = dispatch.ask(vec![Value::None, Value::Dict(vec![]), Value::Foreign(value.0.clone())])?;
                    size.into_iter().for_each(|size| query.answer(size));
                    Ok(())
                }),
                _ => return Err(invalid(format!("argument `operation`: `{name}` is not an operation that has kernels")).into()),
            }
        };
    }
    Ok(operations! {
        Affine(angle: angle, translate: translate, scale: scale, shear: shear, center: center)
        Autocontrast() Brightness(factor: 0) CenterCrop(size: 0) Clamp() Contrast(factor: 0) ConvertBoxFormat(format: 0)
        Crop(rect: 0) Elastic(displacement: displacement) Equalize() Erase(rect: rect) Gamma(gamma: gamma, gain: gain)
        GaussianBlur(taps: taps, sigma: sigma) Grayscale(channels: 0) HorizontalFlip() Hue(shift: 0) Invert()
        Jpeg(quality: 0) Keep(flags: 0) Pad(margins: margins) PermuteChannels(order: 0) Perspective(start: from, end: to)
        Posterize(bits: 0) Rotate(angle: angle, expand: expand, center: center) Saturation(factor: 0)
        SetClamping(clamping: 0) Sharpness(factor: 0) Solarize(threshold: 0) ToRgb() UniformTemporalSubsample(frames: 0)
        VerticalFlip()
    }?)
}

pub fn kernels(name: &str, args: &Args) -> Outcome<Value> {
    match name {
        "new" => {
            let mut registry = Registry::new();
            for operation in args.get::<Vec<String>>("operations")? {
                register(&mut registry, &operation, args.get("dispatch")?)?;
            }
            Ok(Value::handle(Kernels {
                registry: Arc::new(registry),
                classes: args.get("classes")?,
                has_classes: args.object("classes")?.is_truthy()?,
            }))
        }
        "apply" => {
            let (kernels, transform): (Kernels, Shared) =
                (args.get("registry")?, args.get("transform")?);
            let mut row = native::<Row>(&args.object("row")?, "a `Row`")?.fork(args.get("draw")?);
            let sample = Value::returned(args.object("sample")?);
            Ok(args.py().detach(|| kernels.apply(&transform, sample, row.rng()))?)
        }
        "five_crop" | "ten_crop" => {
            let (kernels, size): (Kernels, Resolution) = (args.get("registry")?, args.get("size")?);
            let crop = |sample| match name {
                "five_crop" => kernels.registry.five_crop(&sample, size).map(Vec::from),
                _ => kernels.registry.ten_crop(&sample, size).map(Vec::from),
            };
            let sample = Value::returned(args.object("sample")?);
            Ok(args.py().detach(|| kernels.on(sample, |sample| crop(sample).map(Value::List)))?)
        }
        _ => unknown(name),
    }
}
