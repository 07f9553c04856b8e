//! A folder of the cache for one table. When its data changes, the new table takes the old one's place.
//!
//! A table's file is never replaced, and whoever maps it holds a shared lock: on NFS, removing a
//! file would crash the other hosts that have it mapped.

use super::file::MappedTable;
use crate::error::Result;
use crate::store::build_lock::{BuildLock, Turn};
use crate::store::spill::{Spill, map, tables_folder};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

const MAX_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// Its methods block.
#[derive(Clone)]
pub(super) struct Slot(PathBuf);

impl Slot {
    pub fn new(hash: u128) -> Option<Self> {
        Some(Self(tables_folder()?.join(format!("{hash:032x}"))))
    }

    pub fn lock(&self, job: &str) -> Turn {
        BuildLock::take(&self.0.with_extension("lock"), job)
    }

    fn path(&self, key: u128) -> PathBuf {
        self.0.join(format!("{key:032x}"))
    }

    pub fn keys(&self) -> Vec<u128> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| u128::from_str_radix(entry.file_name().to_str()?, 16).ok())
            .collect()
    }

    /// A file that has been written to, or copied here, is checked in full. A damaged one is removed.
    pub fn open(&self, key: u128) -> Option<MappedTable> {
        let file = File::open(self.path(key)).ok()?;
        // The mapping keeps the lock.
        let _ = file.try_lock_shared();
        let modified = file.metadata().and_then(|metadata| metadata.modified()).ok()?;
        let is_whole = |table: &MappedTable| {
            table.key == key && (table.stamp == modified || table.verify().is_ok())
        };
        let Some(table) = MappedTable::open(map(&file).ok()?).ok().filter(is_whole) else {
            let _ = fs::remove_file(self.path(key));
            return None;
        };
        if table.stamp != modified {
            let _ = file.set_modified(table.stamp);
        }
        let _ = File::open(&self.0).and_then(|folder| folder.set_modified(SystemTime::now()));
        Some(table)
    }

    /// Keeps a table if it can. Opening works without a cache, only more slowly the next time.
    pub fn save(&self, content: Spill) -> Result<MappedTable> {
        let (bytes, file) = content.close(true)?;
        let table = MappedTable::open(bytes)?;
        let persist = |file: tempfile::NamedTempFile| -> io::Result<()> {
            file.as_file().sync_all()?;
            file.as_file().set_modified(table.stamp)?;
            let _ = file.as_file().try_lock_shared();
            fs::create_dir_all(&self.0)?;
            self.clear();
            Ok(file.persist_noclobber(self.path(table.key)).map(drop)?)
        };
        if let Some(Err(error)) = file.map(persist) {
            tracing::debug!("cannot keep a table in {}: {error}", self.0.display());
        }
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| self.0.parent().into_iter().for_each(remove_unused));
        Ok(table)
    }

    /// Removes the tables that no process has mapped.
    pub fn clear(&self) {
        for path in self.keys().into_iter().map(|key| self.path(key)) {
            let file = File::options().write(true).open(&path);
            if file.as_ref().is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn remove_unused(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|metadata| metadata.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > MAX_UNUSED)) {
            Slot(entry.path()).clear();
            let _ = fs::remove_dir(entry.path());
        }
    }
}
