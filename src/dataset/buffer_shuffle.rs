//! The shuffle for streams that cannot be read by index.

use crate::error::Result;
use crate::rng::{Key, Purpose};
use async_stream::try_stream;
use futures::TryStreamExt;
use futures::stream::BoxStream;

pub(super) fn buffer_shuffle<T: Send + 'static>(
    mut items: BoxStream<'static, Result<T>>,
    size: usize,
    seed: u64,
) -> BoxStream<'static, Result<T>> {
    Box::pin(try_stream! {
        let mut rng = Key::new(seed, 0, Purpose::Buffer).rng();
        let mut buffer = Vec::new();
        while let Some(item) = items.try_next().await? {
            buffer.push(item);
            if buffer.len() == size {
                yield buffer.swap_remove(rng.below(size as u64) as usize);
            }
        }
        while !buffer.is_empty() {
            yield buffer.swap_remove(rng.below(buffer.len() as u64) as usize);
        }
    })
}
