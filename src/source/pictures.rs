//! The source of a tree of picture files.

use super::layout::{ClassFolders, Findings};
use super::settings::{Purpose, Settings};
use super::sidecars::Sidecars;
use super::whole::WholeFiles;
use crate::dataset::Source;
use crate::error::Result;
use crate::image::{EncodedImage, LabeledImage};
use crate::row::{Row, Rows};
use crate::store::{Selection, StoredSubset, TableKey, TableWriter};
use bytes::Bytes;
use xxhash_rust::xxh3::Xxh3;

pub(super) struct Pictures {
    files: WholeFiles,
    pub folders: ClassFolders,
    pub sidecars: Option<Sidecars>,
    /// Covers names, sizes and labels, but no dates or ETags, which a copy of the data would
    /// change. Stored checkpoints hold it.
    fingerprint: u64,
    pub key: TableKey,
}

impl Pictures {
    /// It blocks.
    pub fn new(selection: Selection, settings: &Settings, findings: &mut Findings) -> Result<Self> {
        let key = TableKey::of_listing(&settings.location, &selection.store, &selection.listing);
        let key = key.named("pictures-2", &(settings, selection.is_folder)).at(findings);
        let build = || {
            let (mut findings, mut table, mut hash) =
                (findings.clone(), TableWriter::default(), Xxh3::new());
            let (listing, folders) =
                ClassFolders::of_tree(selection.clone(), settings, &mut findings)?;
            for file in listing.iter() {
                let numbers = [file.name.len() as u64, file.size, folders.label(file.name) as u64];
                hash.update(numbers.map(u64::to_le_bytes).as_flattened());
                hash.update(file.name);
            }
            Ok(((StoredSubset::new(&listing, &mut table), folders, hash.digest(), findings), table))
        };
        let ((kept, folders, fingerprint, found), table) = key.get_or_build(build)?;
        *findings = found;
        let Selection { store, listing: all, .. } = selection;
        let listing = kept.load(all.clone(), &table)?;
        let sidecars = match settings.purpose {
            Purpose::ImageFolder => None,
            purpose => Sidecars::find(
                store.clone(),
                [all, listing.clone()],
                &key,
                purpose == Purpose::Records,
                findings,
            )?,
        };
        Ok(Self { files: WholeFiles { store, listing }, folders, sidecars, fingerprint, key })
    }

    fn label_of(&self, index: u64) -> i64 {
        self.folders.label(self.files.listing.get(index as usize).name)
    }
}

impl Source for Pictures {
    type Sample = LabeledImage;
    type Fetched = Vec<Bytes>;

    fn len(&self) -> u64 {
        self.files.listing.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        self.files.fetch(rows).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<LabeledImage> {
        let label = self.label_of(row.index());
        Ok(LabeledImage { image: EncodedImage::new(self.files.load(fetched, row)?), label })
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.files.key(index)
    }

    fn locate(&self, index: u64) -> String {
        self.files.locate(index)
    }

    fn bytes(&self, index: u64) -> u64 {
        self.files.listing.get(index as usize).size
    }

    fn label(&self, index: u64) -> Option<i64> {
        Some(self.label_of(index))
    }

    fn classes(&self) -> &[String] {
        &self.folders.classes
    }
}
