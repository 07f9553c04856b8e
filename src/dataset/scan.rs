//! One pass over a whole dataset, to learn something of it.

use super::samples::Dataset;
use crate::error::{Error, Result};
use crate::plan::Order;

impl<T: Send + 'static> Dataset<T> {
    /// Gives `take` what `look` makes of each sample, once and before any shuffle, whatever the
    /// rank. It blocks.
    pub(crate) fn scan<U: Send + 'static>(
        &self,
        look: impl Fn(T) -> Result<U> + Send + Sync + 'static,
        mut take: impl FnMut(U),
    ) -> Result<()> {
        let mut all = self.clone().on_corrupt(Default::default());
        if !all.recipe.order.base.is_fixed() {
            return Err(Error::config("the dataset's samples change from epoch to epoch")
                .help("read each dataset before `mix`, `resize` or `weighted`"));
        }
        all.recipe.order = Order::new(all.recipe.order.base);
        let remedy = |error: Error| {
            error.help_instead("every sample is read here, so mend it or filter it out")
        };
        for batch in all.converted(vec![], move |sample, _| look(sample)).batch(1024).blocking() {
            batch.map_err(remedy)?.into_inner().into_iter().for_each(&mut take);
        }
        Ok(())
    }
}
