//! Fuzzes the reader that `READER` names. fuzz/run runs it on each.

#![no_main]

#[path = "../../tests/main/support"]
#[allow(dead_code)]
mod support {
    pub mod counting;
    pub mod fixtures;
    pub mod readers;
}

use std::sync::LazyLock;
use support::readers::{READERS, Reader};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_default();
    READERS.iter().find(|reader| reader.name == name).expect("READER should name a reader")
});

fn start() {
    let corpus = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (corpus, (number, seed)) in corpus.iter().cycle().zip((READER.seeds)().iter().enumerate()) {
        if std::path::Path::new(corpus).is_dir() {
            std::fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
        }
    }
    // Arrow's decoders panic on some damage, which forebay reports as an error.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("/arrow-")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| {
    READER.check(input);
});
