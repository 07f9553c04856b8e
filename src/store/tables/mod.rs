//! Mapped tables: what opening a dataset works out, built by one process of a host and then mapped
//! by all of them, in this run and in later ones.

mod file;
mod key;
mod listings;
mod slot;

pub(crate) use file::{MappedTable, Span, TableWriter};
pub(crate) use key::TableKey;
pub(super) use listings::shared_while_listing;
pub(crate) use listings::{StoredListing, StoredSubset};
