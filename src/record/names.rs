//! Finds fields by their names.

use std::sync::OnceLock;

/// Up to this many names are quicker to go through than to index.
const MAX_SCANNED: usize = 16;

/// The names of a record's own fields. The rows of a CSV file share them, and so their index.
#[derive(Clone, Default)]
pub(crate) struct Names {
    list: Vec<String>,
    index: OnceLock<Index>,
}

/// A hash table of the places of all a record's names. A link is a place plus one, or 0 at the end.
#[derive(Clone)]
struct Index {
    buckets: Vec<u32>,
    /// For each place, the one before it in its bucket.
    earlier: Vec<u32>,
}

impl Index {
    fn new<'n>(names: impl ExactSizeIterator<Item = &'n str>) -> Self {
        let buckets = vec![0; (4 * names.len()).next_power_of_two()];
        let mut index = Self { buckets, earlier: Vec::with_capacity(names.len()) };
        for (name, link) in names.zip(1..) {
            let bucket = index.bucket(name.bytes().fold(0, hash));
            index.earlier.push(std::mem::replace(&mut index.buckets[bucket], link));
        }
        index
    }

    #[inline]
    fn bucket(&self, hash: u32) -> usize {
        ((u64::from(hash.wrapping_mul(0x9e37_79b9)) * self.buckets.len() as u64) >> 32) as usize
    }

    /// The places whose names may have this hash, from the last to the first.
    #[inline]
    fn places(&self, hash: u32) -> impl Iterator<Item = usize> {
        let follow = |link: u32| (link as usize).checked_sub(1);
        let last = follow(self.buckets[self.bucket(hash)]);
        std::iter::successors(last, move |&place| follow(self.earlier[place]))
    }
}

/// FNV-1a, without letter case.
#[inline]
fn hash(before: u32, byte: u8) -> u32 {
    (before ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193)
}

impl Names {
    pub fn new(list: Vec<String>) -> Self {
        Self { list, index: OnceLock::new() }
    }

    #[inline]
    pub fn list(&self) -> &[String] {
        &self.list
    }

    pub(super) fn list_mut(&mut self) -> &mut Vec<String> {
        self.index.take();
        &mut self.list
    }

    /// As [`first_step`], among the record's `count` names, which `name` gives.
    pub(super) fn first_step<'p, 'n>(
        &self,
        path: &'p str,
        count: usize,
        name: impl Fn(usize) -> &'n str,
    ) -> Option<Step<'p>> {
        if count <= MAX_SCANNED {
            return first_step(path, (0..count).map(name));
        }
        let index = self.index.get_or_init(|| Index::new((0..count).map(&name)));
        // Nothing matches better than the whole path, in its own letter case.
        let whole = index.places(path.bytes().fold(0, hash)).find(|&place| name(place) == path);
        if let Some(place) = whole {
            return Some((place, None));
        }
        // A name that `path` begins with ends at a dot, or with the path.
        let (mut prefix, mut longest) = (0, None);
        for byte in path.bytes().chain([b'.']) {
            if byte == b'.' {
                let names = index.places(prefix).map(|place| (place, name(place)));
                longest = longest.max(best_step(path, names));
            }
            prefix = hash(prefix, byte);
        }
        longest.map(|(_, step)| step)
    }
}

/// A field's place, and the rest of the path that begins with its name.
pub(super) type Step<'p> = (usize, Option<&'p str>);

/// With how good a match it is. The last of equals counts.
fn best_step<'p, 'n>(
    path: &'p str,
    names: impl Iterator<Item = (usize, &'n str)>,
) -> Option<((usize, bool), Step<'p>)> {
    let step = |(place, name): (usize, &str)| {
        let (head, rest) = path.split_at_checked(name.len())?;
        let rest = if rest.is_empty() { None } else { Some(rest.strip_prefix('.')?) };
        head.eq_ignore_ascii_case(name).then(|| ((name.len(), head == name), (place, rest)))
    };
    names.filter_map(step).max()
}

/// The field that `path` begins with, and the rest of the path. A name may hold dots itself, so
/// the longest counts; letter case counts only between names that differ in nothing else.
pub(crate) fn first_step<'p, 'n>(
    path: &'p str,
    names: impl Iterator<Item = &'n str>,
) -> Option<Step<'p>> {
    best_step(path, names.enumerate()).map(|(_, step)| step)
}

/// Whether `wanted` asks for the field `name`, or for something inside it. `None` asks for all.
pub(crate) fn is_wanted(wanted: Option<&[String]>, name: &str) -> bool {
    wanted
        .is_none_or(|paths| paths.iter().any(|path| first_step(path, [name].into_iter()).is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Key;

    #[test]
    fn the_index_finds_what_a_scan_finds() {
        let (rng, mut found) = (&mut Key::from_bits(1).rng(), 0);
        let mut word =
            || (0..rng.below(6)).map(|_| ['a', 'A', 'b', '.', 'é'][rng.index(5)]).collect();
        for _ in 0..100 {
            let names = Names::new((0..60).map(|_| word()).collect());
            for path in (0..50).map(|_| -> String { word() }) {
                let expected = first_step(&path, names.list.iter().map(String::as_str));
                assert_eq!(names.first_step(&path, 60, |place| &names.list[place]), expected);
                found += usize::from(expected.is_some());
            }
        }
        assert!((1000..4500).contains(&found), "{found}");
    }
}
