//! One interface for reading the documents of any shard, from any position on.

use super::content::Document;
use super::lines::{Framing, Lines};
use super::samples::{TableRows, TarSamples};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::format::compression::{decompressed, without_compression_suffix};
use crate::format::index::stale;
use crate::format::interface::Table;
use crate::record::Record;
use crate::stats::Meter;
use crate::store::{Listing, Reader, Store};
use crate::sync::lock;
use encoding_rs_io::DecodeReaderBytes;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The size of a request for a shard that is read forwards.
const READ_AHEAD: u64 = 4 << 20;
/// The documents that make one job for a worker.
const CHUNK_BYTES: usize = 512 << 10;

pub(crate) enum TextFormat {
    Lines(Framing),
    Tar(Arc<dyn Table>),
    /// With its records, which have only the text's field.
    Table(Arc<dyn Table>, Box<Mutex<Dataset<Record>>>),
}

/// Files of documents. Its methods block.
pub(crate) struct TextShards {
    pub store: Store,
    pub listing: Listing,
    pub format: TextFormat,
    pub field: String,
    pub max_bytes: u64,
}

enum Reading {
    Lines(Lines),
    Tar(TarSamples),
    Table(Box<TableRows>),
    Nothing,
}

/// A place in a shard. Its methods block.
pub(crate) struct Cursor {
    reading: Reading,
    pub shard: usize,
    /// Whether the shard can only be read from its beginning.
    pub is_forward: bool,
    max_bytes: u64,
    stored: Arc<AtomicU64>,
}

/// Shows how far a file has been read.
struct Watched(Box<dyn Reader>, Arc<AtomicU64>);

impl Read for Watched {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&len| _ = self.1.fetch_add(len as u64, Relaxed))
    }
}

impl Seek for Watched {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to).inspect(|&position| self.1.store(position, Relaxed))
    }
}

impl TextShards {
    pub fn place(&self, shard: usize) -> String {
        self.store.locate(&self.listing.get(shard).key())
    }

    /// Some positions of a shard, for messages.
    pub fn locate(&self, shard: usize, Range { start, end }: Range<u64>) -> String {
        let unit = if matches!(self.format, TextFormat::Lines(_)) { "bytes" } else { "records" };
        format!("{unit} {start} to {end} of the text in {}", self.place(shard))
    }

    /// The rows at which a table's shard can be cut without waste. They depend a little on the table's
    /// other shards.
    pub fn cuts(&self, shard: usize) -> Vec<u64> {
        let TextFormat::Table(table, records) = &self.format else { return vec![] };
        let rows = table.shards().starts[shard]..table.shards().starts[shard + 1];
        let layout =
            lock(records).layout().filter(|_| !rows.is_empty()).and_then(|all| all.clipped(&rows));
        layout.iter().flat_map(|layout| layout.iter()).map(|block| block.0.end).collect()
    }

    /// A whole shard's content in UTF-8, and whether that differs from its bytes.
    fn content(
        &self,
        shard: usize,
        meter: Arc<Meter>,
        stored: Arc<AtomicU64>,
    ) -> Result<(Box<dyn Read + Send>, bool)> {
        let object = self.listing.get(shard);
        if object.size == 0 && without_compression_suffix(object.name) != object.name {
            return Err(Error::corrupt("it is empty, which no compressed file is"));
        }
        let file = Watched(self.store.reader(object, READ_AHEAD, meter)?, stored);
        let (compression, mut content) = decompressed(Box::new(file))?;
        let mut head = Vec::new();
        content.by_ref().take(2).read_to_end(&mut head)?;
        let is_utf16 = encoding_rs::Encoding::for_bom(&head).is_some();
        let content = io::Cursor::new(head).chain(content);
        Ok(match is_utf16 && matches!(self.format, TextFormat::Lines(_)) {
            true => (Box::new(DecodeReaderBytes::new(content)), true),
            false => (Box::new(content), compression.is_some()),
        })
    }

    fn cursor(&self, shard: usize, is_forward: bool, reading: Reading) -> Cursor {
        Cursor { reading, shard, is_forward, max_bytes: self.max_bytes, stored: Arc::default() }
    }

