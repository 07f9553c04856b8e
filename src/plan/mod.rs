//! What each step holds, as arithmetic. Nothing here does I/O or knows about threads.

mod checkpoint;
mod fixed;
mod permutation;
mod planner;
mod rank;
mod sampler;

pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::Identity;
pub use fixed::Tail;
pub(crate) use fixed::{FixedSize, Size};
pub(crate) use planner::{Entry, Order, Planner, Slice, Start, Strider};
pub use rank::Rank;
pub(crate) use sampler::Params;
pub use sampler::{Cursor, Epoch, Sampler, Step};
