//! JSON as Python writes it, where `NaN`, `Infinity` and `-Infinity` are numbers.

use std::borrow::Cow;

const NON_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// `text`, with what `replacement` gives for each of those words that is outside a string.
pub(super) fn replace_non_finite(text: &str, replacement: impl Fn(&str) -> String) -> Cow<'_, str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text.into();
    }
    let (bytes, mut out) = (text.as_bytes(), String::with_capacity(text.len()));
    let (mut place, mut copied, mut in_string) = (0, 0, false);
    while let Some(&byte) = bytes.get(place) {
        let is_here = |word: &&&str| bytes[place..].starts_with(word.as_bytes());
        match byte {
            b'\\' if in_string => place += 1,
            b'"' => in_string = !in_string,
            b'N' | b'I' | b'-' if !in_string => {
                if let Some(word) = NON_FINITE.iter().find(is_here) {
                    out.extend([&text[copied..place], &replacement(word)]);
                    copied = place + word.len();
                    place = copied - 1;
                }
            }
            _ => {}
        }
        place += 1;
    }
    (out + &text[copied..]).into()
}

/// Standard JSON of the same length as `text`, with an empty string for each such number.
pub(crate) fn with_finite_numbers(text: &str) -> Cow<'_, str> {
    replace_non_finite(text, |word| format!("{:1$}", "\"\"", word.len()))
}
