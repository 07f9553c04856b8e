//! The labels of a table's pictures: the field that `layout` suggests, checked against its values,
//! and numbered.

mod census;
mod choose;
mod numbering;
mod stated;

pub(super) use choose::choose;
pub(super) use numbering::Labels;
