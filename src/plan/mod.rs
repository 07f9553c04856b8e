//! What each step holds, as arithmetic. Nothing here does I/O or knows about threads.

mod arrange;
mod blocks;
mod checkpoint;
mod fixed;
mod lanes;
mod order;
mod permutation;
mod planner;
mod rank;
mod sampler;
mod slice;
mod strider;
mod subset;

pub(crate) use arrange::{Arrange, Whole};
pub use blocks::Block;
pub(crate) use blocks::BlockLayout;
pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::Identity;
pub use fixed::Tail;
pub(crate) use fixed::{FixedSize, Size};
pub use lanes::BlockShuffle;
pub use order::Epoch;
pub(crate) use order::{Order, Shuffle};
pub(crate) use planner::{Planner, Start};
pub use rank::Rank;
pub(crate) use sampler::Params;
pub use sampler::{Cursor, Sampler, Step};
pub(crate) use slice::{Entry, Slice};
pub(crate) use strider::Strider;
pub(crate) use subset::Subset;
