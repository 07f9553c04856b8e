//! All the formats, and which of them a file has.

use super::compression::without_compression_suffix;
use super::input::Input;
use super::interface::{Format, Precedence};
use super::names::strip_extension;
use crate::error::Result;

pub(crate) static FORMATS: [&dyn Format; 13] = [
    &super::tar::Tar,
    #[cfg(feature = "parquet")]
    &super::parquet::Parquet,
    #[cfg(not(feature = "parquet"))]
    &not_built::NotBuilt(
        "parquet",
        &[(".parquet", Precedence::Shards), (".pq", Precedence::Shards)],
    ),
    #[cfg(feature = "arrow")]
    &super::arrow::Arrow,
    #[cfg(not(feature = "arrow"))]
    &not_built::NotBuilt(
        "arrow",
        &[(".arrow", Precedence::Shards), (".feather", Precedence::Shards)],
    ),
    &super::csv::Csv,
    &super::json::Json,
    &super::list::List,
    &super::arrays::NPY,
    &super::arrays::NPZ,
    &super::arrays::SAFETENSORS,
    &super::arrays::IDX,
    &super::arrays::CIFAR,
    &super::mds::Mds,
    &super::zip::Zip,
];

pub(crate) fn format_called(name: &str) -> Option<&'static dyn Format> {
    FORMATS.iter().copied().find(|format| format.name() == name)
}

/// The format that a file's name suggests.
pub(crate) fn format_by_name(name: &[u8]) -> Option<(&'static dyn Format, Precedence)> {
    let name = without_compression_suffix(name);
    FORMATS.iter().find_map(|&format| {
        let mut extensions = format.extensions().iter();
        extensions
            .find(|known| strip_extension(name, known.0).is_some())
            .map(|known| (format, known.1))
    })
}

/// The format that a file's first bytes show. It blocks.
pub(crate) fn format_by_content(input: Input) -> Result<Option<&'static dyn Format>> {
    let head = input.head()?;
    Ok(FORMATS.iter().copied().find(|format| format.recognises(&head)))
}

#[cfg(not(feature = "parquet"))]
mod not_built {
    use crate::error::{Error, Result};
    use crate::format::index::ShardIndex;
    use crate::format::input::Input;
    use crate::format::interface::{Format, Precedence, Table};
    use crate::format::shards::Shards;
    use std::sync::Arc;

    /// Stands in for a format whose feature is off, so that its files are not passed over.
    pub struct NotBuilt(pub &'static str, pub &'static [(&'static str, Precedence)]);

    impl NotBuilt {
        fn error(&self) -> Error {
            Error::config(format!("forebay was built without its feature `{}`", self.0))
        }
    }

    impl Format for NotBuilt {
        fn name(&self) -> &'static str {
            self.0
        }

        fn extensions(&self) -> &'static [(&'static str, Precedence)] {
            self.1
        }

        fn recognises(&self, head: &[u8]) -> bool {
            head.starts_with(if self.0 == "parquet" { b"PAR1" } else { b"ARROW1" })
        }

        fn index(&self, _: Input) -> Result<ShardIndex> {
            Err(self.error())
        }

        fn read(&self, _: Shards) -> Result<Arc<dyn Table>> {
            Err(self.error())
        }
    }
}
