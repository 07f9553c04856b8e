//! The file formats that hold records. Each implements [`Format`], and has a line in `registry`.

mod arrays;
#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "arrow")]
mod columnar;
mod compression;
mod contiguous;
mod csv;
mod documents;
mod extents;
mod groups;
mod index;
mod indexer;
mod input;
mod interface;
mod json;
mod list;
mod mds;
mod names;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod registry;
mod shards;
mod sheet;
mod sheets;
mod tar;
mod text;
mod window;
mod zip;

pub(crate) use arrays::split_in;
pub(crate) use compression::without_compression_suffix;
pub(crate) use documents::{Cursor, Document, Framing, TextFormat, TextShards};
pub(crate) use groups::of_files as file_groups;
pub(crate) use index::{Column, Stamp};
pub(crate) use indexer::{Mode, stamp, still_holds};
pub(crate) use input::{Input, Options, SplitChoice, Unpaired};
pub(crate) use interface::{Format, Precedence, Table};
pub(crate) use json::begins_like_json;
pub(crate) use names::{is_path_name, media_kind, plain_name, usual_split};
pub(crate) use open::Opening;
pub(crate) use registry::{FORMATS, format_by_content, format_by_name, format_called};
pub(crate) use sheet::RowHasher;
