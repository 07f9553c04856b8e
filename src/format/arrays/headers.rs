//! Where the arrays are in each kind of file. All of it blocks.

use super::stored::{Container, Packed};
use crate::error::{Error, Result};
use crate::format::input::{Input, check_inflated};
use crate::format::names::strip_extension;
use crate::format::zip::directory::{members, skip_header};
use crate::record::{Dtype, NpyHeader, Strided, check_size};
use crate::store::Reader;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

const READ_AHEAD: u64 = 64 << 10;
/// The safetensors library's limit.
const MAX_SAFETENSORS_HEADER: u64 = 100_000_000;

/// A file's content, and a container for all of it, so far without arrays.
fn whole(input: Input) -> Result<(Box<dyn Reader>, Container)> {
    let (compression, content) = input.content(READ_AHEAD)?;
    let mut container = Container::plain(0..input.object.size, vec![]);
    if let Some(compression) = compression {
        let limit = input.options.max_inflated_bytes;
        let size = io::copy(
            &mut input.content(8 << 20)?.1.take(limit.saturating_add(1)),
            &mut io::sink(),
        )?;
        check_inflated("it", size, limit)?;
        container.packed = Some(Packed::File { compression, size });
    }
    Ok((content, container))
}

/// The next `len` bytes of a header.
fn take(file: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file.take(len).read_to_end(&mut bytes)? as u64 == len {
        true => Ok(bytes),
        false => Err(Error::corrupt("it is truncated within its header")),
    }
}

pub(super) fn npy(input: Input) -> Result<Vec<Container>> {
    let (content, container) = whole(input)?;
    let header = NpyHeader::read(content)?;
    header.check_size(container.size())?;
    Ok(vec![Container { arrays: header.arrays, ..container }])
}

pub(super) fn npz(input: Input) -> Result<Vec<Container>> {
    let mut containers = Vec::new();
    for member in members(input)? {
        let describe = || {
            let stem = strip_extension(&member.name, ".npy");
            let stem = stem.ok_or_else(|| Error::corrupt("it is no `.npy` file"))?;
            let mut file = input.store.reader(input.object, READ_AHEAD, Arc::default())?;
            file.seek(SeekFrom::Start(member.range.start))?;
            let range = skip_header(&mut file)?.min(member.range.end)..member.range.end;
            let mut header = NpyHeader::read(member.packing.content(file)?)?;
            header.check_size(member.packing.size)?;
            for (name, _) in &mut header.arrays {
                let (stem, dot) =
                    (String::from_utf8_lossy(stem), if name.is_empty() { "" } else { "." });
                *name = format!("{stem}{dot}{name}");
            }
            Ok(Container {
                range,
                packed: Some(Packed::Member(member.packing)),
                arrays: header.arrays,
            })
        };
        containers.push(
            describe()
                .map_err(|error: Error| error.context(String::from_utf8_lossy(&member.name)))?,
        );
    }
    Ok(containers)
}

#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: [u64; 2],
}

/// NumPy's name for a type of safetensors, or else the name as it is.
fn numpy_name(dtype: &str) -> String {
    let sized = || {
        let (kind, bits) =
            dtype.split_at_checked(1).filter(|split| matches!(split.0, "U" | "I" | "F"))?;
        Some(format!(
            "<{}{}",
            kind.to_lowercase(),
            bits.parse::<u8>().ok().filter(|bits| bits % 8 == 0)? / 8
        ))
    };
    match dtype {
        "BOOL" => "|b1".into(),
        "BF16" => "<E2".into(),
        _ => sized().unwrap_or_else(|| dtype.into()),
    }
}

