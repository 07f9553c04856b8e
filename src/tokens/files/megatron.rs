//! Megatron's indexed dataset: bare tokens in a `.bin`, and their sequences and documents in an `.idx`.

use super::dtype::{Integer, TokenType};
use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::record::Tokens;
use crate::store::{SpillVec, temporary_beside};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const MAGIC: &[u8] = b"MMIDIDX\0\0";
const VERSION: u64 = 1;

/// The type that a code in an `.idx` stands for, unless it is a float.
pub(super) fn dtype_of(code: u8) -> Result<Integer> {
    let (bytes, is_signed) = match code {
        1 => (1, false),
        2 => (1, true),
        3 => (2, true),
        4 => (4, true),
        5 => (8, true),
        8 => (2, false),
        _ => {
            return Err(Error::corrupt(format!(
                "its type has the code {code}, which is no integer's"
            )));
        }
    };
    Ok(Integer::little(bytes, is_signed))
}

/// Checks an `.idx` against the size of its `.bin`. Gives the type's code, and each document's first token.
pub(super) fn read_index(index: &[u8], bin_bytes: u64) -> Result<(u8, SharedSlice<u64>)> {
    let mut rest =
        index.strip_prefix(MAGIC).ok_or_else(|| Error::corrupt("it is not Megatron's `.idx`"))?;
    let mut take = |count: u64, width: u64| {
        let len = count.checked_mul(width).and_then(|len| usize::try_from(len).ok());
        len.and_then(|len| rest.split_off(..len)).ok_or_else(|| {
            Error::corrupt(format!("it is truncated: it ends at byte {}", index.len()))
        })
    };
    let number = |bytes: &[u8]| u64::from_le_bytes(bytes.as_chunks().0[0]);
    let (version, code) = (number(take(1, 8)?), take(1, 1)?[0]);
    if version != VERSION {
        return Err(Error::corrupt(format!("it has the unknown version {version}")));
    }
    let (width, sequences, documents) =
        (dtype_of(code)?.bytes, number(take(1, 8)?), number(take(1, 8)?));
    let lengths = take(sequences, 4)?.as_chunks().0;
    let (pointers, firsts) = (take(sequences, 8)?.as_chunks().0, take(documents, 8)?.as_chunks().0);

    let mut end = 0u64;
    for (sequence, (&len, &pointer)) in lengths.iter().zip(pointers).enumerate() {
        let (len, pointer) = (i32::from_le_bytes(len), u64::from_le_bytes(pointer));
        if pointer != end || len < 0 {
            return Err(Error::corrupt(format!(
                "sequence {sequence} has {len} tokens from byte {pointer}, but the one before it ends at byte {end}"
            )));
        }
        end += len as u64 * width;
        if end > bin_bytes {
            return Err(Error::corrupt(format!(
                "sequence {sequence} ends at byte {end}, but the `.bin` has {bin_bytes} bytes"
            )));
        }
    }
    if end < bin_bytes {
        return Err(Error::corrupt(format!(
            "its sequences end at byte {end}, but the `.bin` has {bin_bytes} bytes"
        )));
    }
    let (mut starts, mut before) = (SpillVec::default(), 0);
    for (document, first) in firsts.iter().copied().map(u64::from_le_bytes).enumerate() {
        if first < before || first > sequences {
            return Err(Error::corrupt(format!(
                "document {document} begins with sequence {first} of {sequences}, after one that begins with {before}"
            )));
        }
        before = first;
        starts.push(
            pointers.get(first as usize).map_or(end, |&pointer| u64::from_le_bytes(pointer))
                / width,
        );
    }
    Ok((code, starts.finish()?))
}

/// Writes one sequence for each document. Its methods block.
pub(in crate::tokens) struct MegatronWriter {
    /// Those of the `.bin` and the `.idx`.
    paths: [PathBuf; 2],
    is_wide: bool,
    bin: BufWriter<NamedTempFile>,
    lengths: SpillVec<i32>,
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    // A temporary file's name would only confuse.
    move |error| {
        Error::from(io::Error::from(error.kind()))
            .context(format!("cannot write {}", path.display()))
    }
}

impl MegatronWriter {
    pub fn create(prefix: PathBuf, dtype: TokenType) -> Result<Self> {
        if dtype == TokenType::U32 {
            return Err(Error::config("Megatron's files have no type u32").help("choose i32"));
        }
        let paths = [".bin", ".idx"].map(|extension| {
            let mut path = prefix.clone().into_os_string();
            path.push(extension);
            PathBuf::from(path)
        });
        let bin = BufWriter::new(temporary_beside(&paths[0]).map_err(cannot_write(&paths[0]))?);
        Ok(Self { paths, is_wide: dtype == TokenType::I32, bin, lengths: SpillVec::default() })
    }

    pub fn max_id(&self) -> u32 {
        if self.is_wide { i32::MAX as u32 } else { u16::MAX.into() }
    }

    /// Adds documents of so many tokens each. No id is above `max_id`.
    pub fn push(&mut self, ids: &Tokens, lengths: impl Iterator<Item = usize>) -> Result<()> {
        for len in lengths {
            let too_long =
                |_| Error::corrupt(format!("a document of {len} tokens is too long for Megatron"));
            self.lengths.push(len.try_into().map_err(too_long)?);
        }
        let ids = ids.to_vec().into_iter();
        let bytes = match self.is_wide {
            true => Vec::from_iter(ids.map(|id| (id as i32).to_le_bytes())).into_flattened(),
            false => Vec::from_iter(ids.map(|id| (id as u16).to_le_bytes())).into_flattened(),
        };
        self.bin.write_all(&bytes).map_err(cannot_write(&self.paths[0]))
    }

    pub fn finish(self) -> Result<()> {
        let Self { paths: [bin_path, idx_path], is_wide, bin, lengths } = self;
        let count = lengths.len() as u64;
        let (lengths, (code, width)) = (lengths.finish()?, if is_wide { (4, 4) } else { (8, 2) });
        let write_index = || {
            let mut idx = BufWriter::new(temporary_beside(&idx_path)?);
            let header = [
                MAGIC,
                &VERSION.to_le_bytes(),
                &[code],
                &count.to_le_bytes(),
                &(count + 1).to_le_bytes(),
            ];
            idx.write_all(&header.concat())?;
            lengths.iter().try_for_each(|len| idx.write_all(&len.to_le_bytes()))?;
            let pointers = lengths
                .iter()
                .scan(0, |end, &len| Some(std::mem::replace(end, *end + len as u64 * width)));
            pointers
                .chain(0..=count)
                .try_for_each(|number| idx.write_all(&number.to_le_bytes()))?;
            Ok(idx)
        };
        let idx = write_index().map_err(cannot_write(&idx_path))?;
        // An old index must never be found beside new tokens.
        let _ = std::fs::remove_file(&idx_path);
        for (file, path) in [(bin, &bin_path), (idx, &idx_path)] {
            let persist = || {
                let file = file.into_inner()?;
                file.as_file().sync_all()?;
                Ok(file.persist(path).map(drop)?)
            };
            persist().map_err(cannot_write(path))?;
        }
        Ok(())
    }
}
