//! A mapped table's file: arrays, and then JSON that says where they are.

use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::store::envelope::{Envelope, Unsealed};
use crate::store::spill::Spill;
use bytemuck::Pod;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

const ENVELOPE: Envelope = Envelope { magic: b"FBAYTABL", version: 1, name: "table" };

/// An array's offset and length in its table, in bytes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Span(usize, usize);

pub(crate) struct TableWriter(Unsealed);

impl Default for TableWriter {
    fn default() -> Self {
        Self(ENVELOPE.begin())
    }
}

impl TableWriter {
    /// A table of just one array.
    pub fn of<T: Pod>(values: &[T]) -> (Span, Self) {
        let mut table = Self::default();
        (table.add(values), table)
    }

    pub fn add<T: Pod>(&mut self, values: &[T]) -> Span {
        let (len, bytes) = (self.0.len() as usize, bytemuck::cast_slice::<T, u8>(values));
        let start = len.next_multiple_of(8);
        self.0.append(&[0; 8][..start - len]);
        self.0.append(bytes);
        Span(start, bytes.len())
    }

    /// Adds all the bytes of `reader`.
    pub fn add_from(&mut self, mut reader: impl std::io::Read) -> Result<Span> {
        let (Span(start, mut len), mut buffer) = (self.add::<u8>(&[]), vec![0; 256 << 10]);
        while let read @ 1.. = reader.read(&mut buffer)? {
            self.0.append(&buffer[..read]);
            len += read;
        }
        Ok(Span(start, len))
    }

    pub(super) fn finish(mut self, about: &impl Serialize, key: u128) -> Result<Spill> {
        let json = serde_json::to_vec(about).map_err(Error::other)?;
        // It lies in the past, so that any later write gives the file another time.
        let stamp =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().saturating_sub(4) & !1;
        self.0.append(&json);
        self.0.append([json.len() as u64, stamp].map(u64::to_le_bytes).as_flattened());
        self.0.append(&key.to_le_bytes());
        Ok(self.0.seal())
    }
}

pub(crate) struct MappedTable {
    pub(super) bytes: Bytes,
    json: Bytes,
    /// The modification time that the file has for as long as it is known to be whole.
    pub(super) stamp: SystemTime,
    pub(super) key: u128,
}

impl MappedTable {
    /// It reads only the ends of the file.
    pub(super) fn open(bytes: Bytes) -> Result<Self> {
        let parse = |content: &[u8]| {
            let (rest, key) = content.split_last_chunk()?;
            let (rest, stamp) = rest.split_last_chunk()?;
            let (rest, len) = rest.split_last_chunk()?;
            let json =
                &rest[rest.len().checked_sub(u64::from_le_bytes(*len).try_into().ok()?)?..];
            let stamp = SystemTime::UNIX_EPOCH
                .checked_add(Duration::from_secs(u64::from_le_bytes(*stamp)))?;
            Some(Self {
                bytes: bytes.clone(),
                json: bytes.slice_ref(json),
                stamp,
                key: u128::from_le_bytes(*key),
            })
        };
        parse(&bytes[ENVELOPE.open_unchecked(&bytes)?]).ok_or_else(Envelope::damaged)
    }

    pub(super) fn verify(&self) -> Result<()> {
        ENVELOPE.open(&self.bytes).map(drop)
    }

    pub(super) fn with_about<A: DeserializeOwned>(self) -> Result<(A, Self)> {
        Ok((serde_json::from_slice(&self.json).map_err(|_| Envelope::damaged())?, self))
    }

    pub fn bytes(&self, Span(start, len): Span) -> Result<Bytes> {
        let bytes = self.bytes.get(start..).and_then(|rest| rest.get(..len));
        bytes.map(|bytes| self.bytes.slice_ref(bytes)).ok_or_else(Envelope::damaged)
    }

    pub fn get<T: Pod + Send>(&self, span: Span) -> Result<SharedSlice<T>> {
        self.bytes(span).map(SharedSlice::new)
    }
}
