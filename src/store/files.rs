//! Local files that forebay writes.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// `FOREBAY_CACHE_DIR`, or else the platform's cache folder.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("FOREBAY_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("forebay")))
}

/// A number that differs between calls, processes and hosts. It never decides any output.
pub(super) fn entropy() -> u64 {
    RandomState::new().hash_one(0)
}

/// Writes `path`, and its folder if need be. Whatever interrupts it, and however many processes
/// do it at once, a reader finds either the old content or all of one writer's.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    fs::create_dir_all(folder)?;
    let draft = folder.join(format!(".forebay-{:016x}.tmp", entropy()));
    let written = File::create_new(&draft).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    // This makes the rename survive a power cut, on the file systems that can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    written
}
