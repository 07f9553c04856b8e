//! The GPU under test: a real one if libtorch's CUDA is loaded, and else a simulated one.

use forebay::tch::{self, Device, Kind, Tensor};
use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[link(name = "simulated_cuda", kind = "static")]
unsafe extern "C" {
    safe fn simulated_install();
    safe fn simulated_work(device: c_int, milliseconds: c_int);
    safe fn simulated_copied_from_pinned(data: *const c_void) -> bool;
    pub safe fn simulated_newest_pinned_byte() -> u8;
    pub safe fn gpu_has_context(device: c_int) -> bool;
    safe fn gpu_is_pinned(data: *const c_void) -> bool;
}

pub static IS_REAL: LazyLock<bool> = LazyLock::new(|| {
    let real =
        std::fs::read_to_string("/proc/self/maps").is_ok_and(|m| m.contains("libtorch_cuda"));
    if !real {
        simulated_install();
    }
    println!("running on {}", if real { "a real GPU" } else { "the simulated GPU" });
    assert!(tch::Cuda::is_available(), "there is no GPU; FOREBAY_LOAD_CUDA=0 simulates one");
    real
});

/// The last GPU, so that any use of GPU 0 by default would show. Tests take turns, because they
/// would share its default stream.
pub fn take() -> (Device, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    LazyLock::force(&IS_REAL);
    (Device::Cuda(tch::Cuda::device_count() as usize - 1), turn)
}

/// Queues about 20 ms of work on this thread's current stream, without waiting for it.
pub fn keep_busy(device: Device) {
    match device {
        Device::Cuda(index) if !*IS_REAL => simulated_work(index as c_int, 20),
        _ => {
            let square = Tensor::ones([4096, 4096], (Kind::Float, device));
            (0..8).for_each(|_| drop(square.matmul(&square)));
        }
    }
}

/// Whether a batch at `address` could be copied without a stop on the way. A real driver says if
/// the memory is pinned, and the simulated one if a copy has also been made from it.
pub fn was_pinned(address: usize) -> bool {
    let data = std::ptr::without_provenance(address);
    if *IS_REAL { gpu_is_pinned(data) } else { simulated_copied_from_pinned(data) }
}
