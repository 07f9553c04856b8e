//! Samples that are already in memory.

use crate::dataset::{Dataset, Source};
use crate::error::Result;
use crate::row::{Row, Rows};

struct InMemory<T>(Vec<T>);

impl<T: Clone + Send + Sync + 'static> Source for InMemory<T> {
    type Sample = T;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.0.len() as u64
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn load(&self, _: &(), row: &mut Row) -> Result<T> {
        Ok(self.0[row.index() as usize].clone())
    }
}

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
    /// A dataset of `samples`, each cloned when it is used. `collect()` makes one too.
    ///
    /// A checkpoint knows only their number; set a [`tag`](Self::tag) to tie it to their values.
    pub fn from_vec(samples: Vec<T>) -> Self {
        Self::new(InMemory(samples))
    }
}

impl<T: Clone + Send + Sync + 'static> FromIterator<T> for Dataset<T> {
    fn from_iter<I: IntoIterator<Item = T>>(samples: I) -> Self {
        Self::from_vec(samples.into_iter().collect())
    }
}
