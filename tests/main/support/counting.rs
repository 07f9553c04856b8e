//! A tokenizer whose ids a test can foresee. fuzz/ uses this too.

use forebay::tokens::Tokenize;
use forebay::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The word `3..6` has the ids 3, 4 and 5, so that little text makes many tokens.
#[derive(Clone, Default)]
pub struct Counting {
    pub fingerprint: u64,
    /// How many ids it has made.
    pub made: Arc<AtomicU64>,
}

impl Tokenize for Counting {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        for word in text.split_whitespace() {
            let ends = word
                .split_once("..")
                .and_then(|(a, b)| Some(a.parse::<u32>().ok()?..b.parse().ok()?));
            let range = ends.filter(|range| range.len() <= 1 << 20);
            let range = range.ok_or_else(|| Error::corrupt(format!("{word:?} is no range")))?;
            self.made.fetch_add(range.len() as u64, Relaxed);
            ids.extend(range);
        }
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}
