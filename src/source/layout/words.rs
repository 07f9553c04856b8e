//! The words in the names of files and columns.

/// The runs of letters in `name`, in lower case. `classId` has two.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for character in name.chars() {
        let continues = last.is_alphabetic() && !(last.is_lowercase() && character.is_uppercase());
        match words.last_mut() {
            _ if !character.is_alphabetic() => {}
            Some(word) if continues => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        last = character;
    }
    words
}

/// Whether `word` is in `list`, whose words have spaces between them.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub(super) fn has_word(name: &str, list: &str) -> bool {
    words(name).iter().any(|word| is_among(word, list))
}

/// A path's folders, and its last part.
pub(super) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A path without any of its extensions.
pub(super) fn stem(path: &[u8]) -> &[u8] {
    let base = memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
    &path[..memchr::memchr(b'.', &path[base..]).map_or(path.len(), |dot| base + dot)]
}

/// The length of the folders that all `paths` begin with, up to and including a slash.
pub(super) fn common_folders<P: AsRef<[u8]>>(mut paths: impl Iterator<Item = P>) -> usize {
    let Some(first) = paths.next() else { return 0 };
    let (first, mut shared) = (first.as_ref(), first.as_ref().len());
    for path in paths {
        shared = first[..shared].iter().zip(path.as_ref()).take_while(|(a, b)| a == b).count();
        if shared == 0 {
            break;
        }
    }
    memchr::memrchr(b'/', &first[..shared]).map_or(0, |slash| slash + 1)
}

/// Such as `` `a`, `b` ``, with at most twenty names.
pub(super) fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter().map(|name| format!("`{}`", name.as_ref()));
    match (names.by_ref().take(20).collect::<Vec<_>>().join(", "), names.count()) {
        (shown, 0) => shown,
        (shown, more) => format!("{shown} and {more} more"),
    }
}
