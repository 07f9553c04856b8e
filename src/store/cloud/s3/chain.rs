//! Decides where AWS credentials come from, in botocore's order. Nothing here makes a request.

use super::profile::Profile;
use crate::error::{Error, ErrorKind, Result};
use crate::store::cloud::builder::checked_endpoint;
use crate::store::cloud::env::{is_on, var};

pub(super) const REMEDY: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a \
                                 public bucket use `Location::anonymous` or AWS_NO_SIGN_REQUEST=true";

pub(super) fn denied(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, message)
}

#[derive(Clone, PartialEq)]
pub(super) struct Role {
    pub arn: String,
    pub session: String,
    pub external_id: Option<String>,
    pub seconds: Option<u32>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    Key {
        id: String,
        secret: String,
        token: Option<String>,
    },
    /// A role that is assumed with the credentials of another source.
    AssumedRole(Role, Box<Source>),
    WebIdentity {
        role: Role,
        token_file: String,
    },
    Sso {
        profile: String,
        config: String,
    },
    /// A program and its arguments.
    Process(Vec<String>),
    Container {
        url: String,
        token_file: Option<String>,
    },
    Instance {
        endpoint: Option<String>,
        allows_v1: bool,
    },
}

/// A key that `get` has under the usual names, if it has one. `origin` names it in messages.
fn key(origin: &str, get: impl Fn(&str) -> Option<String>) -> Result<Option<Source>> {
    let get = |name| get(name).map(|value| value.trim().to_owned());
    let Some(id) = get("AWS_ACCESS_KEY_ID") else { return Ok(None) };
    let secret = get("AWS_SECRET_ACCESS_KEY").ok_or_else(|| {
        denied(format!("{origin} has AWS_ACCESS_KEY_ID but no AWS_SECRET_ACCESS_KEY"))
    })?;
    let token = get("AWS_SECURITY_TOKEN").or_else(|| get("AWS_SESSION_TOKEN"));
    Ok(Some(Source::Key { id, secret, token }))
}

fn origin(profile: &Profile) -> String {
    format!("the profile `{}`", profile.name)
}

fn existing(profile: &Profile) -> Result<&Profile> {
    let absent =
        || format!("{} is in neither ~/.aws/config nor ~/.aws/credentials", origin(profile));
    if profile.missing { Err(denied(absent())) } else { Ok(profile) }
}

/// Going on to the machine's role would read the bucket as somebody else.
fn refuse(profile: &Profile, setting: &str) -> Result<()> {
    match profile.get(setting) {
        None => Ok(()),
        Some(_) => Err(denied(format!(
            "{} uses `{setting}`, which forebay does not support",
            origin(profile)
        ))
        .help("run `eval \"$(aws configure export-credentials --format env)\"` first")),
    }
}

fn role(arn: String, get: impl Fn(&str) -> Option<String>) -> Role {
    Role {
        arn,
        session: get("role_session_name").unwrap_or_else(|| "forebay".into()),
        external_id: get("external_id"),
        seconds: get("duration_seconds").and_then(|seconds| seconds.parse().ok()),
    }
}

/// `visited` has the profiles that lead to this one.
fn assumed_role(profile: &Profile, visited: &mut Vec<String>) -> Result<Option<Source>> {
    let arn = profile.get("role_arn").filter(|_| profile.get("web_identity_token_file").is_none());
    let Some(arn) = arn else { return Ok(None) };
    refuse(profile, "mfa_serial")?;
    let fault = |what: &str| denied(format!("{} {what}", origin(profile)));
    visited.push(profile.name.clone());
    let source = match (profile.get("source_profile"), profile.get("credential_source")) {
        (Some(name), None) => {
            let source = profile.named(name);
            let has_key = existing(&source)?.get("aws_access_key_id").is_some();
            if visited.contains(&source.name) && !(has_key && source.name == profile.name) {
                return Err(fault("is in a loop of `source_profile` settings"));
            }
            match if has_key { None } else { assumed_role(&source, visited)? } {
                None => of_profile(&source, false)?,
                chained => chained,
            }
        }
        (None, Some(name)) => match name.as_str() {
            "Environment" => key("the environment", var)?,
            "EcsContainer" => container(),
            "Ec2InstanceMetadata" => instance(profile)?,
            _ => return Err(fault(&format!("has the unknown `credential_source` {name}"))),
        },
        _ => {
            return Err(fault(
                "has a `role_arn`, and so needs either `source_profile` or `credential_source`",
            ));
        }
    };
    let source =
        source.ok_or_else(|| fault("assumes a role from a source that has no credentials"))?;
    Ok(Some(Source::AssumedRole(role(arn, |key| profile.get(key)), source.into())))
}

