//! Where the tokens are in `.npy` files, in llm.c's and in bare ones.

use super::dtype::{Integer, TokenType};
use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::record::{Dtype, DtypeKind, NPY_MAGIC, NpyHeader, Strided};

/// Enough of a file to hold any of these headers.
pub(super) const HEAD_BYTES: u64 = 4096;
const LLM_C_HEADER: u64 = 1024;

/// Where a file's documents begin.
pub(super) enum Boundaries {
    Unknown,
    /// Each is a row of so many tokens.
    Every(u64),
    /// Each one's first token, in rising order.
    Listed(SharedSlice<u64>),
}

pub(super) struct Layout {
    pub dtype: Integer,
    /// The byte at which the tokens begin.
    pub offset: u64,
    pub tokens: u64,
    pub boundaries: Boundaries,
}

impl Layout {
    fn sized(self, size: u64) -> Result<Self> {
        let expected =
            u128::from(self.offset) + u128::from(self.tokens) * u128::from(self.dtype.bytes);
        match expected == size.into() {
            true => Ok(self),
            false => Err(Error::corrupt(format!(
                "its header promises {} tokens, which end at byte {expected}, but it has {size} bytes",
                self.tokens
            ))),
        }
    }

    /// The layout of a file of `size` bytes that begins with `head`. A bare one needs a `dtype`.
    pub fn of(head: &[u8], size: u64, is_npy: bool, dtype: Option<TokenType>) -> Result<Self> {
        if is_npy || head.starts_with(NPY_MAGIC) {
            return npy(head)?.sized(size);
        } else if let Some(layout) = llm_c(head) {
            return layout?.sized(size);
        } else if let Some(what) = foreign(head) {
            return Err(Error::corrupt(format!("it is {what}, not bare token ids")));
        }
        let dtype = Integer::from(dtype.ok_or_else(|| {
            Error::config(
                "it has no header and no `.idx` beside it, so its ids could have 16 or 32 bits",
            )
            .help("`TokenFiles::dtype` says which")
        })?);
        match size % dtype.bytes {
            0 => Ok(Self {
                dtype,
                offset: 0,
                tokens: size / dtype.bytes,
                boundaries: Boundaries::Unknown,
            }),
            _ => Err(Error::corrupt(format!(
                "its {size} bytes are not a whole number of {}",
                dtype.name()
            ))),
        }
    }
}

/// Only marks that are too long to be the first ids by chance.
fn foreign(head: &[u8]) -> Option<&'static str> {
    let marks: [(&[u8], _); 5] = [
        (b"version https://git-lfs.", "a Git LFS pointer"),
        (b"MMIDIDX\0\0", "Megatron's `.idx`"),
        (b"LITPKDS", "a packed dataset of LitGPT"),
        (b"PK\x03\x04", "a zip archive, as `torch.save` writes"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    ];
    marks.into_iter().find(|mark| head.starts_with(mark.0)).map(|mark| mark.1)
}

fn llm_c(head: &[u8]) -> Option<Result<Layout>> {
    let [magic, version, tokens] = head.as_chunks().0.first_chunk()?.map(u32::from_le_bytes);
    let dtype = match (magic, version) {
        (20240520, 1) => TokenType::U16,
        (20240801, 7) => TokenType::U32,
        (20240520 | 20240801, _) => {
            return Some(Err(Error::corrupt(format!(
                "it has llm.c's header, of the unknown version {version}"
            ))));
        }
        _ => return None,
    };
    Some(Ok(Layout {
        dtype: dtype.into(),
        offset: LLM_C_HEADER,
        tokens: tokens.into(),
        boundaries: Boundaries::Unknown,
    }))
}

fn npy(head: &[u8]) -> Result<Layout> {
    let header = NpyHeader::read(head).map_err(|error| {
        error.help(
            "if it holds bare ids, as `numpy.memmap` writes them, `TokenFiles::dtype` reads it",
        )
    })?;
    let (array, descr) = match &header.arrays[..] {
        [(name, array)] if name.is_empty() => (array, &array.dtype[..]),
        _ => return Err(Error::corrupt("its type is a structure, and token ids are integers")),
    };
    let dtype = match Dtype::parse(descr) {
        Ok(Dtype {
            kind: kind @ (DtypeKind::Signed | DtypeKind::Unsigned),
            bytes,
            is_big_endian,
        }) => Integer { bytes: bytes as u64, is_signed: kind == DtypeKind::Signed, is_big_endian },
        _ => {
            return Err(Error::corrupt(format!(
                "its type is {descr:?}, and token ids are integers"
            )));
        }
    };
    let Strided { offset, ref shape, ref strides, .. } = *array;
    let is_fortran = strides.last() != Some(&dtype.bytes);
    let (tokens, boundaries) = match shape[..] {
        [tokens] | [tokens, 1] => (tokens, Boundaries::Unknown),
        [rows, _] if is_fortran && rows > 1 => {
            return Err(Error::corrupt("it is in Fortran order, so a row's tokens lie apart")
                .help("save `numpy.ascontiguousarray` of it"));
        }
        [rows, width] => (rows.saturating_mul(width), Boundaries::Every(width.max(1))),
        _ => {
            return Err(Error::corrupt(format!(
                "its shape is {shape:?}, and tokens have one or two axes"
            )));
        }
    };
    Ok(Layout { dtype, offset, tokens, boundaries })
}
