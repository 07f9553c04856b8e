//! Reads the lengths of a dataset's samples.

use super::sequence::Sequence;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::plan::Lengths;
use crate::record::Record;
use crate::store::{SpillVec, TableWriter};

impl Lengths {
    /// Counts each sample's tokens, in one blocking pass.
    pub fn of(sequences: &Dataset<Sequence>) -> Result<Self> {
        Self::from_scan(sequences, |sequence| {
            u32::try_from(sequence.tokens.len()).map_err(Error::corrupt)
        })
    }

    /// Reads them from an integer field such as `length`, in one blocking pass. For Parquet, open
    /// the records with only that [column](crate::Records::columns), and no token is decoded.
    pub fn of_field(records: &Dataset<Record>, name: &str) -> Result<Self> {
        let name = name.to_owned();
        Self::from_scan(records, move |record| {
            record.check_column(&name).and_then(|()| record.get(&name))
        })
    }

    fn from_scan<T: Send + 'static>(
        dataset: &Dataset<T>,
        len: impl Fn(T) -> Result<u32> + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut lengths = SpillVec::default();
        dataset.scan(len, |len| lengths.push(len))?;
        lengths.finish().map(Self::of_values)
    }

    /// The lengths that `measure` gives for `dataset`, saved in the cache folder under `tag`. One
    /// process of a host calls `measure`; the others, and later runs, map its result. It blocks.
    ///
    /// Other data or another subset is measured again. The tag stands for what forebay cannot see:
    /// your tokenizer, `measure` and other closures, linked files, and data in memory or in a store
    /// that gives it no versions.
    ///
    /// ```no_run
    /// use forebay::{Records, tokens::Lengths};
    ///
    /// let cells = Records::open("cells").blocking()?.sequences("input_ids");
    /// let lengths = Lengths::saved(&cells, "v1", || Lengths::of(&cells))?;
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn saved<T: Send + 'static>(
        dataset: &Dataset<T>,
        tag: &str,
        measure: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        let build = || {
            let Self { values, hash, longest, cap } = measure()?;
            let (values, table) = TableWriter::of(&values);
            Ok(((values, hash, longest, cap), table))
        };
        let ((values, hash, longest, cap), table) =
            dataset.scan_key("lengths-1", tag)?.get_or_build(build)?;
        Ok(Self { values: table.get(values)?, hash, longest, cap })
    }
}
