//! Arrow IPC, in its file layout and in the stream layout that Hugging Face writes.

use super::columnar::{self, Columnar, GroupReader};
use super::index::{Details, Part, Parts, ShardIndex, stale};
use super::input::{Input, check_inflated};
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use crate::error::{Error, Result, library_call};
use crate::row::Rows;
use crate::store::{Object, Reader, Store, TableKey};
use arrow_array::{RecordBatch, UInt64Array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::FileDecoder;
use arrow_ipc::{MessageHeader, MetadataVersion};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use std::fmt::Display;
use std::io::{Read, Seek, SeekFrom};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

const MAGIC: &[u8] = b"ARROW1";
/// Of how many compressed batches the index reads the decoded size. It estimates the others'.
const MEASURED_BATCHES: usize = 4;

pub(super) struct Arrow;

impl Format for Arrow {
    fn name(&self) -> &'static str {
        "arrow"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        use Precedence::Shards;
        &[(".arrow", Shards), (".arrows", Shards), (".feather", Shards), (".ipc", Shards)]
    }

    fn recognises(&self, head: &[u8]) -> bool {
        // A stream begins with a continuation marker and a small length.
        head.starts_with(MAGIC)
            || matches!(head, [255, 255, 255, 255, _, _, _, 0, 4..=64, 0, 0, 0, ..])
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        index(input.store, input.object).map_err(|error| input.explain_compression(error))
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        Ok(Columnar::<Shard>::table(shards.into(), Default::default()))
    }
}

fn damaged(place: u64, cause: impl Display) -> Error {
    Error::corrupt(format!("the Arrow data at byte {place} is damaged or not supported: {cause}"))
}

/// Walks a file's messages without reading their bodies.
struct Walker {
    file: Box<dyn Reader>,
    size: u64,
}

struct Message {
    whole: Range<u64>,
    kind: Kind,
}

enum Kind {
    Schema(Schema),
    Dictionary,
    /// `compressed` has the place of each buffer, if they are compressed.
    Batch {
        rows: i64,
        compressed: Option<Vec<u64>>,
    },
}

/// What comes before the rows, or in a footer.
struct Head {
    schema: SchemaRef,
    dictionaries: Vec<Range<u64>>,
    /// The places of the batches; in a stream, only of the first.
    batches: Vec<u64>,
    is_stream: bool,
}

fn converted(schema: Option<arrow_ipc::Schema>, place: u64) -> Result<Schema> {
    let schema = schema.ok_or_else(|| damaged(place, "there is no schema"))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(damaged(place, "it has another byte order"));
    }
    library_call("Arrow", || arrow_ipc::convert::try_fb_to_schema(schema))?
        .map_err(|cause| damaged(place, cause))
}

/// Each compressed buffer begins with its decompressed length, or with -1 if it was left plain.
fn compressed_buffers(batch: arrow_ipc::RecordBatch, body: u64) -> Option<Vec<u64>> {
    batch.compression()?;
    let buffers = batch.buffers()?.iter().filter(|buffer| buffer.length() >= 8);
    Some(buffers.map(|buffer| body.saturating_add(buffer.offset() as u64)).collect())
}

fn inflated_len(prefix: &[u8]) -> u64 {
    prefix.first_chunk().map_or(0, |prefix| i64::from_le_bytes(*prefix).max(0) as u64)
}

/// Fails if the batch or dictionary in `message` would inflate past `limit`.
fn check_size(message: &[u8], start: u64, limit: u64) -> Result<()> {
    let body = block(message).metaDataLength() as usize;
    let header = message.get(if message.starts_with(&[255; 4]) { 8 } else { 4 }..body);
    let header = arrow_ipc::root_as_message(header.unwrap_or_default())
        .map_err(|cause| damaged(start, cause))?;
    let batch =
        header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let places = batch.and_then(|batch| compressed_buffers(batch, body as u64)).unwrap_or_default();
    let sizes =
        places.into_iter().filter_map(|place| message.get(place as usize..).map(inflated_len));
    check_inflated(&format!("the batch at byte {start}"), sizes.fold(0, u64::saturating_add), limit)
}

impl Walker {
    fn new(store: &Store, object: Object) -> Result<Self> {
        Ok(Self { file: store.reader(object, 64 << 10, Arc::default())?, size: object.size })
    }

    fn check(&self, start: u64, len: u64) -> Result<()> {
        match start.checked_add(len).is_some_and(|end| end <= self.size) {
            true => Ok(()),
            false => Err(Error::corrupt(format!(
                "it is truncated or not Arrow: it ends at byte {}, but needs {len} bytes from byte {start}",
                self.size
            ))),
        }
    }

