//! Serves a range from the disk cache, and fetches the chunks that it lacks.

use super::cache::{CHUNK, DiskCache};
use crate::error::Result;
use crate::exec::runtime;
use crate::store::listing::Object;
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

/// `object` must have a version, and `range` must not be empty.
pub(super) async fn read<F: Future<Output = Result<Bytes>>>(
    cache: &Arc<DiskCache>,
    object: Object<'_>,
    range: Range<u64>,
    fetch: impl Fn(Range<u64>) -> F,
) -> Result<Bytes> {
    let first = range.start / CHUNK;
    let keys: Vec<_> = (first..range.end.div_ceil(CHUNK)).map(|c| cache.key(object, c)).collect();
    let (reader, wanted) = (cache.clone(), keys.clone());
    let mut chunks: Vec<_> =
        runtime::blocking(move || Ok(wanted.into_iter().map(|key| reader.get(key)).collect()))
            .await?;

    // Each run of missing chunks takes one request.
    while let Some(from) = chunks.iter().position(Option::is_none) {
        let to = from + chunks[from..].iter().take_while(|chunk| chunk.is_none()).count();
        let [start, end] = [from, to].map(|chunk| object.size.min((first + chunk as u64) * CHUNK));
        let fetched = fetch(start..end).await?;
        let fresh: Vec<_> = fetched.chunks(CHUNK as usize).map(|c| fetched.slice_ref(c)).collect();
        chunks.splice(from..to, fresh.iter().cloned().map(Some));
        let (writer, keys) = (cache.clone(), keys[from..to].to_vec());
        runtime::blocking(move || {
            keys.into_iter().zip(fresh).for_each(|(key, chunk)| writer.put(key, &chunk));
            Ok(())
        })
        .await?;
    }

    let (mut skip, len) = ((range.start % CHUNK) as usize, (range.end - range.start) as usize);
    if let [Some(whole)] = &chunks[..]
        && whole.len() == len
    {
        return Ok(whole.clone());
    }
    let mut bytes = Vec::with_capacity(len);
    for chunk in chunks.iter().flatten() {
        let part = &chunk[std::mem::take(&mut skip)..];
        bytes.extend_from_slice(&part[..part.len().min(len - bytes.len())]);
    }
    Ok(bytes.into())
}
