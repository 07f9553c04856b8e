//! Warnings about the data, which must be seen even by a program that has set up no logging.

use crate::sync::lock;
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use tracing::subscriber::NoSubscriber;
use xxhash_rust::xxh3::xxh3_64;

/// More different warnings than this would only bury the first.
const MAX_PRINTED: usize = 1000;

static IS_SILENCED: AtomicBool = AtomicBool::new(false);

/// Turns off the warnings about the data, for the whole process. So does the environment variable
/// `FOREBAY_WARNINGS=off`.
///
/// They say that forebay has left files out, found no labels, or taken one of two possible
/// readings. Each goes to standard error once, or to your `tracing` subscriber if you have one.
pub fn silence_warnings() {
    IS_SILENCED.store(true, Relaxed);
}

pub(crate) fn warn(message: impl AsRef<str>) {
    static PRINTED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    let message = message.as_ref();
    if IS_SILENCED.load(Relaxed) || std::env::var_os("FOREBAY_WARNINGS").is_some_and(|w| w == "off")
    {
        return;
    }
    if !tracing::dispatcher::get_default(|dispatch| dispatch.is::<NoSubscriber>()) {
        return tracing::warn!("{message}");
    }
    let mut printed = lock(&PRINTED);
    if printed.len() < MAX_PRINTED && printed.insert(xxh3_64(message.as_bytes())) {
        // One write keeps the lines of several ranks apart, and a closed stream is no failure.
        let _ = std::io::stderr().write_all(format!("forebay: warning: {message}\n").as_bytes());
    }
}
