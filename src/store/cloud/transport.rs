//! The HTTP client under every cloud.

use super::env::var;
use crate::error::{Error, Result};
use crate::store::remote::ErrorResponse;
use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use std::sync::Arc;

/// Unlike object_store's own client, it sets no total timeout, needs no process-wide TLS provider,
/// and reports a status that is not 2xx as a typed [`ErrorResponse`].
#[derive(Clone, Debug)]
pub(super) struct Transport(reqwest::Client);

fn tls() -> Result<ClientConfig> {
    // rustls prefers aws-lc for its post-quantum key exchange, but that adds a minute to every
    // cold build. A program that wants it can bring its own store.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let extra: Vec<_> = match var("AWS_CA_BUNDLE") {
        None => vec![],
        Some(path) => {
            (CertificateDer::pem_file_iter(&path).and_then(Iterator::collect)).map_err(|error| {
                Error::config(format!("cannot read AWS_CA_BUNDLE ({path}): {error}"))
            })?
        }
    };
    let builder =
        ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::other)?;
    let builder = match Verifier::new_with_extra_roots(extra, provider) {
        Ok(platform) => builder.dangerous().with_custom_certificate_verifier(Arc::new(platform)),
        // A system with no certificates trusts nobody, and can still reach an http:// endpoint.
        Err(_) => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

impl Transport {
    /// Blocks while the system's certificates are read.
    pub fn new() -> Result<Self> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("forebay/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(tls()?)
            // Many HTTP/1.1 connections give more throughput than one multiplexed HTTP/2 connection.
            .http1_only()
            // Decompression would make a body's length differ from the object's.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate();
        builder.build().map(Self).map_err(Error::other)
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = self.0.call(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await.unwrap_or_default();
        let region =
            head.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        let response = ErrorResponse::new(head.status.as_u16(), &String::from_utf8_lossy(&body));
        Err(HttpError::new(
            HttpErrorKind::Unknown,
            ErrorResponse { region: region.map(str::to_owned), ..response },
        ))
    }
}
