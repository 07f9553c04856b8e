//! What the names of files and of columns give away.

use crate::image::{EXTENSIONS, is_image};

/// What people call a column of paths, as [`plain_name`] writes it.
const PATH_NAMES: &str = "path filepath filename file imagepath imgpath imagefile imagename image \
                          img relpath relativepath";

/// Beside those of pictures. A header such as `price.usd` must not pass for a file.
const FILE_EXTENSIONS: &str = "gif avif heic jxl wav flac mp3 ogg opus m4a sph mp4 avi mkv mov webm \
                               npy npz pt bin txt json xml pdf dcm nii gz ply obj h5 mid";

/// The three usual splits, each with the words that Hugging Face datasets takes for it.
const SPLITS: [&str; 3] =
    ["train training", "validation valid val dev", "test testing eval evaluation"];

/// Which of the usual splits a word in lower case stands for.
pub(crate) fn usual_split(word: &str) -> Option<usize> {
    SPLITS.iter().position(|words| words.split(' ').any(|known| known == word))
}

/// `image`, `audio` or `video`, if an extension in lower case is that of such a file.
pub(crate) fn media_kind(extension: &str) -> Option<&'static str> {
    match extension {
        "wav" | "flac" | "mp3" | "ogg" | "opus" | "m4a" | "sph" => Some("audio"),
        "mp4" | "avi" | "mkv" | "mov" | "webm" => Some("video"),
        _ => EXTENSIONS.contains(&extension).then_some("image"),
    }
}

/// A column's name without case, spaces or punctuation.
pub(crate) fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) fn is_path_name(name: &str) -> bool {
    let plain = plain_name(name);
    PATH_NAMES.split(' ').any(|known| known == plain)
}

/// Whether a cell is the name of a file of a kind that datasets hold.
pub(super) fn is_file_name(cell: &str) -> bool {
    let is_known =
        |given: &str| FILE_EXTENSIONS.split(' ').any(|known| given.eq_ignore_ascii_case(known));
    is_image(cell.as_bytes())
        || cell.rsplit_once('.').is_some_and(|(_, extension)| is_known(extension))
}

/// `name` without `extension`, if it ends in that in any letter case.
pub(super) fn strip_extension<'a>(name: &'a [u8], extension: &str) -> Option<&'a [u8]> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
    end.eq_ignore_ascii_case(extension.as_bytes()).then_some(stem)
}
