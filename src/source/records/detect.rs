//! Finds out what kind of dataset a location holds, and which of its files belong to it.

use super::{Records, splits};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::source::folder::is_image;
use crate::store::{Listing, Object, Selection, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Images,
    Tar,
    Parquet,
    Arrow,
    Manifest,
}

const EXTENSIONS: [(Format, &[&str]); 4] = [
    (Format::Tar, &[".tar", ".tar.gz", ".tgz"]),
    (Format::Parquet, &[".parquet", ".pq"]),
    (Format::Arrow, &[".arrow", ".arrows", ".feather", ".ipc"]),
    (Format::Manifest, &[".csv", ".tsv", ".jsonl", ".ndjson"]),
];

pub(super) fn ends_with(name: &[u8], extensions: &[&str]) -> bool {
    extensions.iter().any(|end| {
        name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
    })
}

impl Format {
    fn of(name: &[u8]) -> Option<Self> {
        let known = EXTENSIONS.iter().find(|(_, extensions)| ends_with(name, extensions));
        known.map(|known| known.0).or(is_image(name).then_some(Self::Images))
    }

    #[cfg(not(feature = "parquet"))]
    pub fn not_built(self) -> Error {
        Error::config(format!("forebay was built without its feature `{self:?}`").to_lowercase())
    }
}

pub(super) struct Detected {
    pub format: Format,
    pub store: Store,
    /// For images, every file; else those of the format.
    pub listing: Listing,
    pub is_folder: bool,
}

impl Detected {
    /// A saved listing misses a local file that was rewritten in place, and shards are few.
    async fn refreshed(self) -> Result<Self> {
        let Store::Local(local) = self.store.clone() else { return Ok(self) };
        if self.format == Format::Images {
            return Ok(self);
        }
        runtime::blocking(move || {
            let mut listing = Listing::default();
            for object in self.listing.iter() {
                listing.push(local.stat(&object.key()).unwrap_or(object));
            }
            Ok(Self { listing, ..self })
        })
        .await
    }
}

/// Manifests count only where there is nothing else: beside images or shards they describe those.
fn choose(listing: &Listing, place: &str) -> Result<Format> {
    let mut found: Vec<(Format, Object, usize)> = Vec::new();
    for (format, object) in listing.iter().filter_map(|o| Some((Format::of(o.name)?, o))) {
        match found.iter_mut().find(|kind| kind.0 == format) {
            Some(kind) => kind.2 += 1,
            None => found.push((format, object, 1)),
        }
    }
    if found.len() > 1 {
        found.retain(|kind| kind.0 != Format::Manifest);
    }
    found.sort_by_key(|kind| (std::cmp::Reverse(kind.2), kind.0 == Format::Images));
    let shards = || found.iter().filter(|kind| kind.0 != Format::Images);
    if let [one, other, ..] = shards().collect::<Vec<_>>()[..]
        && found[0].0 != Format::Images
    {
        let (one, other) = (one.1.key(), other.1.key());
        return Err(Error::config(format!(
            "{place} holds shards of two formats, such as {one} and {other}"
        ))
        .help("choose one with a pattern, such as `**/*.parquet`"));
    }
    if let Some((_, example, count)) = found.get(1) {
        tracing::warn!(
            "{place}: leaving out {count} files of another kind, such as {}; a pattern can choose them",
            example.key()
        );
    }
    found.first().map(|kind| kind.0).ok_or_else(|| {
        let why = match listing.len() {
            0 => "it is empty or does not exist".to_owned(),
            files => {
                let known: Vec<_> = EXTENSIONS.iter().flat_map(|kind| kind.1).copied().collect();
                format!("none of its {files} files is an image or ends in {}", known.join(", "))
            }
        };
        Error::new(ErrorKind::NotFound, format!("there are no samples in {place}: {why}"))
    })
}

/// Needs the I/O runtime.
pub(super) async fn detect(records: &Records) -> Result<Detected> {
    let (place, split) = (records.location.to_string(), records.split.as_deref());
    let Selection { store, mut listing, is_folder, is_named } =
        records.location.select(|name| Format::of(name.as_bytes()).is_some()).await?;
    let in_place = |error: Error| error.context(format!("cannot open {place}"));
    if let Some(listing) = splits::saved_to_disk(&store, &listing, split).await.map_err(in_place)? {
        return Detected { format: Format::Arrow, store, listing, is_folder }.refreshed().await;
    }
    let format = choose(&listing, &place)?;
    if format != Format::Images {
        listing.retain(|object| Format::of(object.name) == Some(format));
        if split.is_some() || !is_named {
            splits::choose_by_name(&mut listing, split).map_err(in_place)?;
        }
    } else if let Some(split) = split {
        return Err(in_place(
            Error::config("an image folder has no splits")
                .help(format!("open its subfolder `{split}`")),
        ));
    }
    Detected { format, store, listing, is_folder }.refreshed().await
}
