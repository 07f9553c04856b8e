//! Threads, ordering and budgets: how planned steps get done.

mod block_cache;
mod cores;
mod cost;
mod engine;
mod gate;
mod launcher;
mod run;
pub(crate) mod runtime;
mod scatter;
mod stall;
mod take_cells;

pub(crate) use block_cache::{BlockCache, BlockCell};
pub(crate) use cost::Cost;
pub(crate) use engine::{Engine, Job, Jobs};
pub(crate) use run::{Outstanding, Run, Settings, StepPermit};
pub(crate) use scatter::{Laps, on_worker, scatter};
pub(crate) use take_cells::TakeCells;
