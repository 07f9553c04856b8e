//! The process's HTTP connections, which all of its sources share.

use super::env::var;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::store::descriptors;
use crate::sync::lock;
use reqwest::redirect::Policy;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};

#[derive(Debug, PartialEq)]
struct PoolSettings {
    ca_bundle: Option<String>,
    follows_redirects: bool,
}

#[derive(Debug)]
pub(super) struct Pool {
    settings: PoolSettings,
    tls: ClientConfig,
    /// The client, and the hosts that it has been used for.
    state: Mutex<(reqwest::Client, HashSet<String>)>,
}

/// Blocks while the system's certificates are read.
fn tls(bundle: Option<&str>) -> Result<ClientConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let extra: Vec<_> = match bundle {
        None => vec![],
        Some(path) => {
            (CertificateDer::pem_file_iter(path).and_then(Iterator::collect)).map_err(|error| {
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

/// A client whose idle connections to so many `hosts` stay within the process's share.
fn client(tls: &ClientConfig, settings: &PoolSettings, hosts: usize) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("forebay/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls.clone())
        .redirect(if settings.follows_redirects { Policy::default() } else { Policy::none() })
        .pool_max_idle_per_host((descriptors::share() / hosts).max(1))
        // Many HTTP/1.1 connections give more throughput than one multiplexed HTTP/2 connection.
        .http1_only()
        // Decompression would make a body's length differ from the object's.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    builder.build().map_err(Error::other)
}

impl Pool {
    pub async fn shared(follows_redirects: bool) -> Result<Arc<Self>> {
        static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());
        let settings = PoolSettings { ca_bundle: var("AWS_CA_BUNDLE"), follows_redirects };
        runtime::blocking(move || {
            let mut pools = lock(&POOLS);
            pools.retain(|pool| pool.strong_count() > 0);
            if let Some(pool) =
                pools.iter().filter_map(Weak::upgrade).find(|pool| pool.settings == settings)
            {
                return Ok(pool);
            }
            let tls = tls(settings.ca_bundle.as_deref())?;
            let state = Mutex::new((client(&tls, &settings, 1)?, HashSet::new()));
            let pool = Arc::new(Self { settings, tls, state });
            pools.push(Arc::downgrade(&pool));
            Ok(pool)
        })
        .await
    }

    /// reqwest can limit idle connections only for each host, and only when a client is built. So
    /// there is a new client whenever the hosts have doubled.
    pub fn client_for(&self, uri: &http::Uri) -> reqwest::Client {
        let host = uri.authority().map_or("", |authority| authority.as_str());
        let (current, hosts) = &mut *lock(&self.state);
        if !hosts.contains(host) {
            if hosts.len().is_power_of_two()
                && let Ok(narrower) = client(&self.tls, &self.settings, 2 * hosts.len())
            {
                *current = narrower;
            }
            hosts.insert(host.into());
        }
        current.clone()
    }
}
