//! Clients for URLs. Each cloud only builds its client; all share the code that uses it.

mod builder;
mod env;
#[cfg(feature = "http")]
mod hub;
mod pool;
#[cfg(feature = "s3")]
mod s3;
mod transport;

use super::location::Location;
use super::remote::Remote;
use super::url::parse_prefix;
use crate::error::{Error, Result};
use builder::*;
use transport::{Dialect, Transport};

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
    #[cfg(feature = "http")]
    if scheme == "hf" {
        return hub::connect(location, host, path, endpoint).await.map(Some);
    }
    let dialect = match feature {
        "gcs" => Dialect::Gcs,
        "http" => Dialect::Web,
        _ => Dialect::Bucket,
    };
    let transport = Transport::new(dialect).await?;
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
                // Without a credential of its own, the builder would parse the machine's.
                let none = object_store::gcp::GcpCredential { bearer: String::new() };
                let none = object_store::StaticCredentialProvider::new(none);
                builder =
                    builder.with_skip_signature(true).with_credentials(std::sync::Arc::new(none));
            }
            let store = builder.with_retry(no_retries()).with_http_connector(transport).build();
            let store = store.map_err(|error| {
                misconfigured(error).help(
                    "only service accounts, users and the metadata server are supported; \
                     for a public bucket use `Location::anonymous`",
                )
            });
            (paged(store?), endpoint, parse_prefix(path)?)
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
            let prefix = parse_prefix(&super::url::decode_web_path(path))?;
            (super::remote::Client::new(store), endpoint, prefix)
        }
        _ => return Ok(None),
    };
    let origin = format!("{scheme}://{host}/{prefix} {}", endpoint.unwrap_or_default());
    Ok(Some(Remote::new(client, prefix, location.to_string(), Some(origin), location.retry)))
}
