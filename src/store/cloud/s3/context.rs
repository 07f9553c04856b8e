//! The files, programs, hashes and HTTP that reqsign's credential providers work with.

use super::endpoints::Services;
use crate::error::{Error, ErrorKind};
use crate::exec::runtime;
use crate::store::cloud::transport::{Transport, refusal};
use crate::store::remote::Fault;
use crate::sync::lock;
use aws_lc_rs::{digest, hmac};
use bytes::Bytes;
use object_store::client::HttpError;
use reqsign_core::{CommandExecute, CommandOutput, Context, FileRead, HttpSend, OsEnv, Result};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::timeout;

/// In a container that is too many hops away, the metadata service's token never arrives.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct Http {
    pub transport: Transport,
    pub services: Services,
    pub timeout: Duration,
    /// How the last request failed. reqsign's own errors may quote a reply, and so a secret.
    pub fault: Arc<Mutex<Option<Fault>>>,
}

impl Http {
    pub fn context(&self) -> Context {
        Context::new()
            .with_env(OsEnv)
            .with_file_read(Disk)
            .with_crypto(Hashes)
            .with_http_send(self.clone())
    }
}

impl HttpSend for Http {
    async fn http_send(&self, mut request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        if let Some(url) = self.services.sso_url(&request.uri().to_string()) {
            *request.uri_mut() = url.parse()?;
        }
        let is_for_token = request.uri().path().ends_with("/latest/api/token");
        let exchange = async {
            let (head, body) = self.transport.send(request.map(Into::into)).await?.into_parts();
            Ok::<_, HttpError>((head, body.bytes().await?))
        };
        let limit = if is_for_token { TOKEN_TIMEOUT } else { self.timeout };
        let fault = match timeout(limit, exchange).await {
            Ok(Ok((head, body))) => {
                *lock(&self.fault) =
                    (!head.status.is_success()).then(|| refusal(&head, &body).into_fault());
                return Ok(http::Response::from_parts(head, body));
            }
            // botocore then tries IMDSv1, as reqsign does only after a refusal.
            Err(_) if is_for_token => {
                return Ok(http::Response::builder().status(404).body(Bytes::new())?);
            }
            Err(_) => {
                Fault::Transient(Error::new(ErrorKind::Io, format!("no answer in {limit:?}")))
            }
            Ok(Err(error)) => {
                Fault::of(object_store::Error::Generic { store: "S3", source: error.into() }, false)
            }
        };
        *lock(&self.fault) = Some(fault);
        Err(reqsign_core::Error::unexpected("the request failed"))
    }
}

#[derive(Debug)]
struct Disk;

impl FileRead for Disk {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(std::fs::read(path)?)
    }
}

/// Runs these words, whatever it is asked to: reqsign would split a command by other rules than
/// botocore's.
#[derive(Debug)]
pub(super) struct Program(pub Vec<String>);

impl CommandExecute for Program {
    async fn command_execute(&self, _: &str, _: &[&str]) -> Result<CommandOutput> {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).stdin(Stdio::inherit());
        let output = runtime::blocking(move || Ok(command.output()?)).await.map_err(|error| {
            reqsign_core::Error::config_invalid(format!("cannot run {}: {error}", self.0[0]))
        })?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

#[derive(Debug)]
struct Hashes;

fn sized<const N: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; N]> {
    Ok(hash.as_ref().try_into().expect("an algorithm has one length"))
}

impl reqsign_core::crypto::CryptoProvider for Hashes {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}
