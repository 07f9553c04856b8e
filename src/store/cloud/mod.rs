//! Clients for URLs. Each cloud only builds its client; all share the code that uses it.

mod builder;
mod env;
#[cfg(feature = "s3")]
mod s3;
mod transport;

use super::location::Location;
use super::remote::Remote;
use super::url::parse_prefix;
use crate::error::{Error, Result};
use crate::exec::runtime;
use builder::*;
use transport::Transport;

/// Builds the client for a URL, or returns `None` if the Cargo feature `feature` is off.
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
            let store = std::sync::Arc::new(
                builder.with_http_connector(transport).build().map_err(misconfigured)?,
            );
            let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
            (
                super::remote::Client { store, paginated: None, for_region: None },
                endpoint,
                parse_prefix(&path)?,
            )
        }
        _ => return Ok(None),
    };
    let origin = format!("{scheme}://{host}/{prefix} {}", endpoint.unwrap_or_default());
    Ok(Some(Remote::new(client, prefix, location.to_string(), Some(origin), location.retry)))
}
