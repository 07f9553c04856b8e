//! What folders of arrays need besides their files' names, and files of no known format.

use super::findings::Findings;
use super::sniff::is_never_data;
use super::words::{is_among, split_path};
use crate::error::Result;
use crate::format::{Format, Precedence, format_called};
use crate::record::pickled;
use crate::store::{Listing, Object, Selection};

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
