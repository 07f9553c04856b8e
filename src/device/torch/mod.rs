//! libtorch's tensors, pinned memory and CUDA streams.

mod copies;
mod cuda_library;
mod shim;
mod tensor;

pub(super) use copies::Copies;
pub(super) use shim::kind_of;
