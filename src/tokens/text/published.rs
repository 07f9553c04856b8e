//! The token indexes that are stored beside the data.

use super::index::{ShardHeader, ShardTokens};
use crate::array::SharedSlice;
use crate::error::{ErrorKind, Result};
use crate::exec::runtime;
use crate::format::Stamp;
use crate::plan::TokenBlock;
use crate::store::{Envelope, Store, StoredFile};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const ENVELOPE: Envelope = Envelope { magic: b"FBAYTOKS", version: 1, name: "token index" };
pub(super) const FOLDER: &str = ".forebay/tokens";

/// By the names of their shards.
pub(super) type Entries = BTreeMap<String, (Stamp, ShardTokens)>;

#[derive(Serialize, Deserialize)]
struct Header {
    shard: Stamp,
    #[serde(flatten)]
    tokens: ShardHeader,
    blocks: usize,
}

/// What the index that was published last is for, so that another tokenizer is noticed.
#[derive(Serialize, Deserialize)]
pub(super) struct Latest {
    pub forebay_token_index: u32,
    pub tokenizer: String,
}

pub(super) fn encode(entries: &Entries) -> Result<Bytes> {
    let mut file = ENVELOPE.begin();
    for (shard, ShardTokens { header, blocks }) in entries.values() {
        let header = Header { shard: shard.clone(), tokens: header.clone(), blocks: blocks.len() };
        let mut header = serde_json::to_vec(&header).expect("the header is plain data");
        // The blocks are aligned, so that they can be used where they lie.
        let end = file.len() as usize + header.len();
        header.resize(header.len() + (end.next_multiple_of(8) - end), b' ');
        file.append(&(header.len() as u64).to_le_bytes());
        file.append(&header);
        file.append(bytemuck::cast_slice(blocks));
    }
    file.seal().finish()
}

fn entry(file: &Bytes, rest: &mut &[u8]) -> Option<(Stamp, ShardTokens)> {
    let len = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
    let Header { shard, tokens, blocks } =
        serde_json::from_slice(rest.split_off(..len.try_into().ok()?)?).ok()?;
    let blocks = rest.split_off(..blocks.checked_mul(size_of::<TokenBlock>())?)?;
    let blocks = SharedSlice::<TokenBlock>::new(file.slice_ref(blocks));
    let follows = |before: (u64, u64), block: &TokenBlock| {
        let tokens = block.end.checked_sub(before.0)?;
        ((1..1 << 34).contains(&tokens) && block.position > before.1 && block.end < 1 << 56)
            .then_some((block.end, block.position))
    };
    blocks.iter().try_fold((0, 0), follows)?;
    Some((shard, ShardTokens { header: tokens, blocks }))
}

fn decode(bytes: &Bytes) -> Result<Entries> {
    let (mut rest, mut entries) = (&bytes[ENVELOPE.open(bytes)?], Entries::new());
    while !rest.is_empty() {
        let entry = entry(bytes, &mut rest).ok_or_else(Envelope::damaged)?;
        entries.insert(entry.0.name.clone(), entry);
    }
    Ok(entries)
}

/// `None` if there is no such file, or if it may not be read, which is how a bucket says the same to
/// those who may not list it. Needs the I/O runtime.
pub(super) async fn find(store: &Store, name: &str) -> Result<Option<StoredFile>> {
    match StoredFile::in_store(store, name).await {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) => Ok(None),
        found => found
            .map(Some)
            .map_err(|error| error.context(format!("cannot read {}", store.locate(name)))),
    }
}

/// Needs the I/O runtime.
pub(super) async fn read(store: &Store, name: &str, file: &StoredFile) -> Result<Entries> {
    let read = async {
        let bytes = file.read().await?;
        runtime::blocking(move || decode(&bytes)).await
    };
    read.await.map_err(|error| error.context(format!("cannot read {}", store.locate(name))))
}