/// Variables count only for the profile that the user has chosen.
fn of_profile(profile: &Profile, is_chosen: bool) -> Result<Option<Source>> {
    let get = |key: &str| if is_chosen { profile.setting(key) } else { profile.get(key) };
    if let Some(token_file) = get("web_identity_token_file") {
        let arn = get("role_arn")
            .ok_or_else(|| denied("a web identity token is set, but no role ARN"))?;
        std::fs::metadata(&token_file)
            .map_err(|error| denied(format!("the web identity token {token_file}: {error}")))?;
        return Ok(Some(Source::WebIdentity { role: role(arn, get), token_file }));
    }
    // `aws sso login` alone needs no account, and such a profile may have other credentials.
    if profile.get("sso_account_id").or(profile.get("sso_role_name")).is_some() {
        return Ok(Some(Source::Sso {
            profile: profile.name.clone(),
            config: profile.files[0].clone(),
        }));
    }
    if !profile.has_shared_key {
        refuse(profile, "login_session")?;
        if let Some(command) = profile.get("credential_process") {
            let words = match cfg!(windows) {
                true => shlex::split(&command.replace('\\', "\\\\")),
                false => shlex::split(&command),
            };
            let malformed =
                || denied(format!("the `credential_process` of {} is malformed", origin(profile)));
            return Ok(Some(Source::Process(
                words.filter(|words| !words.is_empty()).ok_or_else(malformed)?,
            )));
        }
    }
    key(&origin(profile), |name| profile.get(&name.to_lowercase()))
}

fn container() -> Option<Source> {
    let relative = var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    let url = relative.map(|path| format!("http://169.254.170.2{path}"));
    let url = url.or_else(|| var("AWS_CONTAINER_CREDENTIALS_FULL_URI"))?;
    Some(Source::Container { url, token_file: var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") })
}

fn instance(profile: &Profile) -> Result<Option<Source>> {
    let endpoint =
        ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT"].into_iter().find_map(var);
    let endpoint = endpoint.or_else(|| profile.get("ec2_metadata_service_endpoint"));
    let endpoint = endpoint.as_deref().map(checked_endpoint).transpose()?;
    let allows_v1 = !profile
        .setting("ec2_metadata_v1_disabled")
        .is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    Ok((!is_on("AWS_EC2_METADATA_DISABLED")).then_some(Source::Instance { endpoint, allows_v1 }))
}

/// What it means that the last source, the instance's role, gave nothing.
pub(super) fn none_found(profile: &Profile, why: impl std::fmt::Display) -> Error {
    let looked = format!("in the environment, {}, a web identity or a container", origin(profile));
    denied(format!("no AWS credentials were found {looked}, and {why}")).help(REMEDY)
}

pub(super) fn choose(profile: &Profile) -> Result<Source> {
    let chain: [&dyn Fn() -> Result<Option<Source>>; 5] = [
        &|| key("the environment", var),
        &|| assumed_role(existing(profile)?, &mut vec![]),
        &|| of_profile(profile, true),
        &|| Ok(container()),
        &|| instance(profile),
    ];
    let first = chain.iter().find_map(|link| link().transpose());
    first.unwrap_or_else(|| {
        Err(none_found(profile, "AWS_EC2_METADATA_DISABLED rules out an instance role"))
    })
}
