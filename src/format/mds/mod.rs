//! The MDS shards of Mosaic's streaming library.

mod encoding;

use super::contiguous::{Contiguous, Parser};
use super::index::{Column, Details, Part, Parts, ShardIndex, stale};
use super::input::Input;
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::record::{Names, Record, check_size, is_wanted};
use bytes::Bytes;
use encoding::Encoding;
use serde::Deserialize;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

/// Of the offsets and the JSON before the first sample. A usual shard has 64 MiB in all.
const MAX_HEADER_BYTES: u64 = 256 << 20;
const MAX_CONFIG_BYTES: u64 = 1 << 20;

pub(super) struct Mds;

#[derive(Deserialize)]
struct Config {
    column_names: Vec<String>,
    column_encodings: Vec<String>,
    /// `None` where each sample states the size.
    column_sizes: Vec<Option<u32>>,
}

fn take(file: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if len > MAX_HEADER_BYTES {
        return Err(Error::corrupt(
            "it is no MDS shard: its header would be over the limit of 256 MiB",
        ));
    }
    match file.take(len).read_to_end(&mut bytes)? as u64 == len {
        true => Ok(bytes),
        false => Err(Error::corrupt("it is truncated within its header, or no MDS shard")),
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into())
}

impl Format for Mds {
    fn name(&self) -> &'static str {
        "mds"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        &[(".mds", Precedence::Containers), (".mds.br", Precedence::Containers)]
    }

    fn recognises(&self, _: &[u8]) -> bool {
        false
    }

    /// A column's type is its encoding, and after a space its size if that is fixed.
    fn index(&self, input: Input) -> Result<ShardIndex> {
        if [&b".br"[..], b".snappy"].iter().any(|suffix| input.object.name.ends_with(suffix)) {
            return Err(Error::corrupt("Brotli and Snappy are not supported")
                .help("write the shards with zstd"));
        }
        let (compression, mut content) = input.content(1 << 20)?;
        let damaged =
            |cause: &str| Error::corrupt(format!("it is damaged, or no MDS shard: {cause}"));
        let count: u64 = words(&take(&mut content, 4)?).sum();
        let offsets = take(&mut content, 4 * (count + 1))?;
        let first = words(&offsets).next().unwrap_or(0);
        let len = first.checked_sub(8 + 4 * count).filter(|&len| len <= MAX_CONFIG_BYTES);
        let len = len
            .filter(|_| words(&offsets).is_sorted())
            .ok_or_else(|| damaged("its offsets are out of order"))?;
        let Config { column_names, column_encodings, column_sizes } =
            serde_json::from_slice(&take(&mut content, len)?)
                .map_err(|error| damaged(&error.to_string()))?;
        if [column_encodings.len(), column_sizes.len()] != [column_names.len(); 2] {
            return Err(damaged("its lists of columns differ in length"));
        }
        check_size(words(&offsets).last().unwrap_or(0), content.seek(SeekFrom::End(0))?)?;

        let mut parts = Parts::default();
        for (start, end) in words(&offsets).zip(words(&offsets).skip(1)) {
            parts.push(start..end, 1, b"")?;
        }
        let kinds = column_encodings.into_iter().zip(column_sizes);
        let kinds =
            kinds.map(|(name, size)| size.map_or(name.clone(), |size| format!("{name} {size}")));
        let columns =
            column_names.into_iter().zip(kinds).map(|(name, kind)| Column::new(name, kind));
        parts.finish(columns.collect(), Details { compression, ..Details::default() })
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        if let [(one, first), (other, second), ..] = &shards.schemas[..] {
            let list = |columns: &[Column]| {
                Vec::from_iter(columns.iter().map(|own| format!("{}: {}", own.name, own.kind)))
            };
            let (one, other) = (shards.place(*one), shards.place(*other));
            return Err(Error::config(format!(
                "the shards differ in their columns: {one} has {:?}, but {other} has {:?}",
                list(first),
                list(second)
            )));
        }
        Ok(Arc::new(MdsTable(Contiguous::new(shards)?)))
    }
}

struct MdsTable(Contiguous);

/// A column's encoding, and its size if that is fixed.
fn encoding_and_size(column: &Column) -> (&str, Option<usize>) {
    let sized = column
        .kind
        .rsplit_once(' ')
        .and_then(|(name, size)| Some((name, Some(size.parse().ok()?))));
    sized.unwrap_or((&column.kind, None))
}

impl Table for MdsTable {
    fn shards(&self) -> &Shards {
        &self.0.shards
    }

    fn columns(&self) -> Vec<Column> {
        let typed = |column: &Column| {
            let encoding = Encoding::parse(encoding_and_size(column).0);
            Column::new(
                &column.name,
                encoding.map_or("unsupported", |encoding| encoding.type_name()),
            )
        };
        self.0.shards.schemas[0].1.iter().map(typed).collect()
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let (mut columns, mut names) = (Vec::new(), Vec::new());
        for column in &self.0.shards.schemas[0].1 {
            let (encoding, size) = encoding_and_size(column);
            let encoding =
                is_wanted(wanted, &column.name).then(|| Encoding::parse(encoding)).transpose();
            let encoding = encoding.map_err(|error| {
                let error = error.context(format!(
                    "the column `{}` of {}",
                    column.name,
                    self.0.shards.place(0)
                ));
                error.help_instead("choose the other columns with `Records::columns`")
            })?;
            names.extend(encoding.is_some().then(|| column.name.clone()));
            columns.push((size, encoding));
        }
        Ok(self.0.records(Samples { columns, names: Names::new(names).into() }))
    }
}

struct Samples {
    /// Each one's size if that is fixed, and its encoding if it is wanted.
    columns: Vec<(Option<usize>, Option<Encoding>)>,
    names: Arc<Names>,
}

impl Parser for Samples {
    fn record(&self, bytes: Bytes, part: Part, _: &[u8]) -> Result<Record> {
        let misfit =
            || stale(format!("the sample at byte {} does not fit its columns", part.range().start));
        let unsized_columns = self.columns.iter().filter(|column| column.0.is_none()).count();
        let (sizes, mut rest) = bytes.split_at_checked(4 * unsized_columns).ok_or_else(misfit)?;
        let (mut sizes, mut values) = (words(sizes), Vec::with_capacity(self.names.list().len()));
        for (size, encoding) in &self.columns {
            let size = size.or_else(|| Some(sizes.next()? as usize));
            let own = size.and_then(|size| rest.split_off(..size)).ok_or_else(misfit)?;
            if let Some(encoding) = encoding {
                let name = &self.names.list()[values.len()];
                let value = encoding.decode(bytes.slice_ref(own));
                values.push(value.map_err(|error| error.context(format!("the field `{name}`")))?);
            }
        }
        match rest.is_empty() {
            true => Ok(Record::of_values(String::new(), self.names.clone(), values)),
            false => Err(misfit()),
        }
    }
}
