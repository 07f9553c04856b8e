//! Samples that a closure makes from their index.

use crate::dataset::{ConcurrencyLimit, Dataset, Source};
use crate::error::Result;
use crate::exec::TakeCells;
use crate::row::{Phase, Row, Rows};
use futures::future::join_all;

struct FromFn<F> {
    len: u64,
    make: F,
}

impl<T: Send + 'static, F: Fn(u64) -> Result<T> + Send + Sync + 'static> Source for FromFn<F> {
    type Sample = T;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.len
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn load(&self, _: &(), row: &mut Row) -> Result<T> {
        (self.make)(row.index())
    }
}

struct FromAsyncFn<F> {
    len: u64,
    make: F,
    limit: ConcurrencyLimit,
}

impl<T, F, R> Source for FromAsyncFn<F>
where
    T: Send + 'static,
    F: Fn(u64) -> R + Send + Sync + 'static,
    R: Future<Output = Result<T>> + Send,
{
    type Sample = T;
    type Fetched = TakeCells<T>;

    fn len(&self) -> u64 {
        self.len
    }

    async fn fetch(&self, rows: &Rows) -> Result<TakeCells<T>> {
        let call = |(slot, index)| {
            self.limit.run(rows, slot, (Phase::Reading, "read"), move || (self.make)(index))
        };
        Ok(TakeCells::new(join_all(rows.indices().enumerate().map(call)).await))
    }

    fn load(&self, fetched: &TakeCells<T>, row: &mut Row) -> Result<T> {
        fetched.take(row.slot())
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// A dataset of `len` samples, which `make` computes or reads on the worker threads.
    ///
    /// ```
    /// let billion = forebay::Dataset::from_fn(1_000_000_000, |index| Ok(index * 2));
    /// assert_eq!(billion.blocking().nth(3).unwrap()?, 6);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn from_fn(len: u64, make: impl Fn(u64) -> Result<T> + Send + Sync + 'static) -> Self {
        Self::new(FromFn { len, make })
    }

    /// A dataset of `len` samples, which `fetch` gets many [at once](Self::concurrency) and ahead
    /// of need. It runs on forebay's tokio runtime, so it must not block.
    ///
    /// ```
    /// let rows = forebay::Dataset::from_async_fn(3, |index| async move { Ok(format!("row {index}")) });
    /// assert_eq!(rows.blocking().last().unwrap()?, "row 2");
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn from_async_fn<F>(len: u64, fetch: impl Fn(u64) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Self::new(FromAsyncFn { len, make: fetch, limit: ConcurrencyLimit::default() })
    }
}
