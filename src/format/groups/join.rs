//! Joins files into samples, and finds those that lack a partner.

use super::stems::{FieldPattern, Named, by_extension, name_by_kind};
use crate::error::{Error, ErrorKind, Result};
use crate::format::input::{Grouping, Unpaired};
use crate::format::names::usual_split;
use std::collections::{BTreeMap, HashSet};

const MAX_FIELDS: usize = 256;

pub(super) struct Joined {
    pub fields: Vec<String>,
    /// Each sample's files, as their numbers and their fields' places.
    pub members: Vec<[u32; 2]>,
    /// Each sample's end among the members, and its stem's start and end in its first file's name.
    pub samples: Vec<[u32; 3]>,
    /// What may not be as the user means it.
    pub warning: Option<String>,
}

fn shown<'a>(file: &Named<'a>) -> std::borrow::Cow<'a, str> {
    String::from_utf8_lossy(file.name)
}

fn folder(name: &[u8]) -> &[u8] {
    &name[..memchr::memrchr(b'/', name).unwrap_or(0)]
}

fn up_to_extensions(name: &[u8]) -> &[u8] {
    let base = folder(name).len();
    &name[..memchr::memchr(b'.', &name[base..]).map_or(name.len(), |dot| base + dot)]
}

/// Gives each file the field of the most precise pattern that it matches, and drops the others. It
/// gives a warning if some of those lie among files that do match.
fn by_patterns<'a>(
    files: &mut Vec<Named<'a>>,
    grouping: &'a Grouping,
    skips_splits: bool,
) -> Result<Option<String>> {
    let patterns =
        grouping.patterns.iter().map(|(field, pattern)| FieldPattern::new(field, pattern));
    let mut patterns = patterns.collect::<Result<Vec<_>>>()?;
    patterns.sort_by_key(|pattern| std::cmp::Reverse(pattern.precision()));
    let is_left = |file: &mut Named<'a>| {
        let below = |skipped: usize| {
            let found = patterns
                .iter()
                .find_map(|own| Some((own.stem_in(&file.name[skipped..])?, own.field)));
            found.map(|(stem, field)| (skipped + stem.start..skipped + stem.end, field))
        };
        // In `train/images/1.jpg`, a pattern need not name the split.
        let in_split = || {
            let top = memchr::memchr(b'/', file.name).filter(|_| skips_splits)?;
            let split = usual_split(&String::from_utf8_lossy(&file.name[..top]).to_lowercase())?;
            Some((below(top + 1)?, 1 + split))
        };
        let Some(((stem, field), scope)) = below(0).map(|found| (found, 0)).or_else(in_split)
        else {
            return true;
        };
        (file.stem, file.field, file.scope) = (stem, field.into(), scope);
        false
    };
    let mut left: Vec<_> = files.extract_if(.., is_left).collect();
    if let Some((field, pattern)) =
        grouping.patterns.iter().find(|(field, _)| files.iter().all(|file| file.field != *field))
    {
        let other = left
            .first()
            .or(files.first())
            .map(|file| format!("; it has files such as {}", shown(file)));
        let problem = format!(
            "no file matches `{pattern}`, for the field `{field}`{}",
            other.unwrap_or_default()
        );
        return Err(Error::new(ErrorKind::NotFound, problem));
    }
    let folders: HashSet<_> = files.iter().map(|file| folder(file.name)).collect();
    // A file with the stem of one that is read is only a field that nobody asked for.
    let stems: HashSet<_> = files.iter().map(|file| up_to_extensions(file.name)).collect();
    left.retain(|file| {
        folders.contains(folder(file.name))
            && !stems.contains(up_to_extensions(file.name))
            && !is_about_the_data(file)
    });
    let warning = |first| {
        format!(
            "leaving out {} files such as {}, which match no pattern of `Records::files`",
            left.len(),
            shown(first)
        )
    };
    Ok(left.first().map(warning))
}

/// Whether a file has a name such as README.md.
fn is_about_the_data(file: &Named) -> bool {
    let base =
        file.name.rsplit(|&byte| byte == b'/').next().unwrap_or_default().to_ascii_lowercase();
    let base = String::from_utf8_lossy(&base);
    let (stem, extension) = base.split_once('.').unwrap_or((&base, ""));
    matches!(stem, "readme" | "license" | "licence")
        && matches!(extension, "" | "md" | "txt" | "html" | "rst")
        || matches!(&*base, "thumbs.db" | "desktop.ini")
}

/// How many samples have a field, and the first of its files.
struct Census<'s, 'a> {
    count: usize,
    first: &'s Named<'a>,
    has_partner: bool,
}

