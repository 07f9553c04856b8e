//! What a source can use while it fetches: shared blocks, and the worker threads.

use super::rows::Rows;
use crate::error::{Error, Result};
use crate::exec::on_worker;
use crate::stats::Part;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

impl Rows {
    /// The [block](crate::Source::blocks) that holds the sample in `slot`, or `None` if the order
    /// does not stay in blocks and the sample should be read alone.
    ///
    /// For the first row that needs a block, `read` is called with the indices to read: the
    /// block's, or a part of them. The result is kept until the order has moved on.
    pub async fn block<B: Any + Send + Sync, F: Future<Output = Result<B>>>(
        &self,
        slot: usize,
        read: impl FnOnce(Range<u64>) -> F,
    ) -> Result<Option<Arc<B>>> {
        let Some(Some(cell)) = self.cells.get(slot) else { return Ok(None) };
        let mut content = cell.content.lock().await;
        let block = match content.clone() {
            Some(block) => block,
            None => {
                let piece = cell.piece.start - self.offset..cell.piece.end - self.offset;
                content.insert(Arc::new(read(piece).await?)).clone()
            }
        };
        block.downcast().map(Some).map_err(|_| Error::config("a block was read as two types"))
    }

    /// Whether any row has a block.
    pub(crate) fn stays_in_blocks(&self) -> bool {
        self.cells.iter().any(Option::is_some)
    }

    /// Runs the part of a fetch that decodes on a worker.
    pub(crate) async fn decode<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        on_worker(self.run(), Part::Load, work).await
    }

    /// What a source keeps for the lane of the row in `slot`, if the row is in one. Unlike
    /// [`block`](Self::block) it does not wait, so steps reach it in the order of the plan.
    pub(crate) fn lane<S: Any + Default + Send + Sync>(&self, slot: usize) -> Option<Arc<S>> {
        let mut content = self.cells.get(slot)?.as_ref()?.content.try_lock()?;
        content.get_or_insert_with(|| Arc::new(S::default())).clone().downcast().ok()
    }

    /// The catalog of the dataset that these rows are read for, if it is a `C`.
    pub(crate) fn catalog<C: Any + Send + Sync>(&self) -> Option<Arc<C>> {
        (self.catalog.clone()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }
}
