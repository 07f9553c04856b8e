//! Which arrays hold the fields of the same rows, by their names and those of their files.

use crate::format::compression::without_compression_suffix;
use crate::format::names::usual_split;

fn is_split(word: &str) -> bool {
    usual_split(&word.to_lowercase()).is_some()
}

/// A word such as `trainX`, `Xtest` or `trainImages` in two, with its split first.
fn glued(word: &str) -> Option<[&str; 2]> {
    let halves = word.char_indices().skip(1).map(|(place, _)| word.split_at(place));
    let is_joint = |&(head, tail): &(&str, &str)| {
        let is_capital = head.ends_with(char::is_lowercase) && tail.starts_with(char::is_uppercase);
        is_capital || [head, tail].iter().any(|half| matches!(*half, "x" | "X" | "y" | "Y"))
    };
    halves.filter(is_joint).find_map(|(head, tail)| {
        is_split(head).then_some([head, tail]).or(is_split(tail).then_some([tail, head]))
    })
}

fn tokens(name: &str) -> impl Iterator<Item = &str> {
    let words = name.split(['_', '-', '.', ' ', '/']);
    words.flat_map(|word| glued(word).unwrap_or([word, ""])).filter(|token| !token.is_empty())
}

/// The first word of an array's or a file's name that stands for a split, in lower case.
pub(crate) fn split_in(name: &str) -> Option<String> {
    tokens(name).find(|word| is_split(word)).map(str::to_lowercase)
}

/// `x` for `x_train`.
pub(super) fn without_split(name: &str) -> String {
    match Vec::from_iter(tokens(name).filter(|word| !is_split(word))).join("_") {
        rest if rest.is_empty() => "array".into(),
        rest => rest,
    }
}

/// The words of a name that say what it holds, joined by `_`, and the numbers and splits that say
/// which part of that.
fn words_and_part(name: &str) -> (String, Vec<String>) {
    let (mut words, mut part) = (Vec::new(), Vec::new());
    for token in tokens(name).filter(|&token| token != "of") {
        let word = token.trim_end_matches(|character: char| character.is_ascii_digit());
        match word {
            "" => {}
            _ if is_split(word) => part.push(word.to_lowercase()),
            _ => words.push(word),
        }
        let number = &token[word.len()..];
        part.extend((!number.is_empty()).then(|| format!("#{}", number.trim_start_matches('0'))));
    }
    (words.join("_"), part)
}

/// The field of a `.npy` file, and what the files with the same rows have in common.
///
/// `x_train_0.npy` and `x/train/0.npy` both give the field `x`, of the split's shard 0.
pub(super) fn of_npy(path: &[u8]) -> (String, Vec<String>) {
    let path = String::from_utf8_lossy(without_compression_suffix(path));
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", &path));
    let (mut field, mut part) = words_and_part(file.rsplit_once('.').map_or(file, |split| split.0));
    for folder in folders.rsplit('/').filter(|folder| !folder.is_empty()) {
        let (words, own_part) = words_and_part(folder);
        if field.is_empty() && !folder.contains('=') {
            field.clone_from(&words);
        }
        part.extend(if words == field { own_part } else { vec![folder.to_owned()] });
    }
    (if field.is_empty() { "array".into() } else { field }, part)
}

/// What the idx files with the same rows have in common. It is only their split, so that two datasets
/// in one folder, or two copies of one, collide.
pub(super) fn of_idx(path: &[u8]) -> Vec<String> {
    let path = String::from_utf8_lossy(path).to_lowercase();
    let mut words = path.rsplit('/').flat_map(tokens);
    Vec::from_iter(words.find(|word| *word == "t10k" || is_split(word)).map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_fields_and_parts() {
        for (path, field, part) in [
            ("features.npy", "features", ""),
            ("X_train.npy.gz", "X", "train"),
            ("Xtest.npy", "X", "test"),
            ("trainImages.npy", "Images", "train"),
            ("latest.npy", "latest", ""),
            ("train.npy", "array", "train"),
            ("batch12.npy", "batch", "#12"),
            ("img_emb/img_emb_07.npy", "img_emb", "#7"),
            ("labels/val/3.npy", "labels", "#3 val"),
            ("run_a/y.npy", "y", "run_a"),
            ("kind=cat/00001-of-00002.npy", "array", "#1 #2 kind=cat"),
        ] {
            let found = of_npy(path.as_bytes());
            assert_eq!((&*found.0, &*found.1.join(" ")), (field, part), "{path}");
        }
    }
}