fn census<'s, 'a>(samples: &[&'s [Named<'a>]]) -> Result<BTreeMap<&'s str, Census<'s, 'a>>> {
    let mut fields = BTreeMap::<&str, Census>::new();
    for &sample in samples {
        for (place, file) in sample.iter().enumerate() {
            if let Some(other) = sample[..place].iter().find(|other| other.field == file.field) {
                let (one, other, field) = (shown(other), shown(file), &file.field);
                return Err(Error::config(format!(
                    "both {one} and {other} could be one sample's `{field}`"
                ))
                .help("remove one, or give the extension in a pattern of `Records::files`"));
            }
            let seen = fields.entry(&file.field).or_insert(Census {
                count: 0,
                first: file,
                has_partner: false,
            });
            (seen.count, seen.has_partner) = (seen.count + 1, seen.has_partner || sample.len() > 1);
            if fields.len() > MAX_FIELDS {
                return Err(Error::corrupt(format!(
                    "its kinds of file are over the limit of {MAX_FIELDS}"
                ))
                .help("name the fields with `Records::files`"));
            }
        }
    }
    Ok(fields)
}

/// The error for the likeliest culprit: a file of a rare kind, or else a sample that lacks a common one.
fn unpaired(
    samples: &[&[Named]],
    fields: &BTreeMap<&str, Census>,
    is_by_patterns: bool,
) -> Option<Error> {
    let (field, rarest) = fields.iter().min_by_key(|field| field.1.count)?;
    let lacking = samples.iter().find(|sample| sample.iter().all(|file| file.field != *field))?;
    let (one, other, count, all) =
        (shown(&lacking[0]), shown(rarest.first), rarest.count, samples.len());
    let problem = match !is_by_patterns && 2 * count < all {
        true => format!(
            "{other} has no partner: only {count} of {all} samples have a file for `{field}`, and {one} has none"
        ),
        false => format!(
            "{one} has no partner: {count} of {all} samples have a file for `{field}`, such as {other}"
        ),
    };
    let joining = if is_by_patterns {
        ""
    } else {
        "`Records::files` joins files of several folders, or with a suffix; "
    };
    Some(Error::new(ErrorKind::NotFound, problem).help(format!(
        "{joining}`Records::skip_unpaired` leaves such samples out, and `Records::keep_unpaired` keeps them"
    )))
}

/// `files` has each one's scope and name. The samples come in the order of their first files.
/// With `skips_splits`, patterns also match below a split's folder, which is then not in the stems.
pub(super) fn join<'a>(
    files: impl Iterator<Item = (usize, &'a [u8])>,
    grouping: &'a Grouping,
    skips_splits: bool,
) -> Result<Joined> {
    let named =
        |(member, (scope, name))| Named { member, scope, name, stem: 0..0, field: "".into() };
    let mut files: Vec<_> = files.enumerate().map(named).collect();
    if u32::try_from(files.len()).is_err() {
        return Err(Error::corrupt("its files are over the limit of 2^32"));
    }
    let (is_by_patterns, mut warning) = (!grouping.patterns.is_empty(), None);
    match is_by_patterns {
        true => warning = by_patterns(&mut files, grouping, skips_splits)?,
        false => by_extension(&mut files),
    }
    files.sort_by_key(Named::group);
    if !is_by_patterns {
        name_by_kind(&mut files);
    }
    let mut samples: Vec<_> = files.chunk_by(|one, other| one.group() == other.group()).collect();
    samples.retain(|sample| !sample.iter().all(is_about_the_data));
    samples.sort_unstable_by_key(|sample| sample[0].member);

    let mut fields = census(&samples)?;
    match grouping.unpaired {
        Unpaired::Fail => unpaired(&samples, &fields, is_by_patterns).map_or(Ok(()), Err)?,
        Unpaired::Keep => {}
        Unpaired::Skip => {
            // A kind of file that never has a partner, such as a list of the classes, is no field.
            let most = fields.values().map(|field| field.count).max().unwrap_or(0);
            fields.retain(|_, field| is_by_patterns || field.has_partner || field.count == most);
            samples.retain(|sample| {
                sample.len() == fields.len() && fields.contains_key(&*sample[0].field)
            });
        }
    }
    if samples.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, "it has no files that make a whole sample"));
    }

    let is_mask = |sample: &&&[Named]| memchr::memmem::find(sample[0].group().1, b"mask").is_some();
    if !is_by_patterns && 2 * samples.iter().filter(is_mask).count() == samples.len() {
        warning = Some(
            "half of its samples look like the masks of the others; `Records::files` joins them"
                .into(),
        );
    }

    let mut fields: Vec<_> = fields.into_keys().map(str::to_owned).collect();
    fields.sort_by_key(|field| grouping.patterns.iter().position(|own| own.0 == *field));
    let mut joined = Joined { fields, members: vec![], samples: vec![], warning };
    for sample in samples {
        let place = |file: &Named| joined.fields.iter().position(|field| *field == file.field);
        joined.members.extend(
            sample.iter().filter_map(|file| Some([file.member as u32, place(file)? as u32])),
        );
        let stem = &sample[0].stem;
        joined
            .samples
            .push([joined.members.len(), stem.start, stem.end].map(|number| number as u32));
    }
    Ok(joined)
}
