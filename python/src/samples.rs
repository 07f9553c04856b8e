//! The built-in kinds of sample, as Python makes and reads them.

use crate::args::{Arg, Args, choose, dtype_name, invalid, natives, parsers, with};
use crate::array::{Numeric, cast, with_type};
use crate::error::{Outcome, unknown};
use crate::value::{Native, Value, fields, from};
use forebay::bytes::Bytes;
use forebay::detection::Detection;
use forebay::scenes::{Frame, Scene};
use forebay::tokens::{Label, Pack, Sequence, Tokens};
use forebay::transform::{BoundingBoxes, Coordinate, Image, KeyPoints, Labels, Level, Mask, Video};
use forebay::{
    AnyArray, Array, DecodeOptions, Element, ElementType, EncodedImage, Error, IntoRows,
    LabeledImage, MaskedImage, Record, Result, Serde,
};
use pyo3::prelude::*;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

from! {
    Detection: |sample| Self::native("Detection", sample);
    EncodedImage: |image| Self::native("EncodedImage", image);
    Frame: |frame| fields!("Frame", frame => index, path, image, intrinsics, pose);
    LabeledImage: |sample| fields!("LabeledImage", sample => image, label);
    Pack: |pack| Self::native("Pack", pack);
    Record: |record| Self::native("Record", record);
    Scene: |scene| Self::native("Scene", scene);
    Sequence: |sequence| Self::native("Sequence", sequence);
    Tokens: |tokens| Array::from(tokens.to_vec()).into();
}

macro_rules! parts {
    ($($name:ident<$bound:ident>),*) => {$(
        impl<E: $bound> From<$name<E>> for Value {
            fn from(part: $name<E>) -> Self {
                Self::native(stringify!($name), part)
            }
        }

        impl<E: $bound> Arg for $name<E> {
            fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
                crate::args::native(value, &format!("a `{}` of {}", stringify!($name), std::any::type_name::<E>()))
            }
        }
    )*};
}

parts!(
    BoundingBoxes<Coordinate>,
    Image<Level>,
    KeyPoints<Coordinate>,
    Labels<Element>,
    Mask<Level>,
    Video<Level>
);

natives!(Record);

/// What a collator or a combinator takes.
pub trait FromValue: Sized {
    /// `value` has been [opened](Value::opened).
    fn from_value(value: Value) -> Result<Self>;
}

fn take<T: 'static>(value: Value, wanted: &str) -> Result<T> {
    match value {
        Value::Native(native) => {
            native.take().map_err(|native| Value::Native(native).is_not(wanted))
        }
        other => Err(other.is_not(wanted)),
    }
}

macro_rules! from_value {
    ($($type:ty: |$value:ident| $convert:expr;)*) => {$(
        impl FromValue for $type {
            fn from_value($value: Value) -> Result<Self> {
                $convert
            }
        }
    )*};
}

from_value! {
    Detection: |value| take(value, "a `Detection`");
    Image: |value| take(value, "an `Image` of uint8");
    Pack: |value| take(value, "a `Pack`");
    Record: |value| take(value, "a `Record`");
    Scene: |value| take(value, "a `Scene`");
    EncodedImage: |value| match value {
        Value::Bytes(bytes) => Ok(Self::new(bytes)),
        other => take(other, "a picture file's bytes, or an `EncodedImage`"),
    };
    MaskedImage: |value| {
        let mut items = value.into_items(2).map_err(|value| value.is_not("a picture and its mask"))?.into_iter();
        let mut next = || EncodedImage::from_value(items.next().expect("there are two"));
        Ok(Self { image: next()?, mask: next()? })
    };
    Tokens: |value| match value.into_array::<i64>()? {
        ids if ids.shape().len() == 1 => Ok(ids.into_vec().into()),
        ids => Err(Value::from(ids).is_not("a list of ids")),
    };
    Sequence: |value| match value {
        Value::List(_) | Value::Array(_) => Tokens::from_value(value).map(Self::new),
        other => take(other, "a `Sequence` or a list of ids"),
    };
}

