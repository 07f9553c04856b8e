//! One file that is being opened, and the user's settings for reading it.

use super::compression::{Compression, decompressed};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Object, Reader, Store};
use std::io::Read;
use std::sync::Arc;

/// `None` leaves a choice to the file's content.
#[derive(Clone, serde::Serialize)]
pub(crate) struct Options {
    pub header: Option<bool>,
    pub delimiter: Option<char>,
    pub quoting: Option<bool>,
    /// A header is known by this name too.
    pub path_column: Option<String>,
    /// Whether the user has named the format, so that the content may not overrule it.
    pub is_format_given: bool,
    pub max_inflated_bytes: u64,
    /// Whether Parquet's blocks are runs of pages, rather than row groups. No index depends on it.
    #[serde(skip)]
    pub has_page_blocks: bool,
    /// No index depends on it.
    #[serde(skip)]
    pub grouping: Grouping,
    /// The paths of the fields that the user reads, if they are known. In a file of arrays, the others
    /// may be of any length. No index depends on it.
    #[serde(skip)]
    pub arrays: Option<Vec<String>>,
    /// For the splits among one file's arrays. No index depends on it.
    #[serde(skip)]
    pub split: SplitChoice,
}

#[derive(Clone, serde::Serialize)]
pub(crate) enum SplitChoice {
    None,
    Named(String),
    /// `train`, or else any.
    First,
    All,
}

/// How files are joined into samples.
#[derive(Clone, Default, serde::Serialize)]
pub(crate) struct Grouping {
    /// Each field with the pattern of its files. If there are none, the extensions are the fields.
    pub patterns: Vec<(String, String)>,
    pub unpaired: Unpaired,
}

/// What becomes of a sample that lacks one of its files.
#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Unpaired {
    #[default]
    Fail,
    Skip,
    Keep,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            header: None,
            delimiter: None,
            quoting: None,
            path_column: None,
            is_format_given: false,
            max_inflated_bytes: 1 << 30,
            has_page_blocks: false,
            grouping: Grouping::default(),
            arrays: None,
            split: SplitChoice::None,
        }
    }
}

/// Fails if `what` would take more than `limit` bytes once decompressed.
pub(super) fn check_inflated(what: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let problem = format!("{what} inflates to more than the limit of {limit} bytes");
    Err(Error::new(ErrorKind::Limit, problem)
        .help("`Records::max_inflated_bytes` raises the limit"))
}

/// Its methods block the calling thread.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub store: &'a Store,
    pub object: Object<'a>,
    pub options: &'a Options,
}

impl Input<'_> {
    pub(super) fn place(&self) -> String {
        self.store.locate(&self.object.key())
    }

    /// The file's content, decompressed if its first bytes say so. Each request to a server asks
    /// for `read_ahead` bytes.
    pub(super) fn content(
        &self,
        read_ahead: u64,
    ) -> Result<(Option<Compression>, Box<dyn Reader>)> {
        decompressed(self.store.reader(self.object, read_ahead, Arc::default())?)
    }

    /// Enough of the content to tell its format.
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.content(64 << 10)?.1.take(1024).read_to_end(&mut head)?;
        Ok(head)
    }

    /// The error for a file that has to be read by ranges, but has been compressed as a whole.
    pub(super) fn explain_compression(&self, error: Error) -> Error {
        match self.content(Compression::MAGIC_LEN) {
            Ok((Some(compression), _)) if error.kind() == ErrorKind::Corrupt => {
                Error::corrupt(format!("it is compressed as a whole, with {compression}, which is not supported for this format"))
                    .help("decompress it")
            }
            _ => error,
        }
    }
}
