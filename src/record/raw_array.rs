//! Arrays whose values are still the bytes that were stored.

use super::dtype::{Dtype, Kind};
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// NumPy's limit.
pub(super) const MAX_AXES: usize = 64;
/// An array with no values takes no bytes, so its file does not bound its other axes.
const MAX_EMPTY_LISTS: u64 = 1 << 20;

/// Where an array's values are among some bytes. Shard indexes store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Strided {
    /// As [`Dtype::parse`] takes it.
    pub dtype: String,
    pub offset: u64,
    pub shape: Vec<u64>,
    /// In bytes.
    pub strides: Vec<u64>,
}

/// The strides of values of `bytes` each, whose last axis varies fastest.
pub(crate) fn row_major_strides(shape: &[u64], bytes: u64) -> Vec<u64> {
    let stride = |axis| shape[axis + 1..].iter().fold(bytes, |all, &side| all.saturating_mul(side));
    (0..shape.len().min(MAX_AXES + 1)).map(stride).collect()
}

impl Strided {
    pub fn row_major(dtype: &str, offset: u64, shape: Vec<u64>) -> Self {
        let bytes = Dtype::parse(dtype).map_or(0, |dtype| dtype.bytes as u64);
        Self { dtype: dtype.into(), offset, strides: row_major_strides(&shape, bytes), shape }
    }

    /// The type of the whole array, if it lies within `size` bytes.
    pub fn checked(&self, size: u64) -> Result<ArrayType> {
        let Self { offset, shape, strides, .. } = self;
        let dtype = Dtype::parse(&self.dtype)?;
        let count = shape.iter().fold(1, |count: u64, &side| count.saturating_mul(side.max(1)));
        let last = |(side, stride): (&u64, &u64)| (side - 1).saturating_mul(*stride);
        let fits = match shape.contains(&0) {
            true => count <= MAX_EMPTY_LISTS,
            false => {
                let end = shape.iter().zip(strides).map(last).fold(*offset, u64::saturating_add);
                end.saturating_add(dtype.bytes as u64) <= size
                    && count.saturating_mul(dtype.bytes as u64) <= size
            }
        };
        match fits && shape.len() == strides.len() && shape.len() <= MAX_AXES {
            true => {
                Ok(ArrayType { dtype, shape: shape.iter().map(|&side| side as usize).collect() })
            }
            false => Err(Error::corrupt(format!(
                "{size} bytes cannot hold an array of shape {:?}",
                &shape[..shape.len().min(MAX_AXES)]
            ))),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct ArrayType {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
}

impl ArrayType {
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.bytes
    }

    /// The type of one index of the first axis, if there is such an axis.
    pub fn of_row(&self) -> Option<Self> {
        Some(Self { dtype: self.dtype, shape: self.shape.get(1..)?.to_vec() })
    }

    /// Whether values that lie `strides` apart are in row-major order, with no gaps.
    pub fn is_contiguous(&self, strides: &[u64]) -> bool {
        let mut axes = self.shape.iter().zip(strides).rev();
        let step = |expected: usize, (&side, &stride): (&usize, &u64)| {
            (side == 1 || stride == expected as u64).then_some(expected * side)
        };
        self.bytes() == 0 || axes.try_fold(self.dtype.bytes, step).is_some()
    }

    /// The values that lie `strides` apart from byte `start` on, in row-major order.
    pub fn gather(&self, bytes: &Bytes, start: usize, strides: &[u64]) -> Bytes {
        fn copy(bytes: &[u8], shape: &[usize], strides: &[u64], len: usize, out: &mut Vec<u8>) {
            let Some((&side, inner)) = shape.split_first() else {
                return out.extend_from_slice(&bytes[..len]);
            };
            for index in 0..side {
                copy(&bytes[index * strides[0] as usize..], inner, &strides[1..], len, out);
            }
        }
        match self.bytes() {
            0 => Bytes::new(),
            len if self.is_contiguous(strides) => bytes.slice(start..start + len),
            len => {
                let mut out = Vec::with_capacity(len);
                copy(&bytes[start..], &self.shape, strides, self.dtype.bytes, &mut out);
                out.into()
            }
        }
    }

    /// As a column's type is named.
    pub fn name(&self) -> String {
        match self.shape.is_empty() {
            true => self.dtype.type_name().into(),
            false => format!("array {:?} of {}", self.shape, self.dtype.type_name()),
        }
    }
}

/// It is `pub` only because the sealed half of [`Field`](crate::Field) leads to it.
#[derive(Clone, Debug)]
pub struct RawArray {
    pub(super) kind: Arc<ArrayType>,
    /// In row-major order.
    pub(super) bytes: Bytes,
}

impl RawArray {
    /// `bytes` has as many as the type takes.
    pub(crate) fn new(kind: Arc<ArrayType>, bytes: Bytes) -> Self {
        debug_assert_eq!(kind.bytes(), bytes.len());
        Self { kind, bytes }
    }

    /// The array that `layout` finds in `bytes`.
    pub(crate) fn within(bytes: &Bytes, layout: &Strided) -> Result<Self> {
        let kind = layout.checked(bytes.len() as u64)?;
        let values = kind.gather(bytes, layout.offset as usize, &layout.strides);
        Ok(Self::new(kind.into(), values))
    }

    /// The arrays along the first axis, if there is one.
    pub(super) fn rows(&self) -> Option<impl Iterator<Item = Self>> {
        let kind = Arc::new(self.kind.of_row()?);
        let len = kind.bytes();
        let row = move |row| Self::new(kind.clone(), self.bytes.slice(row * len..(row + 1) * len));
        Some((0..self.kind.shape[0]).map(row))
    }

    /// Its only value, if it has an axis for that.
    pub(super) fn only(&self) -> Option<Self> {
        self.rows().filter(|_| self.kind.shape == [1])?.next()
    }

    pub(super) fn to_array<E: Element>(&self) -> Option<Array<E>> {
        Array::from_vec(&self.kind.shape, self.kind.dtype.convert(&self.bytes)?).ok()
    }

    /// A Netpbm file, if it is grey, RGB or RGBA bytes. Where both its first and its last axis could
    /// be the channels, the last is.
    pub(super) fn to_picture(&self) -> Option<Bytes> {
        let ArrayType { dtype: Dtype { kind: Kind::Unsigned, bytes: 1, .. }, shape } = &*self.kind
        else {
            return None;
        };
        let file = |magic, height, width, pixels: &[u8]| {
            Some([format!("P{magic} {width} {height} 255\n").as_bytes(), pixels].concat().into())
        };
        match shape[..] {
            [height, width, 3] => file(6, height, width, &self.bytes),
            [height, width] | [height, width, 1] | [1, height, width] => {
                file(5, height, width, &self.bytes)
            }
            [3, height, width] => {
                let pixels = ArrayType { shape: vec![height, width, 3], ..*self.kind };
                let strides = [width, 1, height * width].map(|stride| stride as u64);
                file(6, height, width, &pixels.gather(&self.bytes, 0, &strides))
            }
            [height, width, 4] => {
                let header = format!(
                    "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n"
                );
                Some([header.as_bytes(), &self.bytes].concat().into())
            }
            _ => None,
        }
    }
}
