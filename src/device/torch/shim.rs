//! Safe wrappers of shim.cpp.

use crate::array::{Allocator, Element, ElementType, Memory};
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::sync::lock;
use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use tch::{Kind, Tensor};
use torch_sys::C_tensor;

/// An object of libtorch's that only the shim looks into.
type Handle = *mut c_void;
type Callback = unsafe extern "C" fn(*mut c_void);
type Failure = *const c_char;

unsafe extern "C" {
    fn forebay_cuda_devices(count: &mut c_int) -> Failure;
    fn forebay_tensor_over(
        data: *mut u8,
        shape: *const i64,
        rank: usize,
        kind: c_int,
        owner: *mut c_void,
        release: Callback,
        tensor: &mut *mut C_tensor,
    ) -> Failure;
    fn forebay_pinned_new(
        stream: Handle,
        bytes: usize,
        block: &mut Handle,
        data: &mut *mut u8,
    ) -> Failure;
    fn forebay_pinned_free(block: Handle);
    fn forebay_pinned_tensor(
        block: Handle,
        shape: *const i64,
        rank: usize,
        kind: c_int,
        tensor: &mut *mut C_tensor,
    ) -> Failure;
    fn forebay_stream_new(device: c_int, stream: &mut Handle) -> Failure;
    fn forebay_stream_free(stream: Handle);
    fn forebay_stream_run(
        stream: Handle,
        work: Callback,
        context: *mut c_void,
        event: &mut Handle,
    ) -> Failure;
    fn forebay_stream_copy(
        stream: Handle,
        source: *const C_tensor,
        target: &mut *mut C_tensor,
    ) -> Failure;
    fn forebay_hand_over(event: Handle, tensors: *const *const C_tensor, count: usize) -> Failure;
    fn forebay_event_done(event: Handle, done: &mut bool) -> Failure;
    fn forebay_event_free(event: Handle);
}

/// # Safety
/// `failure` must be what this thread's last call of the shim returned.
unsafe fn check(failure: Failure) -> Result<()> {
    if failure.is_null() {
        return Ok(());
    }
    // SAFETY: the shim keeps the text until the next call.
    let message = unsafe { CStr::from_ptr(failure) }.to_string_lossy();
    Err(Error::new(ErrorKind::Device, format!("libtorch failed: {}", message.trim())))
}

/// # Safety
/// `call` must pass its argument to the shim, as the place for a new tensor.
unsafe fn new_tensor(call: impl FnOnce(&mut *mut C_tensor) -> Failure) -> Result<Tensor> {
    let mut tensor = null_mut();
    // SAFETY: on success the shim has made a tensor with `new`, as tch's own functions do.
    unsafe { check(call(&mut tensor)).map(|()| Tensor::from_ptr(tensor)) }
}

/// c10's `ScalarType`, whose numbers are frozen by its file format. tch keeps its own table private.
fn scalar_type<E: Element>() -> c_int {
    match kind_of(E::TYPE) {
        Kind::Uint8 => 0,
        Kind::Int8 => 1,
        Kind::Int16 => 2,
        Kind::Int => 3,
        Kind::Int64 => 4,
        Kind::Half => 5,
        Kind::Float => 6,
        Kind::Double => 7,
        Kind::BFloat16 => 15,
        kind => unreachable!("no element is a {kind:?}"),
    }
}

/// Defines owners of the shim's objects.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident: $free:ident;)*) => {$(
        $(#[$doc])*
        pub(super) struct $name(Handle);

        // SAFETY: these objects belong to no thread, and are not changed once made.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the shim made the object, and this is its only owner.
                unsafe { $free(self.0) }
            }
        }
    )*};
}

handles! {
    /// A CUDA stream for copies.
    Stream: forebay_stream_free;
    /// The end of one batch's copies.
    Event: forebay_event_free;
    /// Pinned host memory.
    Pinned: forebay_pinned_free;
}

pub(super) fn cuda_devices() -> Result<usize> {
    let mut count = 0;
    // SAFETY: the call only sets the count.
    unsafe { check(forebay_cuda_devices(&mut count)) }.map(|()| count as usize)
}

