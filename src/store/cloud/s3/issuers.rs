//! Gets a credential from its source, through reqsign.

use super::chain::{Source, denied};
use super::context::{Http, Program};
use crate::store::remote::Fault;
use crate::sync::lock;
use futures::FutureExt;
use futures::future::BoxFuture;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential,
    ECSCredentialProvider, IMDSv2CredentialProvider, ProcessCredentialProvider, RequestSigner,
    SSOCredentialProvider, StaticCredentialProvider,
};
use reqsign_core::{ProvideCredential, Signer};
use std::time::Duration;

/// Off EC2 nothing answers, so the wait is short.
pub(super) const INSTANCE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Issuer {
    pub http: Http,
    /// It keeps the tokens that it has refreshed.
    pub sso: SSOCredentialProvider,
}

fn name(source: &Source) -> String {
    match source {
        Source::Key { .. } => "the key".into(),
        Source::AssumedRole(role, _) => format!("the role {}", role.arn),
        Source::WebIdentity { .. } => "the web identity".into(),
        Source::Sso { profile, .. } => format!("single sign-on for the profile `{profile}`"),
        Source::Process(_) => "the `credential_process`".into(),
        Source::Container { .. } => "the container's agent".into(),
        Source::Instance { .. } => "the instance metadata service".into(),
    }
}

/// Applies `set` if there is a value.
fn with<T, V>(target: T, value: Option<V>, set: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => set(target, value),
        None => target,
    }
}

impl Issuer {
    pub fn issue<'a>(&'a self, source: &'a Source) -> BoxFuture<'a, Result<Credential, Fault>> {
        async move {
            let mut http = Http { fault: Default::default(), ..self.http.clone() };
            if let Source::Instance { .. } = source {
                http.timeout = INSTANCE_TIMEOUT;
            }
            let (context, services) = (http.context(), &self.http.services);
            let issued = match source.clone() {
                Source::Key { id, secret, token } => Ok(Some(Credential {
                    access_key_id: id,
                    secret_access_key: secret,
                    session_token: token,
                    expires_in: None,
                })),
                Source::AssumedRole(role, base) => {
                    let base = self.issue(&base).await?;
                    let key =
                        StaticCredentialProvider::new(&base.access_key_id, &base.secret_access_key);
                    let key = with(
                        key,
                        base.session_token.as_deref(),
                        StaticCredentialProvider::with_session_token,
                    );
                    let signer = Signer::new(
                        context.clone(),
                        key,
                        RequestSigner::new("sts", &services.region),
                    );
                    let provider = AssumeRoleCredentialProvider::new(role.arn, signer)
                        .with_role_session_name(role.session)
                        .with_region(services.region.clone())
                        .with_sts_endpoint(&services.sts);
                    let provider = with(provider, role.external_id, |p, id| p.with_external_id(id));
                    let provider = with(provider, role.seconds, |p, s| p.with_duration_seconds(s));
                    provider.provide_credential(&context).await
                }
                Source::WebIdentity { role, token_file } => {
                    AssumeRoleWithWebIdentityCredentialProvider::with_config(
                        role.arn,
                        token_file.into(),
                    )
                    .with_role_session_name(role.session)
                    .with_sts_endpoint(&services.sts)
                    .provide_credential(&context)
                    .await
                }
                Source::Sso { profile, .. } => {
                    self.sso.clone().with_profile(profile).provide_credential(&context).await
                }
                Source::Process(words) => {
                    let provider =
                        ProcessCredentialProvider::new().with_command("credential_process");
                    provider.provide_credential(&context.with_command_execute(Program(words))).await
                }
                Source::Container { url, token_file } => {
                    let provider = ECSCredentialProvider::new().with_endpoint(url);
                    with(provider, token_file, |p, file| p.with_auth_token_file(file))
                        .provide_credential(&context)
                        .await
                }
                Source::Instance { endpoint, allows_v1 } => {
                    let provider = with(IMDSv2CredentialProvider::new(), endpoint, |p, url| {
                        p.with_endpoint(url)
                    });
                    let provider =
                        if allows_v1 { provider.with_imdsv1_fallback() } else { provider };
                    provider.provide_credential(&context).await
                }
            };
            let fault = match issued {
                Ok(Some(credential)) => {
                    // Both go into headers, and the client panics on a control character.
                    let token = credential.session_token.as_deref().unwrap_or_default();
                    if !token.contains(char::is_control)
                        && !credential.access_key_id.contains(char::is_control)
                    {
                        return Ok(credential);
                    }
                    Fault::Permanent(denied("it holds a control character"))
                }
                Ok(None) => Fault::Permanent(denied("it is not set up")),
                Err(error) => lock(&http.fault)
                    .take()
                    .unwrap_or_else(|| Fault::Permanent(denied(error.to_string()))),
            };
            Err(fault
                .map(|error| denied(format!("{} gave no credentials: {error:#}", name(source)))))
        }
        .boxed()
    }
}
