//! The `Source` trait, and the first stage of every dataset.

use super::stage::{Fetch, Loaded, Reader};
use crate::error::{Result, guarded};
use crate::exec::runtime::caught;
use crate::plan::Block;
use crate::row::{Catalog, Row, Rows, SOURCE};
use crate::stats::{Activity, Part};
use futures::FutureExt;
use std::sync::Arc;
use tracing::Instrument;

/// Numbered samples that can be read in any order.
///
/// Reading has two phases. [`fetch`](Self::fetch) runs on the I/O runtime, well ahead of need,
/// and gets the bytes of many samples at once. [`load`](Self::load) runs on a worker thread and
/// makes one sample. A source that reads local files or computes its samples does everything in
/// `load`.
///
/// ```
/// use forebay::{Dataset, Result, Row, Rows, Source};
///
/// struct Squares(u64);
///
/// impl Source for Squares {
///     type Sample = u64;
///     type Fetched = ();
///
///     fn len(&self) -> u64 {
///         self.0
///     }
///
///     async fn fetch(&self, _: &Rows) -> Result<()> {
///         Ok(())
///     }
///
///     fn load(&self, _: &(), row: &mut Row) -> Result<u64> {
///         Ok(row.index().pow(2))
///     }
/// }
///
/// let squares: Vec<u64> = Dataset::new(Squares(4)).blocking().collect::<Result<_>>()?;
/// assert_eq!(squares, [0, 1, 4, 9]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[expect(clippy::len_without_is_empty)]
pub trait Source: Send + Sync + 'static {
    /// One sample.
    type Sample: Send + 'static;

    /// What `fetch` leaves for `load`, such as a `Vec<Bytes>` to be indexed by [`Row::slot`].
    type Fetched: Send + Sync + 'static;

    /// The number of samples. It must not change.
    fn len(&self) -> u64;

    /// Gets what `rows` need from the network. It must not block or compute at length.
    ///
    /// An error ends the stream. To have one bad sample replaced, report it from `load`.
    fn fetch(&self, rows: &Rows) -> impl Future<Output = Result<Self::Fetched>> + Send;

    /// Makes the sample of one of the fetched rows. It is called at most once for each.
    ///
    /// Return [`Error::corrupt`](crate::Error::corrupt) if the sample's content is bad.
    fn load(&self, fetched: &Self::Fetched, row: &mut Row) -> Result<Self::Sample>;

    /// A hash of the data, the same wherever it is stored. A checkpoint is refused under another
    /// fingerprint or length.
    fn fingerprint(&self) -> u64 {
        0
    }

    /// A name for a sample that is the same wherever the data is stored. The default is its index.
    fn key(&self, index: u64) -> String {
        index.to_string()
    }

    /// Where a person would find a sample, for messages. The default is its key.
    fn locate(&self, index: u64) -> String {
        self.key(index)
    }

    /// About how many bytes a sample takes in memory, for the memory budget; 0 if unknown.
    fn bytes(&self, index: u64) -> u64 {
        let _ = index;
        0
    }

    /// The runs of samples that are cheaper to read together, in order and covering them all; by
    /// default there are none. With them, [`Rows::block`] shares one read among many rows.
    fn blocks(&self) -> Vec<Block> {
        vec![]
    }

    /// A sample's class, if that is known without reading it.
    fn label(&self, index: u64) -> Option<i64> {
        let _ = index;
        None
    }

    /// The names of the classes, in the order of their labels, if the samples have any.
    fn classes(&self) -> &[String] {
        &[]
    }
}

impl<S: Source> Catalog for S {
    fn len(&self) -> u64 {
        Source::len(self)
    }
    fn label(&self, index: u64) -> Option<i64> {
        Source::label(self, index)
    }
    fn fingerprint(&self) -> u64 {
        Source::fingerprint(self)
    }

    fn key(&self, index: u64) -> String {
        Source::key(self, index)
    }

    fn locate(&self, index: u64) -> String {
        Source::locate(self, index)
    }

    fn bytes(&self, index: u64) -> u64 {
        Source::bytes(self, index)
    }
}

/// Stands behind a dataset that could not be made.
pub(super) struct Empty<T>(pub std::marker::PhantomData<fn() -> T>);

impl<T: Send + 'static> Source for Empty<T> {
    type Sample = T;
    type Fetched = ();

    fn len(&self) -> u64 {
        0
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), _: &mut Row) -> Result<T> {
        unreachable!("it has no rows")
    }
}

const BEYOND_REPLACING: &str =
    "this is not one bad sample, so nothing can stand in; mend or leave out the file";

pub(super) fn reader<S: Source>(source: Arc<S>) -> Reader<S::Sample> {
    Arc::new(move |rows| {
        let (fetcher, loader, own) = (source.clone(), source.clone(), rows.clone());
        let fetch = async move { fetcher.fetch(&own).await };
        fetched(fetch, rows, move |fetched, row| loader.load(fetched, row))
    })
}

/// Awaits a source's first phase, and leaves the second to the workers.
pub(super) fn fetched<F: Send + Sync + 'static, T: Send + 'static>(
    fetch: impl Future<Output = Result<F>> + Send + 'static,
    rows: Arc<Rows>,
    load: impl Fn(&F, &mut Row) -> Result<T> + Send + Sync + 'static,
) -> Fetch<T> {
    async move {
        let fetch = caught(fetch).instrument(tracing::debug_span!("fetch"));
        let fetched = (rows.permit.awaiting(Activity::Fetch, fetch).await).map_err(|error| {
            error.in_stage("read").about(|| rows.name_all()).help_instead(BEYOND_REPLACING)
        })?;
        Ok(Loaded::lazy(move |slot, laps| {
            let sample = guarded("read", || load(&fetched, &mut rows.row(slot, SOURCE)));
            laps.lap(Part::Load);
            sample
        }))
    }
    .boxed()
}
