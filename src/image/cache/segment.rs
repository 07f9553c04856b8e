//! Zeroed memory that processes share, and that ends with the last of them.
//!
//! On Linux it is a System V segment that is marked for removal at once, and that others can still attach
//! to by its id. A file in /dev/shm would outlive a killed job, and Docker allows it only 64 MB.

/// The first bytes are the segment's own.
pub(super) const RESERVED: usize = 8;

#[cfg(not(target_os = "linux"))]
pub(super) use private::Segment;
#[cfg(target_os = "linux")]
pub(super) use system_v::Segment;

#[cfg(target_os = "linux")]
mod system_v {
    use crate::warning::warn;
    use std::fs::{self, File};
    use std::hash::{BuildHasher, RandomState};
    use std::io::{self, Read};
    use std::os::unix::fs::FileExt;
    use std::path::Path;
    use xxhash_rust::xxh3::xxh3_64;

    pub(in crate::image::cache) struct Segment {
        id: i32,
        start: *mut u8,
        len: usize,
    }

    // SAFETY: it only gives out the address, which is valid on any thread.
    unsafe impl Send for Segment {}
    // SAFETY: as above.
    unsafe impl Sync for Segment {}

    /// The locked file that names the segment. Ids hold within one boot and one IPC namespace.
    fn locked_note(folder: Option<&Path>, name: &str) -> io::Result<File> {
        let folder = folder.ok_or_else(|| io::Error::other("there is no cache folder"))?;
        let host =
            (fs::read("/proc/sys/kernel/random/boot_id")?, fs::read_link("/proc/self/ns/ipc")?);
        let path = folder.join(format!("{name}-{:016x}", xxh3_64(format!("{host:?}").as_bytes())));
        fs::create_dir_all(folder)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock().map(|()| file)
    }

    impl Segment {
        pub fn open(folder: Option<&Path>, name: &str, len: usize) -> io::Result<Self> {
            let not_shared = |error: io::Error| {
                warn(format!(
                    "this process has a pixel cache of its own, since it cannot write to the cache folder, \
                     which FOREBAY_CACHE_DIR names: {error}"
                ));
            };
            let note = locked_note(folder, name).map_err(not_shared).ok();
            if let Some(found) = note.as_ref().and_then(|note| Self::named_in(note, len)) {
                return Ok(found);
            }
            let segment = Self::create(len)?;
            if let Some(note) = note {
                let text = segment.description()?;
                let written = note.set_len(0).and_then(|()| note.write_all_at(text.as_bytes(), 0));
                written.unwrap_or_else(not_shared);
            }
            Ok(segment)
        }

        fn named_in(note: &File, len: usize) -> Option<Self> {
            let text = io::read_to_string(note.take(256)).ok()?;
            let segment = Self::attach(text.split(' ').next()?.parse().ok()?, len).ok()?;
            (segment.description().ok()? == text).then_some(segment)
        }

        fn create(len: usize) -> io::Result<Self> {
            // SAFETY: it takes no pointer.
            let id = unsafe { libc::shmget(libc::IPC_PRIVATE, len, libc::IPC_CREAT | 0o600) };
            if id < 0 {
                return Err(io::Error::last_os_error());
            }
            let attached = Self::attach(id, len);
            // SAFETY: this command reads no buffer.
            unsafe { libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut()) };
            // SAFETY: nobody else knows of it yet, and the token lies within its first page.
            attached.inspect(|own| unsafe {
                own.start.cast::<u64>().write(RandomState::new().hash_one(id))
            })
        }

        /// The length is not to be trusted until `description` has checked it.
        fn attach(id: i32, len: usize) -> io::Result<Self> {
            // SAFETY: the kernel chooses an address that is not in use.
            let start = unsafe { libc::shmat(id, std::ptr::null(), 0) };
            match start as isize {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(Self { id, start: start.cast(), len }),
            }
        }

        /// Its id, and the random token that tells it from a later one with that id. Fails unless it is this user's, and
        /// has the length.
        fn description(&self) -> io::Result<String> {
            // SAFETY: all zeros is a value of the struct, which the call fills in.
            let (state, is_own) = unsafe {
                let mut state: libc::shmid_ds = std::mem::zeroed();
                let is_known = libc::shmctl(self.id, libc::IPC_STAT, &mut state) == 0;
                (state, is_known && state.shm_perm.cuid == libc::geteuid())
            };
            match is_own && state.shm_segsz == self.len {
                // SAFETY: the token lies within the first page, and is written only once.
                true => Ok(format!("{} {:x}", self.id, unsafe { self.start.cast::<u64>().read() })),
                false => Err(io::Error::other("its shared memory is not as it was made")),
            }
        }

        pub fn start(&self) -> *mut u8 {
            self.start
        }

        pub fn len(&self) -> usize {
            self.len
        }
    }

    impl Drop for Segment {
        fn drop(&mut self) {
            // SAFETY: it was attached there, and nothing borrows from it any more.
            unsafe { libc::shmdt(self.start.cast()) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod private {
    use memmap2::{MmapMut, MmapRaw};
    use std::path::Path;

    pub(in crate::image::cache) struct Segment(MmapRaw);

    impl Segment {
        pub fn open(_: Option<&Path>, _: &str, len: usize) -> std::io::Result<Self> {
            Ok(Self(MmapMut::map_anon(len)?.into()))
        }

        pub fn start(&self) -> *mut u8 {
            self.0.as_mut_ptr()
        }

        pub fn len(&self) -> usize {
            self.0.len()
        }
    }
}
