//! The built-in sources.

mod archived;
mod closure;
mod describe;
mod features;
mod image_folder;
mod image_records;
mod images;
mod labels;
mod layout;
mod manifest;
mod memory;
mod opened;
mod pictures;
mod read;
mod records;
mod settings;
mod sidecars;
mod tabular;
mod texts;
mod whole;

pub use describe::{ClassCount, Description, FieldType};
pub use image_folder::ImageFolder;
pub use image_records::ImageRecords;
pub use layout::FileGroup;
pub(crate) use layout::one_split;
pub use records::{Records, SavedIndex};
pub(crate) use texts::{TextOptions, Texts};
pub(crate) use whole::WholeFiles;