fn label(value: Value) -> Result<Label> {
    Ok(match value {
        Value::None => None::<i64>.into(),
        Value::Text(text) => text.into(),
        numbers => match numbers.into_any_array()? {
            AnyArray::I64(one) if one.shape().is_empty() => one.as_slice()[0].into(),
            AnyArray::I64(list) => list.into_vec().into(),
            other
                if other.shape().is_empty()
                    && other.element_type() != ElementType::F64
                    && is_integer(&other) =>
            {
                cast::<i64>(other)?.as_slice()[0].into()
            }
            other if other.shape().is_empty() => cast::<f64>(other)?.as_slice()[0].into(),
            other => cast::<f64>(other)?.into_vec().into(),
        },
    })
}

fn is_integer(array: &AnyArray) -> bool {
    use ElementType::{I8, I16, I32, I64, U8};
    matches!(array.element_type(), U8 | I8 | I16 | I32 | I64)
}

parsers! {
    EncodedImage, Tokens: |value| Self::from_value(Value::parse(value)?).map_err(invalid);
    Label: |value| label(Value::parse(value)?).map_err(invalid);
}

/// The numbers of an image, a video, a mask, boxes, keypoints or labels.
pub fn values_of(mut part: Native) -> Result<AnyArray, Native> {
    macro_rules! each {
        ($($name:ident<$($E:ty),+>: $method:ident;)*) => {$($(
            part = match part.take::<$name<$E>>() {
                Ok(found) => return Ok(found.$method().into()),
                Err(part) => part,
            };
        )+)*};
    }
    each! {
        Image<u8, i32, f32>: into_values;
        Video<u8, i32, f32>: into_values;
        Mask<u8, i32, f32>: into_values;
        Labels<u8, i32, i64, f32>: into_values;
        BoundingBoxes<f32, i64>: into_rows;
        KeyPoints<f32, i64>: into_rows;
    }
    Err(part)
}

/// How a record's field is to be read.
#[derive(Clone, Copy)]
pub enum Kind {
    /// As it is stored.
    Own,
    Bool,
    Int,
    Float,
    Text,
    Bytes,
    Json,
    Image,
    Tokens,
    Array(ElementType),
}

parsers! {
    Kind: |value| match ElementType::parse(value) {
        _ if value.is_none() => Ok(Self::Own),
        Ok(element_type) => Ok(Self::Array(element_type)),
        Err(_) => choose(&dtype_name(value)?, &[("bool", Self::Bool), ("int", Self::Int), ("float", Self::Float), ("str", Self::Text),
            ("bytes", Self::Bytes), ("json", Self::Json), ("image", Self::Image), ("tokens", Self::Tokens)]),
    };
}

