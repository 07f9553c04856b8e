//! Credentials from the agent of an ECS task or an EKS pod.
//!
//! object_store knows only two of the forms, and asks the instance metadata service for the rest.

use crate::error::Result;
use crate::store::cloud::env::var;
use crate::store::cloud::transport::Transport;
use async_trait::async_trait;
use chrono::{DateTime, TimeDelta, Utc};
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use object_store::client::{HttpRequestBody, HttpService};
use serde::Deserialize;
use std::sync::Arc;
use tokio::sync::Mutex;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Container {
    url: String,
    transport: Transport,
    /// The credential, and the time at which to refresh it.
    cached: Mutex<Option<(Arc<AwsCredential>, DateTime<Utc>)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    access_key_id: String,
    secret_access_key: String,
    token: Option<String>,
    expiration: Option<String>,
}

impl Container {
    pub fn from_env(transport: Transport) -> Result<Option<Self>> {
        let relative = var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
            .map(|path| format!("http://169.254.170.2{path}"));
        let Some(url) = relative.or_else(|| var("AWS_CONTAINER_CREDENTIALS_FULL_URI")) else {
            return Ok(None);
        };
        let url = url::Url::parse(&url).map_err(|error| {
            crate::error::Error::config(format!(
                "the container's credentials URI is malformed: {error}"
            ))
        })?;
        Ok(Some(Self { url: url.into(), transport, cached: Mutex::new(None) }))
    }

    async fn ask(&self) -> Result<(Arc<AwsCredential>, DateTime<Utc>), BoxError> {
        // The agent replaces the file from time to time.
        let token = match var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            Some(path) => {
                Some(std::fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?)
            }
            None => var("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
        };
        let mut request = http::Request::get(&self.url);
        if let Some(token) = token {
            request = request.header("Authorization", token.trim());
        }
        let response = self.transport.call(request.body(HttpRequestBody::empty())?).await?;
        let reply: Reply = serde_json::from_slice(&response.into_body().bytes().await?)
            .map_err(|_| "the reply holds no credentials")?;
        let now = Utc::now();
        let expires = reply
            .expiration
            .and_then(|time| time.parse().ok())
            .unwrap_or(now + TimeDelta::hours(1));
        let renew = (expires - TimeDelta::minutes(5)).max(now + (expires - now) / 2);
        let Reply { access_key_id: key_id, secret_access_key: secret_key, token, .. } = reply;
        Ok((Arc::new(AwsCredential { key_id, secret_key, token }), renew))
    }
}

#[async_trait]
impl CredentialProvider for Container {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut cached = self.cached.lock().await;
        if let Some((credential, _)) = cached.as_ref().filter(|(_, renew)| Utc::now() < *renew) {
            return Ok(credential.clone());
        }
        let fresh = self
            .ask()
            .await
            .map_err(|source| object_store::Error::Generic { store: "S3", source })?;
        Ok(cached.insert(fresh).0.clone())
    }
}

impl std::fmt::Debug for Container {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Container")
    }
}
