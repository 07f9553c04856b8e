//! `Dataset::par_map`, `try_par_map` and `par_map_async`

use super::samples::Dataset;
use super::stage::{self, Stage};
use crate::error::{Error, Result};
use crate::row::{Row, Rows, SOURCE};
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Transforms each sample on the worker threads, keeping their order.
    ///
    /// Take any randomness from [`Row::rng`], and the output is reproducible. A panic becomes an
    /// error. In `map`, `?` takes forebay's errors, I/O errors, and those of parsing numbers, text and
    /// JSON; [`try_par_map`](Self::try_par_map) takes any.
    #[doc(alias = "map")]
    pub fn par_map<U: Send + 'static>(
        self,
        map: impl Fn(T, &mut Row) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let stage = stage::on_workers(self.last_stage + 1, map);
        self.then_stage("par_map", stage)
    }

    /// As [`par_map`](Self::par_map), for a closure in which `?` takes an error of any type. One of
    /// forebay's keeps its kind, and any other ends the stream as [`Error::other`] does.
    ///
    /// ```
    /// use std::net::Ipv4Addr;
    ///
    /// let texts = forebay::Dataset::from_vec(vec!["10.0.0.7"]);
    /// let octets = texts.try_par_map(|text, _| Ok(text.parse::<Ipv4Addr>()?.octets()));
    /// assert_eq!(octets.blocking().next().unwrap()?, [10, 0, 0, 7]);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn try_par_map<U: Send + 'static>(
        self,
        map: impl Fn(T, &mut Row) -> Result<U, Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        self.par_map(move |sample, row| map(sample, row).map_err(Error::from))
    }

    /// Transforms each sample with an async closure, many [at once](Self::concurrency), keeping
    /// their order. It runs on forebay's tokio runtime, so it must not block.
    pub fn par_map_async<U, F>(
        self,
        map: impl Fn(T, Row) -> F + Send + Sync + 'static,
    ) -> Dataset<U>
    where
        U: Send + 'static,
        F: Future<Output = Result<U>> + Send + 'static,
    {
        let stage = stage::on_runtime(self.last_stage + 1, map);
        self.then_stage("par_map_async", stage)
    }

    /// Makes `convert`, which gets each sample's index too, a part of the source, whose classes become `classes`.
    pub(crate) fn converted<U: Send + 'static>(
        mut self,
        classes: Vec<String>,
        convert: impl Fn(T, u64) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.recipe.classes = classes.into();
        let stage = stage::on_workers(SOURCE, move |sample, row| convert(sample, row.index()));
        let mut converted = self.then_stage("convert", stage);
        converted.last_stage -= 1;
        converted
    }

    fn then_stage<U: Send + 'static>(self, name: &str, stage: Stage<T, U>) -> Dataset<U> {
        let before = self.reader;
        let reader = Arc::new(move |rows: Arc<Rows>| stage(before(rows.clone()), rows));
        Dataset::from_parts(self.lazy.retype(name), self.recipe, reader, self.last_stage + 1)
    }
}
