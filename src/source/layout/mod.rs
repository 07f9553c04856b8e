//! Decides what a location means: its files, their format, its splits, and which fields are paths,
//! pictures and labels. No reader guesses at any of these.
//!
//! - Where the field's own tools have one plain reading, that is taken.
//! - Where two readings are plausible, the error names both, and the setting that picks one.
//! - Every other guess is recorded in [`Findings`], and has a setting that overrides it.

mod containers;
mod fields;
mod files;
mod findings;
mod folders;
mod hub;
mod locate;
mod mds;
mod partitions;
mod paths;
mod sniff;
mod splits;
mod words;

pub(super) use fields::{
    Candidate, Evidence, image_column, image_member, label_candidates, usual_labels,
};
pub use findings::FileGroup;
pub(super) use findings::{
    ARRAYS_BESIDE_DATA, Findings, NOT_A_PICTURE, TEXT_BESIDE_DATA, UNKNOWN_FORMAT,
};
pub(super) use folders::{ClassFolders, NO_CLASS_FOLDERS, classes_in_split, folders_in_keys};
pub(super) use locate::{Layout, Tables};
pub(super) use partitions::Partitions;
pub(super) use paths::{CONTENT, Link};
pub(crate) use splits::one_split;
pub(super) use splits::select_by_folders;
