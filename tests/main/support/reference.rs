//! The order and the randomness as docs/formats.md defines them, in plain sequential code that
//! shares nothing with the library.

use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{Rng, SeedableRng};

fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d049bb133111eb);
    x ^ (x >> 31)
}

fn key(seed: u64, path: &[u64]) -> u64 {
    let below = |key: u64, part: &u64| {
        mix(key.wrapping_add(part.wrapping_add(1).wrapping_mul(0x9e3779b97f4a7c15)))
    };
    path.iter().fold(below(seed, &0), below)
}

fn permutation(len: u64, seed: u64, path: &[u64]) -> Vec<u64> {
    let bits = len.next_power_of_two().ilog2().max(4);
    let (lows, highs) = (1 << (bits / 2), 1 << (bits - bits / 2));
    let rounds = if bits < 10 { 16 } else { 6 };
    let keys: Vec<_> = (0..rounds).map(|round| key(seed, &[path, &[round]].concat())).collect();
    let encipher = |value: &u64| {
        let (mut high, mut low) = (value / lows, value % lows);
        for pair in keys.chunks(2) {
            high = (high + mix(low ^ pair[0]) % highs) % highs;
            low = (low + mix(high ^ pair[1]) % lows) % lows;
        }
        Some(high * lows + low)
    };
    let walk = |start| std::iter::successors(Some(start), encipher).skip(1).find(|&v| v < len);
    (0..len).filter_map(walk).collect()
}

pub fn shuffled(len: u64, seed: u64, epoch: u64) -> Vec<u64> {
    permutation(len, seed, &[epoch, 1])
}

/// Which of `len` equally likely values pool number `pool` draws for a step.
pub fn drawn(len: u64, seed: u64, epoch: u64, pool: u64, step: u64) -> usize {
    permutation(len, seed, &[epoch, 4, pool, step / len])[(step % len) as usize] as usize
}

/// The samples that are tried, in turn, in place of a corrupt one.
pub fn stand_ins(len: u64, seed: u64, epoch: u64, position: u64) -> Vec<u64> {
    permutation(len, seed, &[epoch, 3, position])
}

/// The first number that map number `stage`, from 1, draws for a row.
pub fn first_draw(seed: u64, epoch: u64, stage: u64, position: u64) -> u64 {
    let words = [0, 1, 2, 3].map(|word| key(seed, &[epoch, 2, stage, position, word]));
    let state = words.map(u64::to_le_bytes).as_flattened().try_into().unwrap();
    Xoshiro256PlusPlus::from_seed(state).next_u64()
}
