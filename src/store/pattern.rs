//! Globs with braces, as in `train-{0000..1023}.tar` and `{a,b}/*.parquet`.

use crate::error::{Error, Result};

/// Far more than any dataset has shards.
const MAX_NAMES: u64 = 1 << 20;
/// Bounds the number of names times the length of the longest.
const MAX_BYTES: u64 = 256 << 20;
/// Globs get a lower bound: compiling one multiplies its size, and each is tried on every file.
const MAX_GLOB_BYTES: u64 = 64 << 10;
const MAX_BRACES: usize = 32;
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The offset of the first character that has a meaning in a pattern.
pub(super) fn first_special(text: &str) -> Option<usize> {
    text.find(|c| WILDCARDS.contains(&c) || c == '{')
}

/// The part of a tree that can hold a pattern's matches.
#[derive(Clone)]
pub(super) struct Scope {
    /// What every name begins with. It holds no `/`.
    pub prefix: String,
    /// The maximum number of path components in a name.
    pub depth: usize,
}

impl Scope {
    pub const ALL: Self = Self { prefix: String::new(), depth: usize::MAX };

    pub fn of(pattern: &str) -> Self {
        Self {
            prefix: pattern[..first_special(pattern).unwrap_or(0)].into(),
            depth: if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() },
        }
    }
}

/// One of the alternatives that a pattern's braces stand for.
pub(super) enum Wanted {
    /// A literal name, which must exist.
    Name(String),
    Glob(glob::Pattern),
}

pub(super) fn matches(glob: &glob::Pattern, name: &str) -> bool {
    glob.matches_with(
        name,
        glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() },
    )
}

pub(super) fn parse(pattern: &str) -> Result<Vec<Wanted>> {
    if pattern.matches('{').count() > MAX_BRACES {
        return Err(Error::config(format!("the pattern has more than {MAX_BRACES} braces")));
    }
    let segments = segments(pattern)?;
    let (count, longest) = size(&segments);
    let max_bytes = if pattern.contains(WILDCARDS) { MAX_GLOB_BYTES } else { MAX_BYTES };
    if count > MAX_NAMES {
        return Err(Error::config(format!("the pattern stands for more than {MAX_NAMES} names")));
    } else if count.saturating_mul(longest) > max_bytes {
        let limit = max_bytes >> 10;
        return Err(Error::config(format!("the pattern stands for more than {limit} KiB of text")));
    }
    let wanted = |name: String| match name.contains(WILDCARDS) {
        _ if name.split('/').any(|part| part == "..") => {
            Err(Error::config("`..` may come only before a pattern's first wildcard or brace"))
        }
        false => Ok(Wanted::Name(name)),
        true => (glob::Pattern::new(&name).map(Wanted::Glob))
            .map_err(|error| Error::config(format!("the pattern is malformed: {}", error.msg))),
    };
    expand(&segments).into_iter().map(wanted).collect()
}

enum Segment<'a> {
    Text(&'a str),
    /// A numeric range, padded with zeros to `width`.
    Numbers {
        first: u64,
        last: u64,
        width: usize,
    },
    Choices(Vec<Vec<Segment<'a>>>),
}

fn segments(mut text: &str) -> Result<Vec<Segment<'_>>> {
    let mut found = Vec::new();
    while let Some((head, rest)) = text.split_once('{') {
        let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
        let mut characters = rest.char_indices();
        loop {
            let unclosed = || Error::config("the pattern has a `{` that is not closed");
            match characters.next().ok_or_else(unclosed)? {
                (_, '{') => depth += 1,
                (_, '}') if depth > 0 => depth -= 1,
                (offset, end @ (',' | '}')) if depth == 0 => {
                    let choice = &rest[std::mem::replace(&mut start, offset + 1)..offset];
                    choices
                        .push(numbers(choice).map_or_else(|| segments(choice), |n| Ok(vec![n]))?);
                    if end == '}' {
                        break;
                    }
                }
                _ => {}
            }
        }
        found.extend([Segment::Text(head), Segment::Choices(choices)]);
        text = &rest[start..];
    }
    found.push(Segment::Text(text));
    Ok(found)
}

/// Reads `08..11` as a shell does. `None` if `range` is not of that form.
fn numbers(range: &str) -> Option<Segment<'_>> {
    let ends: [&str; 2] = range.split_once("..")?.into();
    let padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { ends[0].len().max(ends[1].len()).min(255) } else { 0 };
    Some(Segment::Numbers { first: ends[0].parse().ok()?, last: ends[1].parse().ok()?, width })
}

/// How many names there would be, and the longest one's length.
fn size(segments: &[Segment]) -> (u64, u64) {
    let of_segment = |segment: &Segment| match *segment {
        Segment::Text(text) => (1, text.len() as u64),
        Segment::Numbers { first, last, width } => (
            first.abs_diff(last).saturating_add(1),
            first.max(last).to_string().len().max(width) as u64,
        ),
        Segment::Choices(ref choices) => (choices.iter().map(|choice| size(choice)))
            .fold((0u64, 0), |all, one| (all.0.saturating_add(one.0), all.1.max(one.1))),
    };
    segments
        .iter()
        .map(of_segment)
        .fold((1u64, 0), |all, one| (all.0.saturating_mul(one.0), all.1 + one.1))
}

fn expand(segments: &[Segment]) -> Vec<String> {
    segments.iter().fold(vec![String::new()], |mut heads, segment| {
        let tails: Vec<String> = match *segment {
            Segment::Text(text) => vec![text.into()],
            Segment::Numbers { first, last, width } => {
                let number = |step| if first <= last { first + step } else { first - step };
                (0..=first.abs_diff(last)).map(|step| format!("{:0width$}", number(step))).collect()
            }
            Segment::Choices(ref choices) => {
                choices.iter().flat_map(|choice| expand(choice)).collect()
            }
        };
        if let [tail] = &tails[..] {
            heads.iter_mut().for_each(|head| head.push_str(tail));
            return heads;
        }
        heads
            .iter()
            .flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}")))
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_expand_as_in_bash() {
        for (pattern, names) in [
            ("t-{08..11}.tar", "t-08.tar t-09.tar t-10.tar t-11.tar"),
            ("{10..8}", "10 9 8"),
            ("{a,b{1..2}}/é{,x}", "a/é a/éx b1/é b1/éx b2/é b2/éx"),
        ] {
            assert_eq!(expand(&segments(pattern).unwrap()).join(" "), names);
        }
    }

    #[test]
    fn malformed_and_huge_patterns_are_refused() {
        for pattern in [
            "{1..2",
            "{0..18446744073709551615}",
            "{0..9999}{0..9999}",
            "[a",
            "{..,a}/b",
            &"{".repeat(9999),
        ] {
            assert!(parse(pattern).is_err(), "{pattern}");
        }
    }
}
