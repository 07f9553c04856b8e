//! What folders of arrays need besides their files' names, and files of no known format.

use super::findings::Findings;
use super::sniff::is_never_data;
use super::words::{is_among, split_path, stem};
use crate::error::Result;
use crate::format::{Format, Precedence, format_called, media_kind, split_in};
use crate::record::pickled;
use crate::store::{Listing, Object, Selection};
use std::collections::HashSet;

/// Finds CIFAR-100's files, whose names nanoGPT's token files have too.
pub(super) fn cifar_100(
    listing: &Listing,
    given: Option<&dyn Format>,
) -> impl Fn(Object) -> Option<(&'static dyn Format, Precedence)> + use<> {
    let is_cifar = given.is_some_and(|given| given.name() == "cifar")
        || listing.iter().any(|file| file.name.ends_with(b"fine_label_names.txt"));
    move |file| {
        let is_batch = is_cifar && is_among(split_path(&file.key()).1, "train.bin test.bin");
        format_called("cifar").filter(|_| is_batch).map(|format| (format, Precedence::Containers))
    }
}

/// Whether `tables` are only the transcripts, captions or features of files with their stems.
pub(super) fn are_sidecars<'a>(
    listing: &Listing,
    tables: impl Iterator<Item = (Object<'a>, Precedence)> + Clone,
) -> bool {
    let stems = |is_wanted: fn(&str) -> bool| -> HashSet<_> {
        let is_wanted = |file: &Object| is_wanted(&split_path(&file.key()).1.to_ascii_lowercase());
        listing.iter().filter(is_wanted).map(|file| stem(file.name)).collect()
    };
    let partnered = |stems: HashSet<&[u8]>, last: Precedence| {
        let tables = tables.clone().filter(|table| table.1 <= last);
        let has_partner = |(file, precedence): &(Object, Precedence)| {
            *precedence > Precedence::Tables && stems.contains(stem(file.name))
        };
        let count = tables.clone().filter(has_partner).count();
        if 2 * count > tables.count() { count } else { 0 }
    };
    let is_recording = |name: &str| {
        name.rsplit_once('.')
            .and_then(|split| media_kind(split.1))
            .is_some_and(|kind| kind != "image")
    };
    let is_array = |name: &str| name.ends_with(".npy") && split_in(name).is_none();
    // An array is a table itself, and a few often come with notes on them.
    partnered(stems(is_recording), Precedence::Containers) > 0
        || partnered(stems(is_array), Precedence::Text) > 2
}

/// Whether a file that has no known format is rather a sample than a shard in an unknown one.
pub(super) fn may_be_sample(file: Object) -> bool {
    let is_shard = |name: &str| {
        name.split('.').skip(1).any(|part| is_among(part, "7z rar lz4 br lzma tfrecord tfrecords"))
    };
    !is_never_data(file) && !is_shard(&file.key()) || file.name.ends_with(b".pdf")
}

/// Fails if the largest of some files of no known format is a pickle. It blocks.
pub(super) fn refuse_pickles(selection: &Selection) -> Result<()> {
    let Some(file) = selection.listing.iter().max_by_key(|file| file.size) else { return Ok(()) };
    let head = selection.store.read_blocking(file, 0..file.size.min(512)).unwrap_or_default();
    let is_torch = head.starts_with(b"PK") && memchr::memmem::find(&head, b"/data.pkl").is_some();
    let is_named = file.key().rsplit_once('.').is_some_and(|split| is_among(split.1, "pkl pickle"));
    match is_torch
        || is_named
        || matches!(head[..], [0x80, 2..=5, ..]) && !file.name.ends_with(b".bin")
    {
        true => Err(pickled(selection.store.locate(&file.key()))),
        false => Ok(()),
    }
}

/// Warns where `.npy` files look like a sample each.
pub(super) fn doubt_arrays(files: &[Object], findings: &mut Findings) {
    let bytes = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    if files.len() >= 16 && bytes / (files.len() as u64) < 4 << 20 {
        findings.warn(format!(
            "each row of its {} small files is a sample; `Records::format` takes \"files\" to make each file one, or the files' own format to keep this",
            files.len()
        ));
    }
}
