//! An object's version, as the 64 bits that a listing stores.

use object_store::ObjectMeta;
use xxhash_rust::xxh3::xxh3_64;

/// A hash of the ETag with the lowest bit set, or else the modification time in seconds, shifted
/// left so that the lowest bit is clear.
pub(super) fn version(meta: &ObjectMeta) -> u64 {
    match &meta.e_tag {
        // Some servers quote the ETag in replies but not in listings.
        Some(tag) => xxh3_64(tag.trim_start_matches("W/").trim_matches('"').as_bytes()) | 1,
        None => (meta.last_modified.timestamp() as u64) << 1,
    }
}

pub(super) fn same_version(listed: u64, now: &ObjectMeta) -> bool {
    match listed {
        0 => true,
        tag if tag & 1 == 1 => now.e_tag.is_none() || version(now) == tag,
        // Listings and replies round the time differently.
        time => (time >> 1).abs_diff(now.last_modified.timestamp() as u64) <= 1,
    }
}
