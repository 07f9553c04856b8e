//! The plans that are made from the samples' lengths. Stored checkpoints depend on every choice
//! made here.

mod budget;
mod grouped;
mod memo;
mod packs;
mod table;

pub use budget::TokenBudget;
pub use grouped::LengthGrouped;
pub use packs::Packing;
pub(crate) use packs::{Packs, Place, Segment, best_fit};

pub use table::Lengths;
