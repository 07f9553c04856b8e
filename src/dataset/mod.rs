//! The stream types, their combinators, and the traits that feed them.

mod assemble;
mod batch;
mod batches;
mod beside;
mod blocking;
mod buffer_shuffle;
mod concatenate;
mod corrupt;
mod delivered;
mod epochs;
mod filter;
mod holdout;
mod join;
mod joined;
mod lazy;
mod map_batches;
mod members;
mod mix;
mod pack;
mod pair;
mod par_map;
mod pipeline;
mod planned;
mod provenance;
mod recipe;
mod repeat_each;
mod resize;
mod samples;
mod sampling;
mod scan;
mod shuffle;
mod source;
mod span;
mod spanning;
mod stage;
mod subset;
mod weighted;

pub use batches::Batches;
pub use blocking::Blocking;
pub use corrupt::{OnCorrupt, Replacement};
pub use delivered::Batch;
pub(crate) use lazy::FinalStage;
pub use pipeline::{Pipeline, PipelineExt};
pub(crate) use provenance::Provenance;
pub use samples::Dataset;
pub use source::Source;
pub(crate) use stage::ConcurrencyLimit;

const _: () = {
    const fn is_send_and_unpin<S: Send + Unpin>() {}
    type Awkward = (std::marker::PhantomPinned, std::cell::Cell<u8>);
    is_send_and_unpin::<Dataset<Awkward>>();
    is_send_and_unpin::<Batches<Awkward>>();
    is_send_and_unpin::<Pipeline<Awkward>>();
};