    fn bytes(&mut self, start: u64, len: u64) -> Result<Vec<u8>> {
        self.check(start, len)?;
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(start))?;
        self.file.by_ref().take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn word(&mut self, start: u64) -> Result<u64> {
        Ok(self.bytes(start, 4)?.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// `None` at a stream's end marker. Without one, a cut between two batches would go unseen.
    fn message(&mut self, start: u64) -> Result<Option<Message>> {
        let (from, len) = match self.word(start)? {
            0xffff_ffff => (start + 8, self.word(start + 4)?),
            len => (start + 4, len),
        };
        if len == 0 {
            return Ok(None);
        }
        let bytes = self.bytes(from, len)?;
        let message = arrow_ipc::root_as_message(&bytes).map_err(|cause| damaged(start, cause))?;
        let kind = match (message.header_type(), message.header_as_record_batch()) {
            (MessageHeader::Schema, _) => {
                Kind::Schema(converted(message.header_as_schema(), start)?)
            }
            (MessageHeader::DictionaryBatch, _) => Kind::Dictionary,
            (_, Some(batch)) => Kind::Batch {
                rows: batch.length(),
                compressed: compressed_buffers(batch, from + len),
            },
            (other, _) => return Err(damaged(start, format!("a message of type {other:?}"))),
        };
        self.check(from + len, message.bodyLength() as u64)?;
        Ok(Some(Message { whole: start..from + len + message.bodyLength() as u64, kind }))
    }

    fn head(&mut self) -> Result<Head> {
        if self.bytes(0, 6)? == MAGIC {
            return self.footer();
        }
        let Some(Message { whole, kind: Kind::Schema(schema) }) = self.message(0)? else {
            return Err(damaged(0, "there is no schema"));
        };
        let (mut next, mut dictionaries) = (whole.end, Vec::new());
        while let Some(Message { whole, kind: Kind::Dictionary }) = self.message(next)? {
            next = whole.end;
            dictionaries.push(whole);
        }
        Ok(Head { schema: schema.into(), dictionaries, batches: vec![next], is_stream: true })
    }

    fn footer(&mut self) -> Result<Head> {
        let (size, end) = (self.size, self.size.saturating_sub(10));
        if size < 16 || self.bytes(end + 4, 6)? != MAGIC {
            return Err(Error::corrupt(format!(
                "it is truncated: it ends at byte {size}, with no footer"
            )));
        }
        let start = end.saturating_sub(self.word(end)?);
        let bytes = self.bytes(start, end - start)?;
        let footer = arrow_ipc::root_as_footer(&bytes).map_err(|cause| damaged(start, cause))?;
        let mut dictionaries = Vec::new();
        for block in footer.dictionaries().into_iter().flatten() {
            dictionaries.extend(self.message(block.offset() as u64)?.map(|message| message.whole));
        }
        let batches = footer
            .recordBatches()
            .into_iter()
            .flatten()
            .map(|block| block.offset() as u64)
            .collect();
        Ok(Head {
            schema: converted(footer.schema(), start)?.into(),
            dictionaries,
            batches,
            is_stream: false,
        })
    }
}

fn index(store: &Store, object: Object) -> Result<ShardIndex> {
    let (mut walker, mut parts) = (Walker::new(store, object)?, Parts::default());
    let Head { schema, batches, is_stream, .. } = walker.head()?;
    let (mut decoded, mut inflation) = (Vec::new(), 1.0f64);
    let mut places = std::collections::VecDeque::from(batches);
    while let Some(start) = places.pop_front() {
        match walker.message(start)? {
            Some(Message { whole, kind: Kind::Batch { rows, compressed } }) => {
                let len = (whole.end - whole.start) as f64;
                if let Some(buffers) = compressed.filter(|_| decoded.len() < MEASURED_BATCHES) {
                    let sizes = buffers
                        .into_iter()
                        .map(|place| Ok(inflated_len(&walker.bytes(place, 8)?) as f64));
                    inflation = inflation.max(sizes.sum::<Result<f64>>()? / len);
                }
                decoded.push((len * inflation) as u64);
                places.extend(is_stream.then_some(whole.end));
                parts.push(whole, rows, b"")?;
            }
            Some(Message { kind: Kind::Dictionary, .. }) => {
                return Err(damaged(start, "a dictionary that changes between batches"));
            }
            None if is_stream && object.size <= start + 8 => {}
            None if is_stream => {
                return Err(damaged(start, "more data follows the end of the stream"));
            }
            _ => return Err(damaged(start, "it is not a batch")),
        }
    }
    let (classes, decoded) =
        (columnar::class_names_hash(&schema), if inflation > 1.0 { decoded } else { vec![] });
    parts.finish(
        columnar::columns(&schema, |_| [0, 0]),
        Details { classes, decoded, ..Details::default() },
    )
}

/// Describes a message to the decoder, which needs to know only where its body begins.
fn block(message: &[u8]) -> arrow_ipc::Block {
    let word = |place: usize| {
        message
            .get(place..)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |word| i32::from_le_bytes(*word))
    };
    let header = if word(0) == -1 { word(4).saturating_add(8) } else { word(0).saturating_add(4) };
    arrow_ipc::Block::new(0, header, message.len() as i64 - i64::from(header))
}

fn decode(decoder: &FileDecoder, part: Part, message: Bytes, limit: u64) -> Result<RecordBatch> {
    check_size(&message, part.start, limit)?;
    let (block, buffer) = (block(&message), Buffer::from(message));
    let batch = library_call("Arrow", || decoder.read_record_batch(&block, &buffer))?;
    let batch = batch
        .map_err(|cause| damaged(part.start, cause))?
        .filter(|batch| batch.num_rows() == part.rows as usize);
    batch.ok_or_else(|| {
        let Part { rows, start, .. } = part;
        stale(format!("there is no batch of {rows} rows at byte {start}"))
    })
}

struct Shard {
    schema: SchemaRef,
    max_inflated_bytes: u64,
    decoder: Arc<FileDecoder>,
    /// A local file that is not compressed.
    map: Option<Bytes>,
    /// Views of the mapped file, each checked once.
    batches: Vec<OnceLock<Arc<RecordBatch>>>,
}

impl GroupReader for Shard {
    /// A mapping costs almost nothing.
    const MAX_OPEN: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
    const MAPS: bool = true;

