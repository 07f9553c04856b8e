//! The memory behind arrays, and the pool that reuses it.

use crate::error::{Error, Result};
use crate::sync::lock;
use std::any::Any;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

/// A cache line, and the widest SIMD register.
const ALIGN: usize = 64;

/// Initialised bytes, with whatever keeps them alive.
pub(crate) struct Memory {
    start: NonNull<u8>,
    owner: Box<dyn Any + Send>,
}

// SAFETY: a `Memory` is the only handle to its bytes, and its owner is `Send`.
unsafe impl Send for Memory {}
// SAFETY: a shared reference gives out the address and the owner's type alone.
unsafe impl Sync for Memory {}

impl Memory {
    /// # Safety
    /// The bytes at `start` must be initialised, stay valid, and be used by nobody else, while
    /// `owner` lives.
    pub unsafe fn new(start: NonNull<u8>, owner: impl Any + Send) -> Self {
        Self { start, owner: Box::new(owner) }
    }

    pub fn from_vec<E: Send + 'static>(mut values: Vec<E>) -> Self {
        let start = NonNull::new(values.as_mut_ptr()).expect("a vector's pointer is never null");
        // SAFETY: moving a vector leaves its elements where they are.
        unsafe { Self::new(start.cast(), values) }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    #[cfg(feature = "tch")]
    pub fn is_owned_by<T: Any>(&self) -> bool {
        self.owner.is::<T>()
    }

    /// The owner, if it is a `T`.
    pub fn into_owner<T: Any>(self) -> Result<T, Self> {
        let Self { start, owner } = self;
        owner.downcast().map(|owner| *owner).map_err(|owner| Self { start, owner })
    }
}

/// Hands out batch memory, with any content.
///
/// # Safety
/// `allocate` must give at least `bytes` initialised bytes, aligned for any element. Arrays make
/// slices of them without a check.
pub(crate) unsafe trait Allocator: Send + Sync {
    fn allocate(&self, bytes: usize) -> Result<Memory>;
}

/// Takes buffers back when their arrays are dropped. A fresh buffer would cost a page fault for
/// every 4 kB, in every batch.
#[derive(Default)]
pub(crate) struct BufferPool(Arc<FreeList>);

#[derive(Default)]
struct FreeList {
    idle: Mutex<VecDeque<Vec<u8>>>,
    largest: AtomicUsize,
}

struct PooledBuffer {
    buffer: Vec<u8>,
    home: Weak<FreeList>,
}

impl FreeList {
    /// Below this size the system allocator reuses memory well enough.
    const SMALL: usize = 64 << 10;
    /// How much may lie idle, in units of the largest buffer.
    const SPARE: usize = 4;
    /// Or this much, because many small steps are under way at once.
    const SPARE_BYTES: usize = 32 << 20;

    fn take(&self, bytes: usize) -> Option<Vec<u8>> {
        let fits = |buffer: &Vec<u8>| (bytes..=bytes.saturating_mul(2)).contains(&buffer.len());
        let mut idle = lock(&self.idle);
        let found = idle.iter().rposition(fits).and_then(|place| idle.remove(place));
        self.trim(idle, Self::SPARE);
        found
    }

    /// This runs on the training thread, where unmapping a batch would take milliseconds. So a
    /// moderate surplus is left for the worker that next takes a buffer.
    fn put(&self, buffer: Vec<u8>) {
        self.largest.fetch_max(buffer.len(), Ordering::Relaxed);
        let mut idle = lock(&self.idle);
        idle.push_back(buffer);
        self.trim(idle, 2 * Self::SPARE);
    }

    fn trim(&self, mut idle: MutexGuard<VecDeque<Vec<u8>>>, spare: usize) {
        let limit =
            self.largest.load(Ordering::Relaxed).saturating_mul(spare).max(Self::SPARE_BYTES);
        let mut surplus = Vec::new();
        while idle.iter().map(Vec::len).sum::<usize>() > limit {
            surplus.extend(idle.pop_front());
        }
        // The surplus is freed after this, so that no other thread waits for it.
        drop(idle);
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if let Some(free_list) = self.home.upgrade() {
            free_list.put(std::mem::take(&mut self.buffer));
        }
    }
}

// SAFETY: a buffer is zeroed when it is made, and has `ALIGN` bytes to spare for the alignment.
unsafe impl Allocator for BufferPool {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let padded = bytes.saturating_add(ALIGN);
        let pooled = bytes >= FreeList::SMALL;
        let mut buffer = match pooled.then(|| self.0.take(padded)).flatten() {
            Some(buffer) => buffer,
            // A little more lets it serve the next batch, if that is a little wider.
            None => bytemuck::allocation::try_zeroed_vec(padded.saturating_add(padded / 16))
                .map_err(|()| Error::out_of_memory(format!("an array of {bytes} bytes")))?,
        };
        let skip = buffer.as_ptr().addr().wrapping_neg() % ALIGN;
        let start = NonNull::from(&mut buffer[skip..]).cast();
        let home = if pooled { Arc::downgrade(&self.0) } else { Weak::new() };
        // SAFETY: the pooled buffer owns the vector, whose bytes do not move with it.
        Ok(unsafe { Memory::new(start, PooledBuffer { buffer, home }) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_aligned_and_reused_but_not_hoarded() {
        let pool = BufferPool::default();
        let first = pool.allocate(1 << 20).unwrap();
        assert_eq!(first.start().addr().get() % ALIGN, 0);
        // SAFETY: the memory is a megabyte long.
        unsafe { first.start().write(7) };
        drop(first);
        let again = pool.allocate(1 << 20).unwrap();
        // SAFETY: as above.
        assert_eq!(unsafe { again.start().read() }, 7);

        let many: Vec<_> = (0..20).map(|_| pool.allocate(16 << 20).unwrap()).collect();
        drop(many);
        assert_eq!(lock(&pool.0.idle).len(), 2 * FreeList::SPARE);
        let _next = pool.allocate(16 << 20).unwrap();
        assert_eq!(lock(&pool.0.idle).len(), FreeList::SPARE);
    }
}
