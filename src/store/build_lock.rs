//! Lets one process of a host do a slow job while the others wait for its result.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

/// The holder touches the lock's file this often, to show that it is running.
const HEARTBEAT: Duration = Duration::from_millis(500);
const MAX_SILENCE: Duration = Duration::from_secs(10);

/// It ends when it is dropped, or with its process.
pub(crate) struct BuildLock {
    path: PathBuf,
    file: File,
    _heartbeat: mpsc::Sender<()>,
}

pub(crate) enum Turn {
    /// Without a lock if there can be none, or if its holder has stopped.
    Mine(Option<BuildLock>),
    /// Another process has finished the job, or failed.
    Waited,
}

impl BuildLock {
    /// `job` completes "another process is". It blocks.
    pub fn take(path: &Path, job: &str) -> Turn {
        let _ = path.parent().map(fs::create_dir_all);
        // NFS grants an exclusive lock only on a file that is open for writing.
        let Ok(file) =
            File::options().read(true).write(true).create(true).truncate(false).open(path)
        else {
            return Turn::Mine(None);
        };
        match file.try_lock() {
            Ok(()) => return Turn::Mine(Self::hold(path, file)),
            Err(TryLockError::Error(_)) => return Turn::Mine(None),
            Err(TryLockError::WouldBlock) => {
                tracing::info!("waiting while another process is {job}")
            }
        }
        let (began, mut last_beat) = (Instant::now(), (None, Instant::now()));
        while let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            // Opening the file anew makes NFS fetch its times.
            let beat = File::open(path).and_then(|file| file.metadata()?.modified()).ok();
            if beat != last_beat.0 {
                last_beat = (beat, Instant::now());
            } else if last_beat.1.elapsed() > MAX_SILENCE {
                crate::warning::warn(format!(
                    "another process is {job}, but seems to be suspended, so this one does it too"
                ));
                // Later processes then wait for a live one.
                let _ = fs::remove_file(path);
                return Turn::Mine(None);
            }
            std::thread::sleep(
                (began.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            );
        }
        Turn::Waited
    }

    fn hold(path: &Path, file: File) -> Option<Self> {
        let ((_heartbeat, ended), touched) = (mpsc::channel(), file.try_clone().ok()?);
        let beat = move || {
            while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = touched.set_modified(SystemTime::now());
            }
        };
        std::thread::Builder::new().name("forebay-lock".into()).spawn(beat).ok()?;
        Some(Self { path: path.into(), file, _heartbeat })
    }
}

impl Drop for BuildLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = self.file.unlock();
    }
}
