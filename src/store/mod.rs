//! Where bytes come from: local folders and object stores, behind one interface.

mod backend;
mod build_lock;
mod checkpoint_file;
#[cfg(feature = "_cloud")]
mod cloud;
mod connect;
mod descriptors;
mod envelope;
mod files;
mod listed;
mod listing;
mod local;
mod location;
mod paths;
mod pattern;
mod reader;
mod remote;
mod saved;
mod select;
mod small_file;
mod spill;
mod split;
mod stored_file;
mod tables;
mod url;

pub(crate) use backend::Store;
pub(crate) use build_lock::{BuildLock, Turn};
pub(crate) use envelope::Envelope;
pub(crate) use files::{cache_folder, replace as replace_file, temporary_beside};
pub use listed::Files;
pub(crate) use listing::{Listing, ListingBuilder, Object, is_hidden};
pub use location::Location;
pub(crate) use paths::resolve_path;
pub(crate) use reader::Reader;
pub use saved::SavedListing;
pub(crate) use select::Selection;
pub(crate) use spill::{Spill, SpillVec};
pub(crate) use stored_file::StoredFile;
pub(crate) use tables::{MappedTable, Span, StoredListing, StoredSubset, TableKey, TableWriter};
