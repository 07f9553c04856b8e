//! Shards of text, as streams of documents that are never held whole.

mod content;
mod cursor;
mod json;
mod lines;
mod samples;

pub(crate) use content::Document;
pub(crate) use cursor::{Cursor, TextFormat, TextShards};
pub(crate) use lines::Framing;
