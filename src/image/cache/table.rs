//! A hash table that any thread of any process can add to, without a lock. Nothing is ever removed,
//! since each epoch visits every picture once, and no choice of them would be better than another.
//!
//! The memory holds a count of the bytes in use, the slots, and then the values. A process that is
//! killed while it adds a value loses only that value.

use super::segment::{RESERVED, Segment};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The count lies in the first cache line, and each value begins on one.
const LINE: usize = 64;
/// There is a slot for each this many bytes. A picture of 28 by 28 takes over twice as many.
const BYTES_PER_SLOT: usize = 1024;
const MAX_PROBES: usize = 64;
pub(super) const MIN_BYTES: usize = LINE;

/// The two halves of the key, and where the value begins. The first and the last are 0 until they are set.
type Slot = [AtomicU64; 3];

pub(super) struct Table {
    segment: Segment,
    slots: usize,
    /// Where the values begin.
    values: usize,
}

pub(in crate::image) enum Entry<'a> {
    Occupied(&'a [u8]),
    /// It is the caller's to fill. If it does not, nobody will try again.
    Vacant(Vacant<'a>),
    /// There is no room, or someone else has taken it on.
    Unavailable,
}

pub(in crate::image) struct Vacant<'a> {
    table: &'a Table,
    slot: &'a Slot,
}

impl Table {
    /// The segment is zero, or holds such a table.
    pub fn new(segment: Segment) -> Self {
        let slots = segment.len() / BYTES_PER_SLOT;
        Self { segment, slots, values: (LINE + slots * size_of::<Slot>()).next_multiple_of(LINE) }
    }

    fn header(&self) -> (&AtomicU64, &[Slot]) {
        let start = self.segment.start();
        // SAFETY: both lie within the segment, are aligned, and are only ever used as atomics.
        unsafe {
            (
                &*start.add(RESERVED).cast(),
                std::slice::from_raw_parts(start.add(LINE).cast(), self.slots),
            )
        }
    }

    pub fn used_bytes(&self) -> u64 {
        self.header().0.load(Relaxed)
    }

    /// The count after `len` more bytes, if they fit.
    fn grown(&self, used: u64, len: usize) -> Option<u64> {
        let after = used.checked_add(len.checked_next_multiple_of(LINE)? as u64)?;
        (after <= (self.segment.len() - self.values) as u64).then_some(after)
    }

    /// `len` is the value's length, which follows from the key.
    pub fn entry(&self, key: u128, len: usize) -> Entry<'_> {
        let (high, low, slots) = ((key >> 64) as u64 | 1, key as u64, self.header().1);
        let (before, after) = slots.split_at(low as usize % slots.len().max(1));
        for slot in after.iter().chain(before).take(MAX_PROBES) {
            let mut found = slot[0].load(Relaxed);
            if found == 0 {
                if self.grown(self.used_bytes(), len).is_none() {
                    break;
                }
                match slot[0].compare_exchange(0, high, Relaxed, Relaxed) {
                    Ok(_) => {
                        slot[1].store(low, Relaxed);
                        return Entry::Vacant(Vacant { table: self, slot });
                    }
                    Err(other) => found = other,
                }
            }
            if found == high {
                let start = slot[2].load(Acquire) as usize;
                let is_ready = start >= self.values && slot[1].load(Relaxed) == low;
                if !is_ready || start.saturating_add(len) > self.segment.len() {
                    break;
                }
                // SAFETY: it lies within the segment, and is not written once its start is set.
                let value =
                    unsafe { std::slice::from_raw_parts(self.segment.start().add(start), len) };
                return Entry::Occupied(value);
            }
        }
        Entry::Unavailable
    }
}

impl<'a> Vacant<'a> {
    /// Gives the table's copy, unless others have taken the room meanwhile.
    pub fn insert(self, value: &[u8]) -> Option<&'a [u8]> {
        let Self { table, slot } = self;
        let grow = |used| table.grown(used, value.len());
        let start =
            table.values + table.header().0.fetch_update(Relaxed, Relaxed, grow).ok()? as usize;
        // SAFETY: these bytes lie within the segment, and the count has given them to nobody else.
        let copy = unsafe {
            let copy = table.segment.start().add(start);
            copy.copy_from_nonoverlapping(value.as_ptr(), value.len());
            std::slice::from_raw_parts(copy, value.len())
        };
        slot[2].store(start as u64, Release);
        Some(copy)
    }
}