/// A CPU tensor that takes over `memory`.
///
/// # Safety
/// `memory` must hold the elements of `shape`.
pub(super) unsafe fn tensor_over<E: Element>(memory: Memory, shape: &[usize]) -> Result<Tensor> {
    unsafe extern "C" fn release(owner: *mut c_void) {
        // SAFETY: this is the box made below, which libtorch releases once.
        drop(unsafe { Box::from_raw(owner.cast::<Memory>()) });
    }
    let sides: Vec<i64> = shape.iter().map(|&side| side as i64).collect();
    let (shape, rank, kind) = (sides.as_ptr(), sides.len(), scalar_type::<E>());
    // SAFETY: either way the tensor keeps the memory alive, and the caller vouches for its size.
    unsafe {
        new_tensor(|tensor| match memory.into_owner::<Pinned>() {
            Ok(block) => forebay_pinned_tensor(block.0, shape, rank, kind, tensor),
            Err(memory) => {
                let (data, owner) = (memory.start().as_ptr(), Box::into_raw(Box::new(memory)));
                forebay_tensor_over(data, shape, rank, kind, owner.cast(), release, tensor)
            }
        })
    }
}

impl Stream {
    pub fn new(device: usize) -> Result<Self> {
        let mut stream = null_mut();
        // SAFETY: the call only sets the handle.
        unsafe { check(forebay_stream_new(device as c_int, &mut stream)) }.map(|()| Self(stream))
    }

    /// Runs `work` with this as the thread's current stream. The event follows all that it queued.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Event)> {
        unsafe extern "C" fn call(context: *mut c_void) {
            // SAFETY: the context is the closure below, which outlives the shim's call.
            (unsafe { &mut *context.cast::<&mut dyn FnMut()>() })();
        }
        let (mut work, mut output, mut event) = (Some(work), None, null_mut());
        // A panic must not unwind through C++.
        let mut once: &mut dyn FnMut() =
            &mut || output = work.take().map(|work| guarded("upload", work));
        // SAFETY: `call` gets the context that it expects.
        unsafe { check(forebay_stream_run(self.0, call, (&raw mut once).cast(), &mut event)) }?;
        let event = Event(event);
        output.expect("the shim calls the closure").map(|output| (output, event))
    }

    /// Queues a copy of `source` to this stream's device.
    pub fn copy(&self, source: &Tensor) -> Result<Tensor> {
        // SAFETY: both handles are alive.
        unsafe { new_tensor(|target| forebay_stream_copy(self.0, source.as_ptr(), target)) }
    }
}

/// Gives pinned memory, from which copies to the stream's device need not wait.
pub(super) struct PinnedAllocator {
    pub stream: Stream,
    /// How many bytes have been zeroed at each block's address. libtorch hands out the same few
    /// blocks again and again, and clearing one for every batch would hold up all the workers.
    zeroed: Mutex<HashMap<usize, usize>>,
}

impl PinnedAllocator {
    pub fn new(stream: Stream) -> Self {
        Self { stream, zeroed: Mutex::default() }
    }
}

// SAFETY: libtorch aligns a block for any element, and its bytes are zeroed on their first use.
unsafe impl Allocator for PinnedAllocator {
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let (mut block, mut data) = (null_mut(), null_mut());
        // SAFETY: the call only sets the handle and the address.
        unsafe { check(forebay_pinned_new(self.stream.0, bytes.max(1), &mut block, &mut data)) }?;
        let block = Pinned(block);
        let start = NonNull::new(data)
            .ok_or_else(|| Error::new(ErrorKind::OutOfMemory, "there is no pinned memory"))?;
        let zeroed = {
            let mut blocks = lock(&self.zeroed);
            let len = blocks.entry(data.addr()).or_default();
            std::mem::replace(len, bytes.max(*len)).min(bytes)
        };
        // SAFETY: the block owns `bytes` bytes at `start`, and nobody else has it.
        unsafe {
            start.add(zeroed).write_bytes(0, bytes - zeroed);
            Ok(Memory::new(start, block))
        }
    }
}

impl Event {
    pub fn is_done(&self) -> Result<bool> {
        let mut done = false;
        // SAFETY: the handle is alive.
        unsafe { check(forebay_event_done(self.0, &mut done)) }.map(|()| done)
    }

    /// Makes this thread's current stream wait for the event, and tells the allocator that it
    /// uses `tensors`.
    pub fn hand_over(&self, tensors: &[Tensor]) -> Result<()> {
        let tensors: Vec<_> = tensors.iter().map(Tensor::as_ptr).collect();
        // SAFETY: all the handles are alive.
        unsafe { check(forebay_hand_over(self.0, tensors.as_ptr(), tensors.len())) }
    }
}

pub(crate) fn kind_of(element_type: ElementType) -> Kind {
    match element_type {
        ElementType::U8 => Kind::Uint8,
        ElementType::I8 => Kind::Int8,
        ElementType::I16 => Kind::Int16,
        ElementType::I32 => Kind::Int,
        ElementType::I64 => Kind::Int64,
        ElementType::F16 => Kind::Half,
        ElementType::Bf16 => Kind::BFloat16,
        ElementType::F32 => Kind::Float,
        ElementType::F64 => Kind::Double,
    }
}
