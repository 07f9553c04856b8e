//! Globs with braces, as in `train-{0000..1023}.tar` and `{a,b}/*.parquet`.

use crate::error::{Error, Result};

/// Far more than any dataset has shards.
const MOST_NAMES: usize = 1 << 20;
const MOST_BRACES: usize = 32;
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
    /// The most parts that a name has.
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
    /// It must exist.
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
    if pattern.matches('{').count() > MOST_BRACES {
        return Err(Error::config(format!("the pattern has more than {MOST_BRACES} braces")));
    }
    let wanted = |name: String| match name.contains(WILDCARDS) {
        _ if name.split('/').any(|part| part == "..") => {
            Err(Error::config("`..` may come only before a pattern's first wildcard or brace"))
        }
        false => Ok(Wanted::Name(name)),
        true => (glob::Pattern::new(&name).map(Wanted::Glob))
            .map_err(|error| Error::config(format!("the pattern is malformed: {}", error.msg))),
    };
    expand(pattern)?.into_iter().map(wanted).collect()
}

fn check_count(names: u64) -> Result<()> {
    match names <= MOST_NAMES as u64 {
        true => Ok(()),
        false => Err(Error::config(format!("the pattern stands for more than {MOST_NAMES} names"))),
    }
}

fn expand(text: &str) -> Result<Vec<String>> {
    let Some((head, rest)) = text.split_once('{') else { return Ok(vec![text.into()]) };
    let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
    for (place, character) in rest.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' | '}' if depth == 0 => {
                let choice = &rest[std::mem::replace(&mut start, place + 1)..place];
                choices.extend(numbers(choice).unwrap_or_else(|| expand(choice))?);
                check_count(choices.len() as u64)?;
                if character == '}' {
                    let tails = expand(&rest[start..])?;
                    check_count(choices.len() as u64 * tails.len() as u64)?;
                    let pairs = choices.iter().flat_map(|c| tails.iter().map(move |t| (c, t)));
                    return Ok(pairs
                        .map(|(choice, tail)| format!("{head}{choice}{tail}"))
                        .collect());
                }
            }
            _ => {}
        }
    }
    Err(Error::config("the pattern has a `{` that is not closed"))
}

/// Expands `08..11` as a shell does. `None` if `range` is not of that form.
fn numbers(range: &str) -> Option<Result<Vec<String>>> {
    let ends: [&str; 2] = range.split_once("..")?.into();
    let [first, last] = [ends[0].parse::<u64>().ok()?, ends[1].parse().ok()?];
    let padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { ends[0].len().max(ends[1].len()).min(255) } else { 0 };
    let number = |step| if first <= last { first + step } else { first - step };
    let names = (0..=first.abs_diff(last)).map(|step| format!("{:0width$}", number(step)));
    Some(check_count(first.abs_diff(last).saturating_add(1)).map(|()| names.collect()))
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
            assert_eq!(expand(pattern).unwrap().join(" "), names);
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