pub fn field(record: &Record, name: &str, kind: Kind) -> Result<Value> {
    let structured = || record.get::<Serde<Value>>(name).map(|Serde(value)| value);
    match kind {
        // Bytes come before structure, so that a text file that looks like JSON stays as it is.
        Kind::Own => (record.get::<AnyArray>(name).map(Value::from))
            .or_else(|_| record.get::<Bytes>(name).map(Value::from))
            .or_else(|_| structured()),
        Kind::Bool => record.get::<bool>(name).map(Value::from),
        Kind::Int => record.get::<i64>(name).map(Value::from),
        Kind::Float => record.get::<f64>(name).map(Value::from),
        Kind::Text => record.get::<String>(name).map(Value::from),
        Kind::Bytes => record.get::<Bytes>(name).map(Value::from),
        Kind::Json => structured(),
        Kind::Image => record.get::<EncodedImage>(name).map(Value::from),
        Kind::Tokens => record.get::<Tokens>(name).map(Value::from),
        Kind::Array(element_type) => {
            with_type!(element_type, E => record.get::<Array<E>>(name).map(Value::from))
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! visits {
    ($($method:ident($($it:ident: $type:ty)?) => $value:expr;)*) => {$(
        fn $method<E>(self, $($it: $type)?) -> Result<Value, E> {
            Ok($value)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("any value")
    }

    visits! {
        visit_unit() => Value::None;
        visit_bool(truth: bool) => truth.into();
        visit_i64(integer: i64) => integer.into();
        visit_u64(integer: u64) => integer.into();
        visit_i128(integer: i128) => Value::Int(integer);
        visit_f64(float: f64) => float.into();
        visit_str(text: &str) => text.into();
        visit_bytes(bytes: &[u8]) => Bytes::copy_from_slice(bytes).into();
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Value::Dict)
    }
}

/// The rows of `N` coordinates in the argument `name`.
fn rows<C: Numeric, const N: usize>(values: AnyArray, name: &str) -> Result<Vec<[C; N]>> {
    match cast::<C>(values)? {
        values if values.as_slice().is_empty() || values.shape().last() == Some(&N) => {
            Ok(values.as_slice().as_chunks().0.into())
        }
        values => Err(Error::config(format!(
            "`{name}` has the shape {:?}, whose last axis is not {N}",
            values.shape()
        ))),
    }
}

/// NumPy's pictures usually have their channels last, and a flip of such a one would mirror its colours.
pub fn check_channels_first(shape: &[usize]) -> Result<()> {
    match shape {
        [.., (5..), _, 1 | 3 | 4] => Err(Error::config(format!(
            "an image of shape {shape:?} has its channels last"
        ))
        .help("transforms need them first, as `transpose(2, 0, 1)` and `Image.decode` give")),
        _ => Ok(()),
    }
}

/// The nearest type to that of `values` for which the transforms have kernels.
pub fn with_kernels(values: &AnyArray, integers: ElementType) -> ElementType {
    match values.element_type() {
        own @ (ElementType::U8 | ElementType::I32) => own,
        _ if is_integer(values) => integers,
        _ => ElementType::F32,
    }
}

fn make(name: &str, args: &Args) -> Outcome<Value> {
    macro_rules! raster {
        ($name:ident) => {{
            let values: AnyArray = args.get("values")?;
            if name != "Mask" {
                check_channels_first(values.shape())?;
            }
            with_type!(with_kernels(&values, ElementType::I32), E => $name::<E>::new(cast(values)?)?.into();
                U8 u8, I32 i32, F32 f32; _ => unreachable!())
        }};
    }
    macro_rules! coordinates {
        ($field:literal, |$rows:ident| $make:expr) => {{
            let values: AnyArray = args.get($field)?;
            match is_integer(&values) && !values.as_bytes().is_empty() {
                true => rows::<i64, _>(values, $field)
                    .map(|$rows| Outcome::Ok(Value::from($make)))??,
                false => rows::<f32, _>(values, $field)
                    .map(|$rows| Outcome::Ok(Value::from($make)))??,
            }
        }};
    }
    Ok(match name {
        "EncodedImage" => args.get::<EncodedImage>("data")?.into(),
        "Image" => raster!(Image),
        "Mask" => raster!(Mask),
        "Video" => raster!(Video),
        "Labels" => {
            let values: AnyArray = args.get("values")?;
            with_type!(with_kernels(&values, ElementType::I64), E => Labels::<E>::new(cast(values)?)?.into();
                U8 u8, I32 i32, I64 i64, F32 f32; _ => unreachable!())
        }
        "BoundingBoxes" => coordinates!("boxes", |boxes| {
            with!(args, BoundingBoxes::new(boxes, args.get("format")?, args.get("canvas")?)?; clamping)
        }),
        "KeyPoints" => coordinates!("points", |points| {
            let points =
                KeyPoints::new(points, args.get("canvas")?)?.per_object(args.get("per_object")?)?;
            match args.get::<Option<Vec<[usize; 2]>>>("flip_pairs")? {
                Some(pairs) => points.flip_pairs(pairs)?,
                None => points,
            }
        }),
        "Sequence" => {
            let sequence = with!(args, Sequence::new(args.get::<Tokens>("tokens")?); token_labels as Tokens, id);
            let labels: Vec<(String, Label)> = args.get("labels")?;
            labels
                .into_iter()
                .fold(sequence, |sequence, (task, label)| sequence.label(task, label))
                .into()
        }
        "Detection" => {
            let mut made = Detection::new(
                args.get("id")?,
                args.get("image")?,
                args.get("boxes")?,
                args.get("labels")?,
            );
            made.original_size =
                args.get::<Option<_>>("original_size")?.unwrap_or(made.original_size);
            made.categories =
                args.get::<Option<Vec<i64>>>("categories")?.map_or(made.categories, Into::into);
            made.crowd =
                args.get::<Option<Array<u8>>>("crowd")?.map_or(Ok(made.crowd), Labels::new)?;
            (made.masks, made.keypoints) = (args.get("masks")?, args.get("keypoints")?);
            made.visibility =
                args.get::<Option<Array<u8>>>("visibility")?.map(Labels::new).transpose()?;
            made.into()
        }
        _ => return unknown(name),
    })
}

/// An attribute of a sample.
fn attribute(native: &Native, name: &str) -> Option<Value> {
    macro_rules! attributes {
        ($($($type:ty),+: |$it:ident| $table:tt)*) => {$($(
            if let Some($it) = native.get::<$type>() {
                return attributes!(@table $table);
            }
        )+)*};
        (@table { $($name:literal => $value:expr),+ }) => {
            match name {
                $($name => Some($value.into()),)+
                _ => None,
            }
        };
    }
    attributes! {
        BoundingBoxes<f32>, BoundingBoxes<i64>: |it| { "format" => it.format(), "canvas" => it.canvas() }
        KeyPoints<f32>, KeyPoints<i64>: |it| { "canvas" => it.canvas() }
        EncodedImage: |it| { "data" => Bytes::copy_from_slice(it.as_bytes()) }
        Record: |it| { "key" => it.key(), "fields" => Value::list(it.fields()) }
        Pack: |it| { "segments" => it.segments().to_vec(), "width" => it.width() }
        Scene: |it| { "name" => &it.name, "inputs" => it.inputs.clone(), "targets" => it.targets.clone() }
        Sequence: |it| { "tokens" => it.tokens.clone(), "token_labels" => it.token_labels.clone(), "id" => it.id }
        Detection: |it| {
            "id" => it.id, "original_size" => it.original_size, "image" => it.image.clone(), "boxes" => it.boxes.clone(),
            "labels" => it.labels.values().clone(), "categories" => it.categories.to_vec(),
            "crowd" => it.crowd.values().clone(), "masks" => it.masks.clone(), "keypoints" => it.keypoints.clone(),
            "visibility" => it.visibility.as_ref().map(|flags| flags.values().clone())
        }
    }
    None
}

pub fn sample(name: &str, args: &Args) -> Outcome<Value> {
    let own = || {
        crate::convert::handle(&args.object("self")?).ok_or_else(|| invalid("it holds no sample"))
    };
    let options = || args.get::<Option<DecodeOptions>>("options").map(Option::unwrap_or_default);
    let py = args.py();
    Ok(match name {
        "attribute" => {
            let name: String = args.get("name")?;
            own()?
                .get()
                .with(|native| attribute(native, &name))
                .map_or_else(|| unknown(&name), Ok)?
        }
        "values" => {
            values_of(own()?.get().with(Native::clone)).or_else(|part| unknown(part.class))?.into()
        }
        "field" => field(&args.own()?, &args.get::<String>("name")?, args.get("kind")?)?,
        "size" => args.own::<EncodedImage>()?.size()?.into(),
        "decode" => {
            let (file, options): (EncodedImage, _) = (args.own()?, options()?);
            py.detach(|| file.decode_with(options))?.into()
        }
        "decode_image" => {
            let (file, options): (EncodedImage, _) = (args.get("file")?, options()?);
            py.detach(|| Image::<u8>::decode_with(&file, options))?.into()
        }
        "decode_mask" => {
            let file: EncodedImage = args.get("file")?;
            with_type!(args.get::<ElementType>("dtype")?, E => py.detach(|| Mask::<E>::decode(&file))?.into();
                U8 u8, I32 i32; _ => return Err(invalid("argument `dtype`: a mask is uint8 or int32").into()))
        }
        _ => make(name, args)?,
    })
}
