//! Lines the arrays of some files up as the fields of one table.

use super::stored::{Container, Found};
use super::{pairing, splits};
use crate::error::{Error, Result};
use crate::format::index::{Column, ShardIndex};
use crate::format::input::check_inflated;
use crate::format::shards::Shards;
use crate::record::{ArrayType, Strided, first_step, is_wanted, missing};
use crate::store::Listing;
use crate::warning::warn;
use std::collections::HashMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One field of one shard.
pub(super) struct Cell {
    /// Its place among the containers.
    pub container: usize,
    pub layout: Strided,
    pub row: Arc<ArrayType>,
}

/// A shard is the files that hold the fields of the same rows.
pub(super) struct Arrays {
    pub shards: Shards,
    pub files: Listing,
    /// Each with the place of its file.
    pub containers: Vec<(usize, Container)>,
    pub columns: Vec<Column>,
    /// For each shard, in the order of the columns.
    pub cells: Vec<Vec<Cell>>,
}

struct Builder<'a> {
    files: &'a Shards,
    containers: Vec<(usize, Container)>,
}

impl Builder<'_> {
    fn named(&self, array: &Found) -> String {
        format!("`{}` in {}", array.name, self.files.listing.get(array.file).key())
    }

    /// The arrays of each shard, which come in the order of their first files.
    fn find(&mut self, format: &str) -> Result<Vec<Vec<Found>>> {
        let (mut shards, mut places) = (Vec::<Vec<Found>>::new(), HashMap::new());
        for (file, (object, index)) in
            self.files.listing.iter().zip(&self.files.indexes).enumerate()
        {
            let containers = Container::all_in(index, object.size)?;
            let is_unnamed = matches!(&containers[..], [only] if only.arrays.first().is_some_and(|array| array.0.is_empty()));
            let (field, part) = match format {
                "idx" => (None, pairing::of_idx(object.name)),
                "npy" if is_unnamed => {
                    let (field, part) = pairing::of_npy(object.name);
                    (Some(field), part)
                }
                _ => (None, vec![object.key().into_owned()]),
            };
            let place = *places.entry(part).or_insert(shards.len());
            shards.resize_with(shards.len().max(place + 1), Vec::new);
            for mut container in containers {
                for (name, layout) in std::mem::take(&mut container.arrays) {
                    let (name, container) = (field.clone().unwrap_or(name), self.containers.len());
                    shards[place].push(Found {
                        name,
                        split: String::new(),
                        file,
                        container,
                        layout,
                    });
                }
                self.containers.push((file, container));
            }
            if shards[place].is_empty() {
                return Err(Error::corrupt(format!("{} holds no array", object.key())));
            }
        }
        Ok(shards)
    }

    fn cell(&self, array: &Found) -> Result<Cell> {
        let (Found { container, layout, .. }, stored) =
            (array, &self.containers[array.container].1);
        if stored.is_compressed() {
            check_inflated("it", stored.size(), self.files.options.max_inflated_bytes)?;
        }
        let row = layout.checked(stored.size())?.of_row().ok_or_else(|| {
            Error::config("it is one value, and has no rows")
                .help("choose the other arrays with `Records::columns`")
        })?;
        Ok(Cell { container: *container, layout: layout.clone(), row: row.into() })
    }

    /// The cells of the `first` shard's fields in `shard`.
    fn cells(&self, shard: &[Found], first: &[Found]) -> Result<Vec<Cell>> {
        let mut by_name = HashMap::new();
        for array in shard {
            if let Some(other) = by_name.insert(&array.name, array) {
                let (one, other) = (self.named(other), self.named(array));
                return Err(Error::config(format!(
                    "{one} and {other} could both be that field of the same rows"
                ))
                .help("choose files with a pattern"));
            }
        }
        let lacks = |array: &Found, others: &[Found]| {
            let beside = others.first().map(|other| format!(" beside {}", self.named(other)));
            Error::config(format!("there is {}, but no such array{}", self.named(array), beside.unwrap_or_default()))
                .help("choose arrays with `Records::columns`, or files with a pattern; the format \"files\" reads each file as one sample")
        };
        let cell = |wanted: &Found| {
            let array = by_name.remove(&wanted.name).ok_or_else(|| lacks(wanted, shard))?;
            let cell = self.cell(array).map_err(|error| error.context(self.named(array)))?;
            match (array.layout.shape[0], shard[0].layout.shape.first()) {
                (rows, Some(&other)) if rows != other => Err(Error::config(format!(
                    "the arrays differ in length: {} has {other} rows, but {} has {rows}",
                    self.named(&shard[0]),
                    self.named(array)
                ))
                .help("choose arrays of one length with `Records::columns`, or with `ImageRecords::image_field` and `ImageRecords::label_field`")),
                _ => Ok(cell),
            }
        };
        let cells = first.iter().map(cell).collect::<Result<_>>()?;
        shard
            .iter()
            .find(|array| by_name.contains_key(&array.name))
            .map_or(Ok(cells), |extra| Err(lacks(extra, first)))
    }
}

