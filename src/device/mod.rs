//! Batches as a framework's tensors, copied to a device ahead of time.

mod backend;
mod batches;
mod normalize;
mod prefetch;
#[cfg(feature = "tch")]
mod tch_backend;
mod to_device;
#[cfg(feature = "tch")]
mod torch;
mod unnormalized;
mod upload;

pub use backend::{Backend, HandOver, IntoBackend};
pub use normalize::NormalizeOnDevice;
pub use to_device::ToDevice;
pub use unnormalized::Unnormalized;
pub use upload::{Torch, Upload};