    fn open(input: Input, parts: &[Part], names: &[String], _: &TableKey) -> Result<Self> {
        let (Input { store, object, .. }, max_inflated_bytes) =
            (input, input.options.max_inflated_bytes);
        let mut walker = Walker::new(store, object)?;
        let Head { schema, dictionaries, .. } = walker.head()?;
        // This version switches off the decoder's check that all messages have the same one.
        let mut decoder = FileDecoder::new(schema.clone(), MetadataVersion::V1)
            .with_projection(columnar::places(&schema, names));
        for Range { start, end } in dictionaries {
            let message = Bytes::from(walker.bytes(start, end - start)?);
            check_size(&message, start, max_inflated_bytes)?;
            let (block, buffer) = (block(&message), Buffer::from(message));
            library_call("Arrow", || decoder.read_dictionary(&block, &buffer))?
                .map_err(|cause| damaged(start, cause))?;
        }
        let mut map = None;
        if let (Store::Local(local), Some(first)) = (store, parts.first())
            && let Some(Message { kind: Kind::Batch { compressed: None, .. }, .. }) =
                walker.message(first.start)?
        {
            map = Some(local.map(object)?);
        }
        let batches = map.iter().flat_map(|_| parts).map(|_| OnceLock::new()).collect();
        Ok(Self { schema, max_inflated_bytes, decoder: Arc::new(decoder), map, batches })
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn is_mapped(&self) -> bool {
        self.map.is_some()
    }

    fn mapped(&self, number: usize, part: Part) -> Result<Arc<RecordBatch>> {
        if let Some(batch) = self.batches[number].get() {
            return Ok(batch.clone());
        }
        let (map, Range { start, end }) =
            (self.map.as_ref().expect("the file is mapped"), part.range());
        let message = map
            .get(start as usize..end as usize)
            .ok_or_else(|| stale(format!("there is no byte {end}")))?;
        let batch = decode(&self.decoder, part, map.slice_ref(message), self.max_inflated_bytes)?;
        Ok(self.batches[number].get_or_init(|| Arc::new(batch)).clone())
    }

    /// Reads a whole batch, and keeps the rows in `runs`.
    async fn read(
        &self,
        Input { store, object, .. }: Input<'_>,
        (_, part): (usize, Part),
        runs: Vec<Range<usize>>,
        rows: &Rows,
    ) -> Result<RecordBatch> {
        let (message, decoder) =
            (store.read(object, part.range(), rows.run().meter()).await?, self.decoder.clone());
        let limit = self.max_inflated_bytes;
        rows.decode(move || {
            let batch = decode(&decoder, part, message, limit)?;
            let kept: UInt64Array = runs.into_iter().flatten().map(|row| row as u64).collect();
            match kept.len() == batch.num_rows() || batch.num_columns() == 0 {
                true => Ok(batch.slice(0, kept.len())),
                // A copy, because a slice would keep the whole batch in memory.
                false => {
                    library_call("Arrow", || arrow_select::take::take_record_batch(&batch, &kept))?
                        .map_err(|cause| damaged(part.start, cause))
                }
            }
        })
        .await
    }
}
