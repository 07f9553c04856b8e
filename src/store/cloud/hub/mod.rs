//! Dataset repositories on the Hugging Face Hub.

mod session;
mod tree;

use super::builder::{checked_endpoint, misconfigured, no_retries};
use super::env::var;
use super::transport::{Dialect, Transport};
use crate::error::{Error, ErrorKind, Result};
use crate::store::location::Location;
use crate::store::remote::{Client, Fault, Remote, with_retry};
use crate::store::url::{HubPath, parse_prefix};
use http::HeaderValue;
use object_store::http::HttpBuilder;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use session::{Downloads, Session, quote};
use std::path::PathBuf;
use std::sync::Arc;
use tree::Tree;

/// The token that `huggingface_hub` would use, as a header.
fn authorization() -> Result<Option<HeaderValue>> {
    let saved = || {
        let cache = var("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home =
            var("HF_HOME").map(PathBuf::from).or(cache.map(|cache| cache.join("huggingface")));
        let path = var("HF_TOKEN_PATH").map(PathBuf::from).or(home.map(|home| home.join("token")));
        std::fs::read_to_string(path?).ok()
    };
    let token = var("HF_TOKEN").or_else(|| var("HUGGING_FACE_HUB_TOKEN")).or_else(saved);
    let Some(token) = token.filter(|token| !token.trim().is_empty()) else { return Ok(None) };
    let mut header = HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
        Error::new(ErrorKind::Denied, "the Hugging Face token holds a control character")
    })?;
    header.set_sensitive(true);
    Ok(Some(header))
}

/// The commit that a revision stands for now.
async fn commit(
    location: &Location,
    session: &Session,
    api: &str,
    revision: &str,
) -> Result<String> {
    #[derive(Deserialize)]
    struct Info {
        sha: String,
    }
    let revision = percent_decode_str(revision).decode_utf8_lossy();
    let url = &format!("{api}/revision/{}?expand=sha", quote(&revision));
    let ask = || async {
        let reply =
            tokio::time::timeout(location.retry.idle_timeout, session.json::<Info>(url)).await;
        let timed_out = |_| Fault::Transient(Error::new(ErrorKind::Io, "the Hub did not answer"));
        reply.map_err(timed_out)?.map_err(|error| Fault::of(error, false))
    };
    let commit = with_retry(location.retry, ask).await?.0.sha;
    match !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => Ok(commit),
        false => Err(Error::new(ErrorKind::Io, "the Hub's reply names no commit")),
    }
}

/// Opens `hf://{kind}/{rest}` at one commit, so that a push during the run changes nothing.
pub(super) async fn connect(
    location: &Location,
    kind: &str,
    rest: &str,
    endpoint: Option<String>,
) -> Result<Remote> {
    let Some(HubPath { repository, revision, path }) =
        HubPath::parse(rest).filter(|_| kind == "datasets")
    else {
        return Err(Error::config(
            "it is not of the form hf://datasets/OWNER/NAME[@REVISION]/PATH",
        ));
    };
    let endpoint = endpoint.or_else(|| var("HF_ENDPOINT"));
    let endpoint = checked_endpoint(endpoint.as_deref().unwrap_or("https://huggingface.co"))?;
    let token = if location.access.anonymous { None } else { authorization()? };
    let session = Session::new(Transport::new(Dialect::Hub).await?, &endpoint, token)?;
    let api = format!("{endpoint}/api/datasets/{repository}");
    let commit = commit(location, &session, &api, revision.unwrap_or("main")).await?;

    let files = HttpBuilder::new()
        .with_url(format!("{endpoint}/datasets/{repository}/resolve/{commit}"))
        .with_retry(no_retries())
        .with_http_connector(Downloads::new(session.clone(), &commit));
    let files = Arc::new(files.build().map_err(misconfigured)?);
    let prefix = parse_prefix(path)?;
    let origin = format!("hf://datasets/{repository}@{commit}/{prefix} {endpoint}");
    let tree = Tree { session, url: format!("{api}/tree/{commit}"), commit };
    let client = Client { paginated: Some(Arc::new(tree)), ..Client::new(files) };
    Ok(Remote::new(client, prefix, location.to_string(), Some(origin), location.retry))
}
