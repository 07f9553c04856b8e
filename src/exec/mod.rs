//! Threads, ordering and budgets: how planned steps get done.

mod cores;
mod engine;
mod gate;
mod launcher;
mod run;
pub(crate) mod runtime;
mod scatter;
mod stall;
mod take_cells;

pub(crate) use engine::{Engine, Job, Jobs};
pub(crate) use run::{Run, Settings, StepPermit};
pub(crate) use scatter::{Cost, Laps, scatter};
pub(crate) use stall::Outstanding;
pub(crate) use take_cells::TakeCells;