impl Arrays {
    pub fn open(files: Shards, format: &str) -> Result<Self> {
        let mut builder = Builder { files: &files, containers: vec![] };
        let mut found = builder.find(format)?;
        // The user may have named arrays such as `x_train` themselves.
        let is_named_whole =
            |chosen: &[String]| chosen.iter().any(|name| pairing::split_in(name).is_some());
        if matches!(format, "npz" | "safetensors")
            && !files.options.arrays.as_deref().is_some_and(is_named_whole)
        {
            found = splits::select(found, &files.options.split)?;
        }
        let firsts: Vec<_> = found.iter().map(|shard| shard[0].file).collect();
        if let Some(chosen) = files.options.arrays.as_deref() {
            let names = || found[0].iter().map(|array| array.name.as_str());
            if !chosen.iter().any(|path| first_step(path, names()).is_some()) {
                return Err(Error::config(missing(&chosen[0], names())));
            }
            found
                .iter_mut()
                .for_each(|shard| shard.retain(|array| is_wanted(Some(chosen), &array.name)));
        }
        let cells = found
            .iter()
            .map(|shard| builder.cells(shard, &found[0]))
            .collect::<Result<Vec<_>>>()?;

        let columns: Vec<_> = found[0]
            .iter()
            .zip(&cells[0])
            .map(|(array, cell)| Column::new(&array.name, cell.row.name()))
            .collect();
        let mut starts = vec![0u64];
        for (shard, cells) in found.iter().zip(&cells) {
            if let Some(place) =
                (0..cells.len()).find(|&place| cells[place].row.name() != columns[place].kind)
            {
                let (one, Column { name, kind, .. }) =
                    (builder.named(&found[0][place]), &columns[place]);
                let other = shard
                    .iter()
                    .find(|array| array.name == *name)
                    .map(|array| builder.named(array));
                return Err(Error::config(format!(
                    "the rows differ: each is {kind} for {one}, but {} for {}",
                    cells[place].row.name(),
                    other.unwrap_or_default()
                ))
                .help("the format \"files\" reads each file as one sample"));
            }
            starts.push(starts[starts.len() - 1] + cells[0].layout.shape[0]);
        }
        let containers = builder.containers;
        if let ("npy", [first, second, ..]) = (format, &columns[..])
            && columns
                .iter()
                .all(|column| column.kind == first.kind && column.kind.starts_with("array"))
            && found[0][0].file != found[0][1].file
            && !files.options.is_format_given
        {
            let (place, one, other) = (files.store.locate(""), &first.name, &second.name);
            warn(format!(
                "{place}: `{one}` and `{other}` are read as fields of the same rows; if they are classes or samples, \
                 `Records::format` takes \"files\", or else \"npy\" to keep this"
            ));
        }
        // Two splits of one file may be equally long. Stored checkpoints hold the result.
        let splits = splits::names(&found)
            .into_iter()
            .chain(found.iter().map(|shard| shard[0].split.clone()));
        let fingerprint =
            splits.fold(files.fingerprint, |hash, split| xxh3_64_with_seed(split.as_bytes(), hash));
        let content = files.content_hash().unwrap_or(0);
        let shards = Shards {
            listing: Listing::of(firsts.iter().map(|&file| files.listing.get(file)))?,
            indexes: firsts.iter().map(|_| ShardIndex::of_content(content)).collect(),
            starts,
            fingerprint,
            key: files.key.named("arrays-1", &(&files.options.arrays, &files.options.split)),
            ..files
        };
        Ok(Self { shards, files: files.listing, containers, columns, cells })
    }
}
