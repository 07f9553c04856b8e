#![doc = include_str!("../README.md")]

mod backend;
mod loader;
mod slice;
mod tensor;

pub use backend::Burn;
pub use loader::data_loader;
pub use tensor::AnyTensor;
