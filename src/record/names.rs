//! Finds fields by their names.

use std::sync::OnceLock;

/// Up to this many names are quicker to go through than to index.
const MAX_SCANNED: usize = 16;

/// The names of a record's own fields. The rows of a CSV file share them, and so their index.
#[derive(Clone, Default)]
pub(crate) struct Names {
    list: Vec<String>,
    /// The hashes and places of all the record's names, sorted.
    index: OnceLock<Vec<(u32, u32)>>,
}

/// FNV-1a, without letter case.
fn hash(before: u32, byte: u8) -> u32 {
    (before ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193)
}

impl Names {
    pub fn new(list: Vec<String>) -> Self {
        Self { list, index: OnceLock::new() }
    }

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
        let index = self.index.get_or_init(|| {
            let entry = |place| (name(place).bytes().fold(0, hash), place as u32);
            let mut index: Vec<_> = (0..count).map(entry).collect();
            index.sort_unstable();
            index
        });
        // A name that `path` begins with ends at a dot, or with the path.
        let (mut prefix, mut longest) = (0, None);
        for byte in path.bytes().chain([b'.']) {
            if byte == b'.' {
                let rest = &index[index.partition_point(|entry| entry.0 < prefix)..];
                let places =
                    rest.iter().take_while(|entry| entry.0 == prefix).map(|entry| entry.1 as usize);
                longest = longest.max(best_step(path, places.map(|place| (place, name(place)))));
            }
            prefix = hash(prefix, byte);
        }
        longest.map(|(_, step)| step)
    }
}

/// A field's place, and the rest of the path that begins with its name.
type Step<'p> = (usize, Option<&'p str>);

/// With how good a match it is.
fn best_step<'p, 'n>(
    path: &'p str,
    names: impl Iterator<Item = (usize, &'n str)>,
) -> Option<((usize, bool), Step<'p>)> {
    let step = |(place, name): (usize, &str)| {
        let (head, rest) = path.split_at_checked(name.len())?;
        let rest = if rest.is_empty() { None } else { Some(rest.strip_prefix('.')?) };
        head.eq_ignore_ascii_case(name).then(|| ((name.len(), head == name), (place, rest)))
    };
    names.filter_map(step).max_by_key(|found| found.0)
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
