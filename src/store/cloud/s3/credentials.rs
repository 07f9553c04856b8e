//! Keeps a credential fresh, for all the stores of the process that share its source.

use super::chain::{self, Source};
use super::context::Http;
use super::endpoints::Services;
use super::issuers::{INSTANCE_TIMEOUT, Issuer};
use super::profile::Profile;
use crate::error::Result;
use crate::store::cloud::transport::Transport;
use crate::store::location::Location;
use crate::store::remote::{Fault, with_retry};
use crate::sync::lock;
use async_trait::async_trait;
use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use tokio::sync::OwnedMutexGuard;

/// How long before it expires a credential is renewed, unless that is more than half its life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(15 * 60);
const RENEWAL_RETRY: Duration = Duration::from_secs(10);

struct Issued {
    credential: Arc<AwsCredential>,
    /// When to renew it, and when it expires.
    times: Option<(SystemTime, SystemTime)>,
}

struct State {
    source: Source,
    issuer: Issuer,
    issued: Mutex<Option<Issued>>,
    /// Held during a renewal.
    renewing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone)]
struct Renewing(Arc<State>);

impl Renewing {
    /// The credential if it is still valid, and whether it is due for renewal.
    fn valid(&self) -> Option<(Arc<AwsCredential>, bool)> {
        let (issued, now) = (lock(&self.0.issued), SystemTime::now());
        let Issued { credential, times } = issued.as_ref()?;
        let is_due = times.is_some_and(|(renewal, _)| renewal <= now);
        times.is_none_or(|(_, expiry)| now < expiry).then(|| (credential.clone(), is_due))
    }

    async fn renew(self, _turn: OwnedMutexGuard<()>) -> Result<Arc<AwsCredential>, Fault> {
        let fresh = self.0.issuer.issue(&self.0.source).await;
        let (mut issued, now) = (lock(&self.0.issued), SystemTime::now());
        let fresh = fresh.inspect_err(|fault| {
            if let Some((renewal, _)) = issued.as_mut().and_then(|old| old.times.as_mut()) {
                tracing::warn!("cannot renew the AWS credentials yet: {fault:#}");
                *renewal = now + RENEWAL_RETRY;
            }
        })?;
        let times = fresh.expires_in.map(|expiry| {
            let life = expiry.as_system_time().duration_since(now).unwrap_or_default();
            (now + (life - (life / 2).min(RENEWAL_MARGIN)), now + life)
        });
        let (key_id, secret_key) = (fresh.access_key_id, fresh.secret_access_key);
        let credential = Arc::new(AwsCredential { key_id, secret_key, token: fresh.session_token });
        Ok(issued.insert(Issued { credential, times }).credential.clone())
    }

    /// Renewals are tasks of their own, so that no request waits for one while its key is valid,
    /// and none is cancelled with a request.
    async fn get(&self) -> Result<Arc<AwsCredential>, Fault> {
        if let Some((credential, is_due)) = self.valid() {
            if is_due && let Ok(turn) = self.0.renewing.clone().try_lock_owned() {
                tokio::spawn(self.clone().renew(turn));
            }
            return Ok(credential);
        }
        let turn = self.0.renewing.clone().lock_owned().await;
        match self.valid() {
            Some((credential, _)) => Ok(credential),
            None => tokio::spawn(self.clone().renew(turn))
                .await
                .unwrap_or_else(|error| Err(Fault::Permanent(crate::error::Error::other(error)))),
        }
    }
}

#[async_trait]
impl CredentialProvider for Renewing {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        self.get()
            .await
            .map_err(|fault| object_store::Error::Generic { store: "S3", source: fault.into() })
    }
}

impl std::fmt::Debug for Renewing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Renewing")
    }
}

/// Without this, each checkpoint of each rank would cost a request to STS.
fn shared(source: Source, http: Http) -> Renewing {
    static ALL: Mutex<Vec<Renewing>> = Mutex::new(Vec::new());
    let mut all = lock(&ALL);
    let is_same = |known: &&Renewing| {
        known.0.source == source && known.0.issuer.http.services == http.services
    };
    if let Some(known) = all.iter().find(is_same) {
        return known.clone();
    }
    let (is_key, issuer) =
        (matches!(source, Source::Key { .. }), Issuer { http, sso: Default::default() });
    let new =
        Renewing(Arc::new(State { source, issuer, issued: None.into(), renewing: Arc::default() }));
    all.extend((!is_key).then(|| new.clone()));
    new
}

/// Gets a first credential now, so that its failure is not mistaken for the bucket's.
pub(super) async fn find(
    location: &Location,
    profile: &Profile,
    region: &str,
    transport: Transport,
) -> Result<AwsCredentialProvider> {
    let source = match &location.access.key {
        Some((id, secret)) => {
            Source::Key { id: id.trim().into(), secret: secret.trim().into(), token: None }
        }
        None => chain::choose(profile)?,
    };
    let (is_instance, mut retry) = (matches!(source, Source::Instance { .. }), location.retry);
    if is_instance {
        retry.retry_for = Some(INSTANCE_TIMEOUT);
    }
    let services = Services::of(profile, region)?;
    let provider = shared(
        source,
        Http { transport, services, timeout: retry.idle_timeout, fault: Arc::default() },
    );
    match with_retry(retry, || provider.get()).await {
        Ok(_) => Ok(Arc::new(provider)),
        Err(error) if is_instance => Err(chain::none_found(profile, format!("{error:#}"))),
        Err(error) => Err(error),
    }
}
