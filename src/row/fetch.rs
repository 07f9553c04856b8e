//! What a source can use while it fetches: shared blocks, and the worker threads.

use super::rows::Rows;
use crate::error::{Error, Result, guarded};
use crate::exec::{Laps, TakeCells, scatter};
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
    #[cfg(feature = "arrow")]
    pub(crate) fn stays_in_blocks(&self) -> bool {
        self.cells.iter().any(Option::is_some)
    }

    /// Runs the part of a fetch that decodes on a worker.
    pub(crate) async fn decode<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let each = |work: &TakeCells<_>, _, laps: &mut Laps| {
            let output = guarded("decode", work.take(0)?);
            laps.lap(crate::stats::Part::Load);
            output
        };
        let work = TakeCells::new(vec![Ok(work)]);
        scatter(self.run(), &Arc::default(), 1, work, each, |_, mut outputs| outputs.remove(0))
            .await?
    }
}
