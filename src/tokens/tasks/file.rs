//! Saving and loading tasks.

use super::set::Tasks;
use super::task::Task;
use crate::error::{Error, Result};
use crate::store::Location;
use serde::{Deserialize, Serialize};
use std::path::Path;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct TasksFile {
    forebay_tasks: u32,
    ignore: i64,
    /// As text, because JSON has no NaN.
    ignore_float: String,
    tasks: Vec<Task>,
}

impl Tasks {
    /// Writes the tasks and their classes as JSON to a path or a URL, atomically. Several ranks may
    /// save to one place. It blocks.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_to(path.as_ref())
    }

    /// As [`save`](Self::save), for a [`Location`] with settings of its own.
    pub fn save_to(&self, location: impl Into<Location>) -> Result<()> {
        let tasks = self.tasks.clone();
        let stored = TasksFile {
            forebay_tasks: VERSION,
            ignore: self.ignore,
            ignore_float: self.ignore_float.to_string(),
            tasks,
        };
        let json = serde_json::to_string_pretty(&stored).map_err(Error::other)? + "\n";
        location.into().write_small(json.into())
    }

    /// Reads what [`save`](Self::save) wrote. It blocks. Fails if the file is missing, damaged or of
    /// a newer format.
    pub fn load(location: impl Into<Location>) -> Result<Self> {
        let read = |place: &Location| place.clone().read_file_blocking(256 << 20);
        let (name, json) = location.into().or_misplaced(read)?;
        Self::parse(&json).map_err(|error| error.context(format!("cannot load {name}")))
    }

    fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct VersionField {
            forebay_tasks: u32,
        }
        let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
        let damaged = |cause| Error::corrupt(cause).context("it is not a file of tasks");
        match serde_json::from_slice::<VersionField>(json).map_err(damaged)?.forebay_tasks {
            VERSION => {}
            newer => {
                return Err(Error::config(format!(
                    "its format is version {newer}, and this release reads {VERSION}"
                )));
            }
        }
        let TasksFile { ignore, ignore_float, mut tasks, .. } =
            serde_json::from_slice(json).map_err(damaged)?;
        tasks.iter_mut().for_each(|task| task.set_classes(task.classes.clone()));
        let ignore_float = ignore_float
            .parse()
            .map_err(|cause| Error::corrupt(cause).context("`ignore_float`"))?;
        let tasks = Self { tasks, ignore, ignore_float, is_labeled: true };
        tasks.check().map(|()| tasks)
    }
}
