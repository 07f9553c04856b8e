//! The stream types, their combinators, and the traits that feed them.

mod algebra;
mod assemble;
mod batch;
mod batches;
mod blocking;
mod buffer_shuffle;
mod corrupt;
mod joined;
mod lazy;
mod packed;
mod par_map;
mod pipeline;
mod recipe;
mod samples;
mod scan;
mod source;

pub use batch::Batch;
pub use batches::Batches;
pub use blocking::Blocking;
pub use corrupt::{OnCorrupt, Replacement};
#[cfg(feature = "tch")]
pub(crate) use lazy::FinalStage;
pub(crate) use par_map::ConcurrencyLimit;
pub use pipeline::{Pipeline, PipelineExt};
pub use samples::Dataset;
pub use source::Source;

const _: () = {
    const fn is_send_and_unpin<S: Send + Unpin>() {}
    type Awkward = (std::marker::PhantomPinned, std::cell::Cell<u8>);
    is_send_and_unpin::<Dataset<Awkward>>();
    is_send_and_unpin::<Batches<Awkward>>();
    is_send_and_unpin::<Pipeline<Awkward>>();
};
