//! Atomic writes of local files, and the cache folder.

use crate::sync::lock;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

const PREFIX: &str = ".forebay-";
const SUFFIX: &str = ".tmp";
/// No write takes this long, so an older temporary file has lost its writer.
const MAX_WRITE_TIME: Duration = Duration::from_secs(3600);

/// The start of the names of this host's temporary files. A shared file system may not show one
/// host's locks to another, so a lock says something only about these.
static HOST_PREFIX: LazyLock<String> = LazyLock::new(|| {
    let boot_id = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!("{PREFIX}{:08x}-", xxh3_64(&boot_id) as u32)
});

/// `FOREBAY_CACHE_DIR`, or else the platform's cache folder.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("FOREBAY_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("forebay")))
}

/// Writes `path`, and its folder if need be. Whatever interrupts it, and however many processes
/// do it at once, a reader finds either the old content or all of one writer's.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = temporary_beside(path)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    // This makes the rename survive a power cut, on the file systems that can sync a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
}

/// A new file that can be renamed to `path`, whose folder is made if need be.
pub(crate) fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    remove_orphans(folder_of(path));
    locked_temporary(folder_of(path))
}

/// A new file in `folder`, whose lock tells `remove_orphans` that its writer is alive.
pub(super) fn locked_temporary(folder: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(&*HOST_PREFIX).suffix(SUFFIX).rand_bytes(12);
    // The umask applies, as for any file. By default only the owner could read it.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    loop {
        let file = builder.tempfile_in(folder)?;
        // Another writer may have taken it for an orphan before it was locked.
        let is_contended = matches!(file.as_file().try_lock(), Err(TryLockError::WouldBlock));
        if !is_contended && file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Removes the temporary files that killed processes have left in `folder`.
pub(super) fn remove_orphans(folder: &Path) {
    // Writing many files to one folder would otherwise take quadratic time.
    static PAUSE: Mutex<Option<(PathBuf, Instant)>> = Mutex::new(None);
    let began = Instant::now();
    if lock(&PAUSE).as_ref().is_some_and(|(last, until)| last == folder && began < *until) {
        return;
    }
    let mut entries = 0;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        entries += 1;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.starts_with(PREFIX) && name.ends_with(SUFFIX) {
            let _ = remove_if_orphaned(&entry.path(), name.starts_with(&*HOST_PREFIX));
        }
    }
    if entries > 100 {
        *lock(&PAUSE) = Some((folder.into(), began + 100 * began.elapsed()));
    }
}

fn remove_if_orphaned(path: &Path, is_from_this_host: bool) -> io::Result<()> {
    // NFS grants an exclusive lock only on a file that is open for writing.
    let file = File::options().read(true).write(true).open(path)?;
    let is_old = file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > MAX_WRITE_TIME);
    let is_orphan = match file.try_lock() {
        Ok(()) => is_from_this_host || is_old,
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(_)) => is_old,
    };
    if is_orphan { fs::remove_file(path) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn a_write_removes_orphans_and_spares_live_writers() {
        let folder = tempfile::tempdir().unwrap();
        let create = |name: &str, age: u64| {
            let path = folder.path().join(name);
            let modified = SystemTime::now() - Duration::from_secs(age);
            File::create(&path).unwrap().set_modified(modified).unwrap();
            path
        };
        let live = locked_temporary(folder.path()).unwrap();
        let killed_here = create(&format!("{}a.tmp", *HOST_PREFIX), 0);
        let killed_elsewhere = create(".forebay-0123456789abcdef.tmp", 4000);
        let live_elsewhere = create(".forebay-fedcba9876543210.tmp", 5);
        let unrelated = create("notes.tmp", 4000);

        replace(&folder.path().join("data"), b"new").unwrap();
        assert!(!killed_here.exists() && !killed_elsewhere.exists());
        assert!(live.path().exists() && live_elsewhere.exists() && unrelated.exists());
    }

    #[test]
    fn a_replaced_file_has_ordinary_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let [plain, replaced] = ["plain", "replaced"].map(|name| folder.path().join(name));
        fs::write(&plain, b"").unwrap();
        replace(&replaced, b"").unwrap();
        let [plain, replaced] =
            [plain, replaced].map(|path| path.metadata().unwrap().permissions());
        assert_eq!(plain, replaced);
    }
}
