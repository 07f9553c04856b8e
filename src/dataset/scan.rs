//! One pass over a whole dataset, to learn something of it.

use super::samples::Dataset;
use crate::error::{Error, Result};
use crate::plan::{Order, unmoved};
use crate::store::TableKey;

impl<T: Send + 'static> Dataset<T> {
    /// Gives `take` what `look` makes of each sample, once and in the order of the identities, whatever the
    /// rank. It blocks.
    pub(crate) fn scan<U: Send + 'static>(
        &self,
        look: impl Fn(T) -> Result<U> + Send + Sync + 'static,
        mut take: impl FnMut(U),
    ) -> Result<()> {
        let mut all = self.clone().on_corrupt(Default::default());
        all.recipe.order = Order::new(unmoved(&all.recipe.order.base)?);
        let remedy = |error: Error| {
            error.help_instead("every sample is read here, so mend it or filter it out")
        };
        for batch in all.converted(vec![], move |sample, _| look(sample)).batch(1024).blocking() {
            batch.map_err(remedy)?.into_inner().into_iter().for_each(&mut take);
        }
        Ok(())
    }

    /// Notes that the samples are about to be converted, so that what is saved for one conversion is
    /// not taken for another's.
    pub(crate) fn derived(mut self, kind: &str, setting: &str) -> Self {
        let tables = &mut self.recipe.provenance.tables;
        *tables = tables.vouched_for().named(kind, &setting);
        self
    }

    /// The key of a table of `kind` that such a pass makes with the closures that `tag` stands for.
    pub(crate) fn scan_key(&self, kind: &str, tag: &str) -> Result<TableKey> {
        self.lazy.check()?;
        let (base, provenance) = (unmoved(&self.recipe.order.base)?, &self.recipe.provenance);
        let state = (
            base.fingerprint(self.recipe.catalog.fingerprint()),
            provenance.salt,
            provenance.content,
        );
        Ok(provenance
            .tables
            .vouched_for()
            .named(kind, &(tag, base.len()))
            .at(&state)
            .shared_if(true))
    }
}
