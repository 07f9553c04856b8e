//! Collects what the library reports through `tracing`, from all of its threads.

use std::sync::{Mutex, Once};
use tracing_subscriber::layer::{Layer, SubscriberExt};

static TEXT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Sink;

impl std::io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        TEXT.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// The log is the whole process's, so a test must look for words that only it can cause.
pub fn listen() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let ours =
            tracing_subscriber::filter::filter_fn(|about| about.target().starts_with("forebay"));
        let layer = tracing_subscriber::fmt::layer();
        let layer = layer.with_writer(|| Sink).with_filter(ours);
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))
            .unwrap();
    });
}

pub fn lines_with(phrase: &str) -> Vec<String> {
    let text = String::from_utf8_lossy(&TEXT.lock().unwrap()).into_owned();
    text.lines().filter(|line| line.contains(phrase)).map(str::to_owned).collect()
}
