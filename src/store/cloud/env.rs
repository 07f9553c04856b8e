//! Environment variables, read as the clouds' own tools read them.

/// A variable's value, unless it is empty.
pub(super) fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(feature = "s3")]
pub(super) fn is_on(name: &str) -> bool {
    var(name).is_some_and(|value| {
        ["true", "1", "yes", "y", "on"].contains(&value.to_lowercase().as_str())
    })
}