pub(super) fn safetensors(input: Input) -> Result<Vec<Container>> {
    let describe = || {
        let mut file = input.store.reader(input.object, READ_AHEAD, Arc::default())?;
        let len = take(&mut file, 8)?.iter().rfold(0, |len, &byte| len << 8 | u64::from(byte));
        if len > MAX_SAFETENSORS_HEADER {
            return Err(Error::corrupt(
                "it is no safetensors file: its header would be over the limit of 100 MB",
            ));
        }
        let damaged = |error| Error::corrupt(format!("its header is damaged: {error}"));
        let json = take(&mut file, len)?;
        let mut header: BTreeMap<String, &serde_json::value::RawValue> =
            serde_json::from_slice(&json).map_err(damaged)?;
        header.remove("__metadata__");
        let mut containers = Vec::new();
        for (name, tensor) in header {
            let Tensor { dtype, shape, data_offsets } =
                serde_json::from_str(tensor.get()).map_err(damaged)?;
            let [start, end] = data_offsets.map(|offset| offset.saturating_add(8 + len));
            let array = Strided::row_major(&numpy_name(&dtype), 0, shape);
            let needed = |dtype: Dtype| {
                array.shape.iter().fold(dtype.bytes as u64, |all, &side| all.saturating_mul(side))
            };
            if start > end
                || Dtype::parse(&array.dtype).is_ok_and(|dtype| needed(dtype) != end - start)
            {
                return Err(Error::corrupt(format!(
                    "its header gives `{name}` a shape that does not fit its bytes"
                )));
            }
            containers.push(Container::plain(start..end, vec![(name, array)]));
        }
        let end = containers.iter().map(|container| container.range.end).max();
        check_size(end.unwrap_or(8 + len), input.object.size).map(|()| containers)
    };
    describe().map_err(|error| input.explain_compression(error))
}

/// The type and the number of axes of an idx file that begins with `head`.
fn idx_magic(head: &[u8]) -> Option<(&'static str, u8)> {
    let &[0, 0, code, axes @ 1..=8, ..] = head else { return None };
    let types = [(8, "|u1"), (9, "|i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")];
    types.into_iter().find(|known| known.0 == code).map(|known| (known.1, axes))
}

pub(super) fn idx(input: Input) -> Result<Vec<Container>> {
    let (mut content, container) = whole(input)?;
    let (dtype, axes) = idx_magic(&take(&mut content, 4)?)
        .ok_or_else(|| Error::corrupt("it does not begin as an idx file does"))?;
    let sides = take(&mut content, 4 * u64::from(axes))?;
    let shape = sides.as_chunks().0.iter().map(|&side| u32::from_be_bytes(side).into()).collect();
    let array = Strided::row_major(dtype, 4 + sides.len() as u64, shape);
    check_size(
        array.strides[0].saturating_mul(array.shape[0]).saturating_add(array.offset),
        container.size(),
    )?;
    let is_label = axes == 1
        || input.object.key().rsplit('/').next().is_some_and(|name| name.contains("label"));
    let name = if is_label { "label" } else { "image" };
    Ok(vec![Container { arrays: vec![(name.into(), array)], ..container }])
}

/// Each row is one or two labels, and then the red, green and blue planes. There is no header.
pub(super) fn cifar(input: Input) -> Result<Vec<Container>> {
    const PIXELS: u64 = 3 * 32 * 32;
    let (_, container) = whole(input)?;
    let (size, key) = (container.size(), input.object.key());
    let fits = |labels: u64| size > 0 && size % (labels + PIXELS) == 0;
    let is_ten = match key.rsplit('/').next().unwrap_or_default() {
        name if name.contains("_batch") => true,
        "train.bin" | "test.bin" => false,
        _ if fits(1) && fits(2) => {
            return Err(Error::config("its size suits both CIFAR-10 and CIFAR-100")
                .help("give it the name that it has in that dataset"));
        }
        _ => !fits(2),
    };
    let labels: &[&str] = if is_ten { &["label"] } else { &["coarse_label", "label"] };
    let (offset, stride) = (labels.len() as u64, labels.len() as u64 + PIXELS);
    if !fits(offset) {
        return Err(Error::corrupt(format!(
            "it is truncated or no CIFAR batch: its {size} bytes are not whole rows of {stride}"
        )));
    }
    let array = |offset, shape: &[u64], strides: &[u64]| Strided {
        dtype: "|u1".into(),
        offset,
        shape: [&[size / stride], shape].concat(),
        strides: [&[stride], strides].concat(),
    };
    let image = ("image".into(), array(offset, &[3, 32, 32], &[1024, 32, 1]));
    let labels =
        labels.iter().zip(0..).map(|(&name, offset)| (name.into(), array(offset, &[], &[])));
    Ok(vec![Container { arrays: [image].into_iter().chain(labels).collect(), ..container }])
}
