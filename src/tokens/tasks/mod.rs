//! What a model is to predict for each row.

mod encode;
mod file;
mod set;
mod task;

pub(super) use encode::EncodedLabel;
pub use set::Tasks;
