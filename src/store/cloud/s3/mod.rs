//! The S3 client, configured as AWS's own tools would be.

mod chain;
mod context;
mod credentials;
mod endpoints;
mod issuers;
mod profile;

use super::builder::{checked_endpoint, misconfigured, no_retries, paged};
use super::env::{is_on, var};
use super::transport::Transport;
use crate::error::{Error, Result};
use crate::store::location::Location;
use crate::store::remote::Client;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use profile::Profile;
use std::sync::Arc;

/// Validates a region, because it becomes part of a host name.
fn checked_region(region: &str) -> Result<&str> {
    match region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        true => Ok(region),
        false => Err(Error::config(format!("`{region}` is not the name of a region"))),
    }
}

/// The client, and the endpoint if it is not AWS's.
pub(super) async fn connect(
    location: &Location,
    bucket: &str,
    endpoint: Option<String>,
    transport: Transport,
) -> Result<(Client, Option<String>)> {
    let profile = Profile::load()?;
    let endpoint = endpoint.or_else(|| profile.endpoint("s3"));
    let endpoint = endpoint.as_deref().map(checked_endpoint).transpose()?;
    let region = (location.access.region.clone())
        .or_else(|| ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(var))
        .or_else(|| profile.get("region"))
        .unwrap_or_else(|| "us-east-1".into());

    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_retry(no_retries())
        .with_http_connector(transport.clone());
    if let Some(value) = var("AWS_REQUEST_PAYER") {
        builder = builder.with_config(AmazonS3ConfigKey::RequestPayer, value);
    }
    let unsigned = is_on("AWS_NO_SIGN_REQUEST") || is_on("AWS_SKIP_SIGNATURE");
    builder = match location.access.anonymous || (unsigned && location.access.key.is_none()) {
        true => builder.with_skip_signature(true),
        false => {
            let found = credentials::find(location, &profile, checked_region(&region)?, transport);
            builder.with_credentials(found.await?)
        }
    };

    // With this variable of object_store's, an endpoint names its bucket already.
    let is_virtual = is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST");
    let prefers_host =
        is_virtual || profile.get("s3.addressing_style").as_deref() == Some("virtual");
    let (bucket, server) = (bucket.to_owned(), endpoint.clone());
    let for_region = move |region: &str| {
        let (url, names_bucket) = match &server {
            Some(server) if is_virtual => (server.clone(), true),
            server => {
                endpoints::s3(&bucket, checked_region(region)?, server.as_deref(), prefers_host)
            }
        };
        let builder = builder.clone().with_region(checked_region(region)?).with_endpoint(url);
        Ok(paged(
            builder
                .with_virtual_hosted_style_request(names_bucket)
                .build()
                .map_err(misconfigured)?,
        ))
    };
    // The next client follows no further redirect, so two servers cannot bounce a request.
    let first = for_region(&region)?;
    Ok((Client { for_region: Some(Arc::new(for_region)), ..first }, endpoint))
}
