//! Keeps CUDA from vanishing, and explains its absence.
//!
//! Nothing in a Rust program names a symbol of `libtorch_cuda`, so the linker leaves it out, and
//! libtorch then reports no GPU. Loading it mends that, but only before the first CUDA query, whose
//! answer libtorch keeps. So it is loaded before `main`.

use super::shim;
use crate::error::{Error, ErrorKind, Result};
use std::path::PathBuf;
use std::sync::OnceLock;

const OPT_OUT: &str = "FOREBAY_LOAD_CUDA";

enum Library {
    Loaded,
    Absent(PathBuf),
    OptedOut(PathBuf),
    Broken(String),
}

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static LOAD_BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn load_now() {
        library();
    }
    load_now
};

fn library() -> &'static Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    LIBRARY.get_or_init(load)
}

#[cfg(target_os = "linux")]
fn load() -> Library {
    use std::ffi::{CStr, CString, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // It must come from the libtorch in use, which need not be the one that was built against.
    // SAFETY: `dladdr` fills in the struct, with a string that lasts while the library is loaded.
    let in_use = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"_ZN2at13globalContextEv".as_ptr());
        let found = !symbol.is_null() && libc::dladdr(symbol, &mut info) != 0;
        found.then(|| PathBuf::from(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())))
    };
    let path = in_use.unwrap_or_default().with_file_name("libtorch_cuda.so");
    let Ok(name) = CString::new(path.as_os_str().as_bytes()) else { return Library::Absent(path) };
    let opted_out = std::env::var_os(OPT_OUT).is_some_and(|value| value == "0");
    let flags = libc::RTLD_LAZY | if opted_out { libc::RTLD_NOLOAD } else { libc::RTLD_GLOBAL };
    // SAFETY: this runs the constructors that linking the library would have run.
    if unsafe { !libc::dlopen(name.as_ptr(), flags).is_null() } {
        Library::Loaded
    } else if !path.exists() {
        Library::Absent(path)
    } else if opted_out {
        Library::OptedOut(path)
    } else {
        // SAFETY: a failed `dlopen` leaves a message.
        Library::Broken(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned())
    }
}

#[cfg(not(target_os = "linux"))]
fn load() -> Library {
    Library::Absent("the torch_cuda library".into())
}

/// Fails, with the remedy, unless GPU `index` can be used.
pub(super) fn require(index: usize) -> Result<()> {
    let (problem, remedy): (String, String) = match (library(), shim::cuda_devices()?) {
        (_, count) if index < count => return Ok(()),
        (_, count @ 1..) => (
            format!("the GPUs that this process sees are numbered 0 to {}", count - 1),
            "pass `rank.local()`, or 0 if the launcher shows each rank one GPU; check CUDA_VISIBLE_DEVICES".into(),
        ),
        (Library::Loaded, _) => (
            "libtorch has CUDA but finds no GPU".into(),
            "check `nvidia-smi`, CUDA_VISIBLE_DEVICES, and that the driver suits libtorch's CUDA".into(),
        ),
        (Library::Absent(path), _) => (
            format!("this libtorch has no CUDA: {} is not there", path.display()),
            "install PyTorch with CUDA, set LIBTORCH to its `torch` folder, and build again".into(),
        ),
        (Library::OptedOut(path), _) => (
            format!("the linker dropped {}, and {OPT_OUT}=0 keeps it from being loaded", path.display()),
            format!("unset {OPT_OUT}, or link with `-Wl,--no-as-needed -ltorch_cuda`"),
        ),
        (Library::Broken(why), _) => (
            format!("the linker dropped libtorch_cuda, and it cannot be loaded: {why}"),
            "install the CUDA libraries that it needs, or add their folders to LD_LIBRARY_PATH".into(),
        ),
    };
    Err(Error::new(ErrorKind::Device, format!("cannot use CUDA device {index}: {problem}"))
        .help(remedy))
}
