//! Finds AWS credentials, in the order of AWS's own tools.

use super::container::Container;
use super::profile::Profile;
use crate::error::{Error, ErrorKind, Result};
use crate::store::cloud::builder::{checked_endpoint, misconfigured};
use crate::store::cloud::env::{is_on, var};
use crate::store::cloud::transport::Transport;
use crate::store::location::Location;
use crate::store::remote::Backoff;
use crate::store::remote::Fault;
use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential, AwsCredentialProvider};
use std::sync::Arc;
use std::time::Duration;

const REMEDY: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public \
                      bucket use `Location::anonymous` or AWS_NO_SIGN_REQUEST=true";

fn denied(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, message)
}

/// A key that `get` has under the usual names, if it has one. `origin` names it in messages.
fn static_key(
    origin: &str,
    get: impl Fn(&str) -> Option<String>,
) -> Result<Option<AwsCredentialProvider>> {
    let get = |name| get(name).map(|value| value.trim().to_owned());
    let (id, secret) = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
    let credential = match (get(id), get(secret)) {
        (None, None) => return Ok(None),
        (Some(_), None) => return Err(denied(format!("{origin} has {id} but no {secret}"))),
        (None, Some(_)) => return Err(denied(format!("{origin} has {secret} but no {id}"))),
        (Some(key_id), Some(secret_key)) => {
            AwsCredential { key_id, secret_key, token: get("AWS_SESSION_TOKEN") }
        }
    };
    // Both go into headers, and the client panics on a control character.
    if credential
        .token
        .iter()
        .chain([&credential.key_id])
        .any(|text| text.contains(char::is_control))
    {
        return Err(denied(format!("the key in {origin} holds a control character")));
    }
    Ok(Some(Arc::new(StaticCredentialProvider::new(credential))))
}

/// The provider that `builder` settles on. object_store does not offer them on their own.
fn provider_of(builder: AmazonS3Builder) -> Result<AwsCredentialProvider> {
    Ok(builder.build().map_err(misconfigured)?.credentials().clone())
}

fn web_identity(
    builder: &AmazonS3Builder,
    [token_file, role, session]: [Option<String>; 3],
) -> Result<Option<AwsCredentialProvider>> {
    let Some(token_file) = token_file else { return Ok(None) };
    let role = role.ok_or_else(|| denied("a web identity token is set, but no role ARN"))?;
    std::fs::metadata(&token_file)
        .map_err(|error| denied(format!("the web identity token {token_file}: {error}")))?;
    let mut builder = (builder.clone())
        .with_config(AmazonS3ConfigKey::WebIdentityTokenFile, token_file)
        .with_config(AmazonS3ConfigKey::RoleArn, role)
        .with_config(
            AmazonS3ConfigKey::RoleSessionName,
            session.unwrap_or_else(|| "forebay".into()),
        );
    if let Some(endpoint) = var("AWS_ENDPOINT_URL_STS").or_else(|| var("AWS_ENDPOINT_URL")) {
        builder = builder.with_config(AmazonS3ConfigKey::StsEndpoint, checked_endpoint(&endpoint)?);
    }
    provider_of(builder).map(Some)
}

/// Fetches a credential from `provider` now, so that its failure is not mistaken for the bucket's.
async fn verified(
    provider: AwsCredentialProvider,
    wait: Duration,
    retry_for: Duration,
) -> Result<AwsCredentialProvider> {
    let mut backoff = Backoff::new();
    loop {
        let error = match tokio::time::timeout(wait, provider.get_credential()).await {
            Ok(Ok(_)) => return Ok(provider),
            Ok(Err(error)) => match Fault::of(error, false) {
                Fault::Permanent(error) | Fault::Redirect(_, error) => return Err(error),
                Fault::Transient(error) | Fault::Throttled(error) => error,
            },
            Err(_) => denied(format!("no answer in {wait:?}")),
        };
        backoff.wait(error, retry_for).await?;
    }
}

pub(super) async fn find(
    location: &Location,
    profile: &Profile,
    builder: AmazonS3Builder,
    transport: Transport,
) -> Result<AwsCredentialProvider> {
    let given = |name: &str| match (&location.access.key, name) {
        (Some((id, _)), "AWS_ACCESS_KEY_ID") => Some(id.clone()),
        (Some((_, secret)), "AWS_SECRET_ACCESS_KEY") => Some(secret.clone()),
        _ => None,
    };
    if let Some(key) = static_key("the location", given)? {
        return Ok(key);
    }
    if let Some(key) = static_key("the environment", var)? {
        return Ok(key);
    }
    let origin = format!("the profile `{}`", profile.name);
    if profile.missing {
        return Err(denied(format!("{origin} is in neither ~/.aws/config nor ~/.aws/credentials")));
    }

    let (wait, retry_for) = (location.retry.idle_timeout, location.retry.retry_for(false));
    let asked = async |provider, what: &str| {
        verified(provider, wait, retry_for)
            .await
            .map_err(|error| denied(format!("{what} gave no credentials: {error:#}")))
    };
    let in_variables =
        ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"].map(var);
    let in_profile =
        ["web_identity_token_file", "role_arn", "role_session_name"].map(|key| profile.get(key));
    for settings in [in_variables, in_profile] {
        if let Some(provider) = web_identity(&builder, settings)? {
            return asked(provider, "the web identity").await;
        }
    }
    // Going on to the machine's role would read the bucket as somebody else.
    let unsupported = |keys: &[&str]| match keys.iter().find(|key| profile.get(key).is_some()) {
        None => Ok(()),
        Some(key) => Err(denied(format!("{origin} uses `{key}`, which forebay does not support"))
            .help("run `eval \"$(aws configure export-credentials --format env)\"` first")),
    };
    unsupported(&["role_arn", "sso_session", "sso_start_url"])?;
    if let Some(key) = static_key(&origin, |name| profile.get(&name.to_lowercase()))? {
        return Ok(key);
    }
    unsupported(&["credential_process", "login_session"])?;
    if let Some(container) = Container::from_env(transport)? {
        return asked(Arc::new(container), "the container's agent").await;
    }
    instance_role(profile, builder).await.map_err(|why| {
        let looked = format!("in the environment, {origin}, a web identity or a container");
        denied(format!("no AWS credentials were found {looked}, and {why:#}")).help(REMEDY)
    })
}

async fn instance_role(
    profile: &Profile,
    mut builder: AmazonS3Builder,
) -> Result<AwsCredentialProvider> {
    if is_on("AWS_EC2_METADATA_DISABLED") {
        return Err(denied("AWS_EC2_METADATA_DISABLED rules out an instance role"));
    }
    let endpoint =
        ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT"].into_iter().find_map(var);
    if let Some(endpoint) = endpoint.or_else(|| profile.get("ec2_metadata_service_endpoint")) {
        builder = builder.with_metadata_endpoint(checked_endpoint(&endpoint)?);
    }
    // Off EC2 nothing answers, so the wait is short.
    let provider =
        verified(provider_of(builder)?, Duration::from_secs(2), Duration::from_secs(2)).await;
    provider.map_err(|error| error.context("the instance metadata service gave none"))
}