    /// A cursor at the beginning of a shard.
    pub fn open(&self, shard: usize, meter: Arc<Meter>) -> Result<Cursor> {
        if let TextFormat::Table(table, _) = &self.format {
            return match table.shards().rows_of(shard) {
                0 => Ok(self.cursor(shard, false, Reading::Nothing)),
                rows => self.open_part(shard, 0..rows, meter),
            };
        }
        let stored = Arc::<AtomicU64>::default();
        let (content, is_forward) = self.content(shard, meter, stored.clone())?;
        Ok(Cursor {
            stored,
            ..self.cursor(shard, is_forward, self.reading(shard, content, [0, 0]))
        })
    }

    /// A cursor that reads just some positions of a shard which can be read from anywhere.
    pub fn open_part(&self, shard: usize, part: Range<u64>, meter: Arc<Meter>) -> Result<Cursor> {
        let bytes = match &self.format {
            TextFormat::Lines(_) => part.clone(),
            TextFormat::Tar(table) | TextFormat::Table(table, _)
                if part.end > table.shards().rows_of(shard) =>
            {
                return Err(stale("it has fewer rows"));
            }
            TextFormat::Tar(table) => {
                let samples = &table.shards().indexes[shard].parts;
                samples[part.start as usize].start..samples[part.end as usize - 1].range().end
            }
            TextFormat::Table(table, records) => {
                let rows = TableRows::new(&lock(records), table.shards().starts[shard], part);
                return Ok(self.cursor(shard, false, Reading::Table(rows.into())));
            }
        };
        let len = bytes.end.saturating_sub(bytes.start);
        let mut file =
            self.store.reader(self.listing.get(shard), len.min(4 * READ_AHEAD), meter)?;
        file.seek(SeekFrom::Start(bytes.start))?;
        let reading = self.reading(shard, Box::new(file.take(len)), [bytes.start, part.start]);
        Ok(self.cursor(shard, false, reading))
    }

    fn reading(&self, shard: usize, content: Box<dyn Read + Send>, at: [u64; 2]) -> Reading {
        let [offset, position] = at;
        match &self.format {
            TextFormat::Lines(framing) => {
                Reading::Lines(Lines::new(content, offset, *framing, self.max_bytes))
            }
            TextFormat::Tar(table) | TextFormat::Table(table, _) => {
                let content = Box::new(BufReader::with_capacity(CHUNK_BYTES, content));
                Reading::Tar(TarSamples { table: table.clone(), shard, content, offset, position })
            }
        }
    }
}

impl Cursor {
    /// Follows the stored bytes that have been read of a whole shard. For a table it stays 0.
    pub fn progress(&self) -> Arc<AtomicU64> {
        self.stored.clone()
    }

    pub fn position(&self) -> u64 {
        match &self.reading {
            Reading::Lines(lines) => lines.position,
            Reading::Tar(samples) => samples.position,
            Reading::Table(rows) => rows.position,
            Reading::Nothing => 0,
        }
    }

    /// Moves forward in a shard that can only be read forwards.
    pub fn skip_to(&mut self, position: u64) -> Result<()> {
        match &mut self.reading {
            Reading::Lines(lines) => lines.skip_to(position)?,
            Reading::Tar(samples) => samples.position = position,
            Reading::Table(_) | Reading::Nothing => {}
        }
        Ok(())
    }

    /// The next documents that begin before the position `until`. There are none at the end.
    pub fn chunk(&mut self, until: u64) -> Result<Vec<Document>> {
        let (mut documents, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK_BYTES {
            let next = match &mut self.reading {
                Reading::Lines(lines) => lines.next(until),
                Reading::Tar(samples) => samples.next(until, self.max_bytes),
                Reading::Table(rows) => rows.next(),
                Reading::Nothing => Ok(None),
            };
            let Some(document) = next? else { break };
            bytes += document.bytes + size_of::<Document>();
            documents.push(document);
        }
        Ok(documents)
    }
}
