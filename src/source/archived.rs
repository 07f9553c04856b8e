//! The split folders within zip archives.

use super::layout::{ClassFolders, Findings, classes_in_split, select_by_folders};
use super::settings::Settings;
use crate::array::SharedSlice;
use crate::error::Result;
use crate::format::Table;
use crate::store::{Listing, ListingBuilder, Object, SpillVec, TableWriter};
use std::sync::Arc;

/// The samples of the chosen split.
#[derive(Clone)]
pub(super) struct InnerSplit {
    pub samples: SharedSlice<u64>,
    /// Its class folders, numbered as those of all the splits are, if it has any.
    pub classes: Option<ClassFolders>,
}

/// The samples' keys, as if they were files.
fn keys(table: Arc<dyn Table>) -> Result<Listing> {
    let (records, mut keys) = (table.records(Some(&[]))?, ListingBuilder::default());
    let key = records.keys();
    (0..records.samples())
        .for_each(|index| keys.push(Object { name: key(index).as_bytes(), size: 0, version: 0 }));
    keys.finish()
}

impl InnerSplit {
    /// `None` if all the samples are wanted. It fails if there are splits, and none has been chosen. It
    /// blocks.
    pub fn of(
        table: &Arc<dyn Table>,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<Option<Self>> {
        let build = || {
            let (keys, mut findings) = (keys(table.clone())?, findings.clone());
            let selected = select_by_folders(&keys, settings, &mut findings)?;
            let samples =
                SpillVec::from_iter((0..).zip(&selected).filter(|own| *own.1).map(|own| own.0))
                    .finish()?;
            let (span, table) = TableWriter::of::<u64>(&samples);
            let classes = findings
                .split
                .clone()
                .map(|split| classes_in_split(keys, split, samples.len(), settings))
                .transpose()?;
            Ok(((classes.map(|classes| (span, classes)), findings), table))
        };
        let key = table.shards().key.named("inner-split-1", settings).at(&*findings);
        let ((chosen, found), mapped) = key.get_or_build(build)?;
        *findings = found;
        chosen
            .map(|(samples, classes)| Ok(Self { samples: mapped.get(samples)?, classes }))
            .transpose()
    }
}
