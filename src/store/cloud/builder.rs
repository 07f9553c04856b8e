//! Helpers for object_store's client builders.

use crate::error::{Error, Result};
use object_store::RetryConfig;

/// Turns off object_store's retries, which give up after four seconds and count the time spent on
/// a body against that. `Remote` retries instead.
pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

pub(super) fn misconfigured(error: object_store::Error) -> Error {
    Error::config(error.to_string())
}

#[cfg(any(feature = "s3", feature = "gcs", feature = "azure"))]
pub(super) fn paged(
    store: impl object_store::ObjectStore + object_store::list::PaginatedListStore,
) -> crate::store::remote::Client {
    let store = std::sync::Arc::new(store);
    let client = crate::store::remote::Client::new(store.clone());
    crate::store::remote::Client { paginated: Some(store), lists_in_parallel: true, ..client }
}

/// Checks an endpoint now, because the client would panic on a malformed one.
pub(super) fn checked_endpoint(endpoint: &str) -> Result<String> {
    let url = url::Url::parse(endpoint).ok().filter(|url| {
        let plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        plain
            && matches!(url.scheme(), "http" | "https")
            && url.as_str().parse::<http::Uri>().is_ok()
    });
    let url =
        url.ok_or_else(|| Error::config("an endpoint is not a plain http:// or https:// URL"))?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
