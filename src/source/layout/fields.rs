//! Which field is the picture, and which could be the label.

use super::words::{has_word, quoted, words};
use crate::error::{Error, Result};
use crate::format::Column;
use crate::image::is_image;
use crate::record::Record;

/// What people call these fields, the likeliest first.
const IMAGE_NAMES: [&str; 7] = ["content", "image", "img", "jpg", "jpeg", "png", "webp"];
const LABEL_NAMES: [&str; 8] =
    ["label", "cls", "class", "labels", "target", "class_id", "category", "fine_label"];
/// Words in the other names of labels, such as `coarse_label` and `output.cls`.
const LABEL_WORDS: &str = "label labels cls class classname category target";
/// Words in the names of fields that are no classes.
const OTHER_WORDS: &str = "id ids uid uuid idx index key unnamed caption captions text txt prompt description title \
    sentence url path file filename width height size score split fold set license date time hash md sha weight mask";

fn usual<'a>(usual: &[&str], names: &[&'a str]) -> Vec<&'a str> {
    usual
        .iter()
        .filter_map(|usual| names.iter().copied().find(|name| name.eq_ignore_ascii_case(usual)))
        .collect()
}

/// The one of `candidates` that is the image.
fn only_image<'a>(candidates: &[&'a str], all: &[&str]) -> Result<&'a str> {
    match candidates {
        [one] => Ok(one),
        [] => Err(Error::corrupt(format!("there is no image among the fields {all:?}"))),
        _ => Err(Error::config(format!("each of the fields {candidates:?} could be the image"))
            .help("name one with `ImageRecords::image_field`")),
    }
}

/// The picture among a tar sample's `fields`. One such as `seg.png` gives way to a plain `jpg`.
pub(in crate::source) fn image_member<'a>(
    fields: impl Iterator<Item = &'a str>,
) -> Result<&'a str> {
    let all: Vec<_> = fields.collect();
    let mut pictures: Vec<_> =
        all.iter().copied().filter(|name| is_image(format!(".{name}").as_bytes())).collect();
    if pictures.is_empty() {
        pictures.extend(all.iter().filter(|&&name| name == "gif"));
    }
    if pictures.iter().any(|name| !name.contains('.')) {
        pictures.retain(|name| !name.contains('.'));
    }
    only_image(&pictures, &all)
}

pub(in crate::source) fn image_column(columns: &[Column]) -> Result<&str> {
    let is_file = |column: &&Column| {
        column.kind == "binary" || column.kind.starts_with('{') && column.kind.contains("bytes: ")
    };
    // Such as `array [28, 28] of integer`.
    let is_pixels = |column: &&Column| {
        column.kind.starts_with("array [")
            && column.kind.ends_with("integer")
            && matches!(column.kind.matches(',').count(), 1 | 2)
            || column.kind == "array" && !usual(&IMAGE_NAMES, &[&column.name]).is_empty()
    };
    let files = columns.iter().filter(|column| is_file(column) || is_pixels(column));
    let files: Vec<_> = files.map(|column| column.name.as_str()).collect();
    let all: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    usual(&IMAGE_NAMES, &files).first().map_or_else(|| only_image(&files, &all), |name| Ok(name))
}

/// Those of `names` that are usual for a label, the likeliest first.
pub(in crate::source) fn usual_labels<'a>(names: &[&'a str]) -> Vec<&'a str> {
    usual(&LABEL_NAMES, names)
}

/// Why a field is taken for the label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::source) enum Evidence {
    /// The user has named it, it has a usual name, or the file says that it numbers classes.
    Certain,
    /// Its name has a word such as `class`.
    Name,
    /// There is no other. Its values must look like classes too.
    Leftover,
}

pub(in crate::source) struct Candidate {
    pub field: String,
    pub evidence: Evidence,
}

/// The likeliest label among `others`, the fields beside the picture. `stated` are those that the
/// file says are classes. A tar's `first` samples show what their JSON holds.
pub(in crate::source) fn label_candidates(
    others: &[Column],
    stated: &[&str],
    first: &[Record],
) -> Result<Option<Candidate>> {
    let found = |field: &str, evidence| Ok(Some(Candidate { field: field.into(), evidence }));
    let only = |fields: &[&str], evidence| match fields {
        [one] => found(one, evidence),
        _ => Err(Error::config(format!(
            "each of the fields {} could be the label",
            quoted(fields)
        ))
        .help("name one with `ImageRecords::label_field`, or none with `ImageRecords::unlabeled`")),
    };
    let names: Vec<_> = others.iter().map(|column| column.name.as_str()).collect();
    if let Some(name) = usual_labels(&names).first() {
        return found(name, Evidence::Certain);
    } else if !stated.is_empty() {
        return only(stated, Evidence::Certain);
    }

    let mut in_json = Vec::new();
    for json in first.iter().filter_map(|record| record.find("json").ok()?.ok()) {
        let members = json.into_owned().into_struct().unwrap_or_default();
        in_json.extend(
            members.into_iter().filter(|member| member.1.is_scalar()).map(|member| member.0),
        );
    }
    in_json.sort_unstable();
    in_json.dedup();
    if let Some(name) = usual_labels(&Vec::from_iter(in_json.iter().map(String::as_str))).first() {
        return found(&format!("json.{name}"), Evidence::Certain);
    }

    let is_scalar = |column: &&Column| match column.kind.as_str() {
        "binary" => {
            !first.is_empty()
                && !is_image(format!(".{}", column.name).as_bytes())
                && !has_word(&column.name, "json npy npz pth pt")
        }
        kind => matches!(kind, "text" | "integer" | "float" | "boolean"),
    };
    let scalars: Vec<_> =
        others.iter().filter(is_scalar).map(|column| column.name.as_str()).collect();
    let in_json: Vec<_> = in_json.iter().map(|name| format!("json.{name}")).collect();
    let is_named = |name: &&str| {
        has_word(name, LABEL_WORDS)
            && !has_word(name, "path file url score caption width height size")
    };
    let named: Vec<_> = scalars
        .iter()
        .copied()
        .chain(in_json.iter().map(String::as_str))
        .filter(is_named)
        .collect();
    if !named.is_empty() {
        return only(&named, Evidence::Name);
    }
    // `breed_id` may be a class, but `image_id` is none.
    let is_other = |name: &str| match &words(name)[..] {
        [what, id] if id == "id" => {
            has_word(what, "image img photo sample row patient user") || has_word(what, OTHER_WORDS)
        }
        _ => has_word(name, OTHER_WORDS),
    };
    match scalars.iter().filter(|name| !is_other(name)).collect::<Vec<_>>()[..] {
        [one] if first.is_empty() => found(one, Evidence::Leftover),
        _ => Ok(None),
    }
}
