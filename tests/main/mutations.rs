//! A short, seeded run of what fuzz/ does at length.

use crate::support::readers::READERS;
use crate::support::rng;
use forebay::rand::RngExt;

#[test]
fn no_reader_panics_on_changed_input() {
    const WORDS: [&[u8]; 8] =
        [b"0", b"9", b"-", b"\"", b"{", b"\0", b"99999999999999999", &[0xff; 8]];
    for reader in &READERS {
        let (seeds, mut rng, mut refused) = ((reader.seeds)(), rng(0), 0);
        assert!(seeds.iter().all(|seed| reader.check(seed)), "{}", reader.name);
        for seed in seeds.iter().cycle().take(200) {
            let (mut bytes, word) = (seed.clone(), WORDS[rng.random_range(0..WORDS.len())]);
            let start = rng.random_range(0..bytes.len());
            let end = (start + rng.random_range(0..2usize) * word.len()).min(bytes.len());
            bytes.splice(start..end, word.iter().copied());
            refused += usize::from(!reader.check(&bytes));
        }
        // A listing that is damaged is passed over, so few are refused.
        assert!(refused > 0, "{}", reader.name);
    }
}
