//! Clients for URLs. Each cloud only builds its client; all share the code that uses it.

#[cfg(feature = "s3")]
mod s3;
mod transport;

use super::location::{Location, parse_prefix};
use super::remote::{Client, Remote};
use crate::error::{Error, Result};
use crate::exec::runtime;
use object_store::RetryConfig;
use std::sync::Arc;
use transport::Transport;

/// A variable's value, unless it is empty.
fn var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// object_store's own retries are spent after four seconds, and count a body against them.
fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

fn misconfigured(error: object_store::Error) -> Error {
    Error::config(error.to_string())
}

#[cfg(any(feature = "s3", feature = "gcs", feature = "azure"))]
fn paged(store: impl object_store::ObjectStore + object_store::list::PaginatedListStore) -> Client {
    let store = Arc::new(store);
    Client { store: store.clone(), pages: Some(store), relocate: None }
}

/// Checks an endpoint now, because the client would panic on a malformed one.
fn checked_endpoint(endpoint: &str) -> Result<String> {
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

/// `None` if `feature` is off.
pub(super) async fn connect(
    location: &Location,
    feature: &str,
    scheme: &str,
    rest: &str,
) -> Result<Option<Remote>> {
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b"-._@".contains(&b) || feature == "http";
    if host.is_empty() || !host.bytes().all(allowed) {
        return Err(Error::config(format!("`{host}` is not the name of a bucket")));
    }
    let endpoint = location.access.endpoint.as_deref().map(checked_endpoint).transpose()?;
    let transport = runtime::blocking(Transport::new).await?;
    let (client, endpoint, prefix) = match feature {
        #[cfg(feature = "s3")]
        "s3" => {
            let (client, endpoint) = s3::connect(location, host, endpoint, transport).await?;
            (client, endpoint, parse_prefix(path)?)
        }
        #[cfg(feature = "gcs")]
        "gcs" => {
            let mut builder =
                object_store::gcp::GoogleCloudStorageBuilder::from_env().with_bucket_name(host);
            if let Some(endpoint) = &endpoint {
                builder = builder.with_base_url(endpoint);
            }
            if location.access.anonymous {
                builder = builder.with_skip_signature(true);
            }
            let store = builder.with_retry(no_retries()).with_http_connector(transport).build();
            (paged(store.map_err(misconfigured)?), endpoint, parse_prefix(path)?)
        }
        #[cfg(feature = "azure")]
        "azure" => {
            use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
            let mut builder =
                MicrosoftAzureBuilder::from_env().with_url(format!("{scheme}://{host}"));
            if let Some(endpoint) = endpoint {
                builder = builder.with_endpoint(endpoint);
            }
            if location.access.anonymous {
                builder = builder.with_skip_signature(true);
            }
            let server = [AzureConfigKey::Endpoint, AzureConfigKey::AccountName];
            let server = server.iter().find_map(|key| builder.get_config_value(key));
            let store = builder.with_retry(no_retries()).with_http_connector(transport).build();
            (paged(store.map_err(misconfigured)?), server, parse_prefix(path)?)
        }
        #[cfg(feature = "http")]
        "http" => {
            let server = checked_endpoint(&format!("{scheme}://{host}"))?;
            let builder =
                object_store::http::HttpBuilder::new().with_url(server).with_retry(no_retries());
            let store =
                Arc::new(builder.with_http_connector(transport).build().map_err(misconfigured)?);
            let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
            (Client { store, pages: None, relocate: None }, endpoint, parse_prefix(&path)?)
        }
        _ => return Ok(None),
    };
    let origin = format!("{scheme}://{host}/{prefix} {}", endpoint.unwrap_or_default());
    Ok(Some(Remote::new(client, prefix, location.to_string(), Some(origin), location.patience)))
}
