//! Servers, data and checks that several tests share.

#[cfg(feature = "_s3-server")]
pub mod bucket;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
pub mod command;
pub mod counting;
#[cfg(all(feature = "parquet", feature = "prior"))]
pub mod fixtures;
#[cfg(feature = "_s3-server")]
pub mod http;
pub mod imports;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
pub mod keys;
pub mod pictures;
#[cfg(feature = "_s3-server")]
pub mod proxy;
#[cfg(all(feature = "parquet", feature = "prior"))]
pub mod readers;
pub mod reference;
pub mod shards;
pub mod warnings;

use forebay::rand::SeedableRng;
use forebay::{Error, ErrorKind, Result};
use std::fmt::Debug;
use std::path::Path;
use std::time::{Duration, Instant};

/// Keeps the indexes of the tests' shards out of the user's cache.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static OWN_CACHE: extern "C" fn() = {
    extern "C" fn set() {
        // SAFETY: this runs before `main`, when there is one thread.
        unsafe { std::env::set_var("FOREBAY_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")) }
    }
    set
};

pub type Rng = forebay::rand::rngs::Xoshiro256PlusPlus;

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn all<T>(items: impl Iterator<Item = Result<T>>) -> Vec<T> {
    items.collect::<Result<_>>().unwrap()
}

/// The error that ends `items`, after which there must be nothing.
#[track_caller]
pub fn failure<T>(mut items: impl Iterator<Item = Result<T>>) -> Error {
    let error = items.find_map(Result::err).expect("the stream should fail");
    assert!(items.next().is_none(), "the stream went on after: {error}");
    error
}

#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, phrases: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(error, phrases);
}

#[track_caller]
pub fn assert_mentions(text: impl ToString + Debug, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.to_string().contains(phrase), "{phrase:?} is not in: {}", text.to_string());
    }
}

/// Waits for something that another thread does. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Writes `name` below `root`, with its folders.
pub fn write(root: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}
