//! Requests to the Hub. Redirects are followed here, so that the token reaches no other host, and
//! so that a file's many ranges cost one request of the Hub's quota.

use crate::error::{Error, ErrorKind, Result};
use crate::store::cloud::transport::{Transport, successful};
use crate::store::remote::Fault;
use crate::sync::lock;
use async_trait::async_trait;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, ETAG, LINK, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use lru::LruCache;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpService,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use url::{Origin, Url};

const MAX_REDIRECTS: usize = 10;
const MAX_CACHED_REDIRECTS: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

/// Makes one part of a URL's path.
pub(super) fn quote(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn permanent(problem: &str) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, Fault::Permanent(Error::new(ErrorKind::Io, problem)))
}

fn next_page(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(LINK).iter().filter_map(|line| line.to_str().ok());
    let mut links = lines.flat_map(|line| line.split('<').filter_map(|link| link.split_once('>')));
    links.find(|link| link.1.replace('"', "").contains("rel=next")).map(|link| link.0)
}

#[derive(Clone, Debug)]
pub(super) struct Session {
    transport: Transport,
    origin: Origin,
    authorization: Option<HeaderValue>,
}

impl Session {
    pub fn new(
        transport: Transport,
        endpoint: &str,
        authorization: Option<HeaderValue>,
    ) -> Result<Self> {
        let origin = Url::parse(endpoint).map_err(Error::other)?.origin();
        Ok(Self { transport, origin, authorization })
    }

    /// The last response, and its URL.
    async fn follow(
        &self,
        method: &Method,
        mut url: Url,
        headers: &HeaderMap,
    ) -> Result<(HttpResponse, Url), HttpError> {
        let malformed = || permanent("the Hub gave a malformed address");
        for _ in 0..MAX_REDIRECTS {
            let mut request = HttpRequest::new(HttpRequestBody::empty());
            *request.uri_mut() = url.as_str().parse().map_err(|_| malformed())?;
            (*request.method_mut(), *request.headers_mut()) = (method.clone(), headers.clone());
            if let Some(token) = self.authorization.as_ref().filter(|_| url.origin() == self.origin)
            {
                request.headers_mut().insert(AUTHORIZATION, token.clone());
            }
            let mut response = self.transport.send(request).await?;
            let target =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(target) = target else { return Ok((response, url)) };
            url = target
                .to_str()
                .ok()
                .and_then(|target| url.join(target).ok())
                .ok_or_else(malformed)?;
            // A signed URL may be good for GET alone, and the Hub has given the size already.
            if let Some(size) = response.headers().get("x-linked-size").cloned()
                && method == Method::HEAD
            {
                *response.status_mut() = StatusCode::OK;
                response.headers_mut().insert(CONTENT_LENGTH, size);
                return Ok((response, url));
            }
        }
        Err(permanent("the Hub redirects in a loop"))
    }

    /// A reply of the Hub's API, and the URL of its next page.
    pub async fn json<T: DeserializeOwned>(
        &self,
        url: &str,
    ) -> object_store::Result<(T, Option<String>)> {
        let ask = async {
            let url = Url::parse(url).map_err(|_| permanent("the address is malformed"))?;
            let (response, url) = self.follow(&Method::GET, url, &HeaderMap::new()).await?;
            let (head, body) = successful(response).await?.into_parts();
            let next =
                next_page(&head.headers).map(|link| url.join(link).map(String::from)).transpose();
            let next = next.map_err(|_| permanent("the Hub gave a malformed address"))?;
            let reply = serde_json::from_slice(&body.bytes().await?);
            Ok::<_, HttpError>((
                reply.map_err(|_| permanent("the reply is not the Hub's JSON"))?,
                next,
            ))
        };
        ask.await
            .map_err(|error| object_store::Error::Generic { store: "Hub", source: error.into() })
    }
}

/// Where a file was last found. Requests for one that is not known yet wait for the first.
type Target = Arc<tokio::sync::Mutex<Option<Url>>>;

/// The HTTP client for the files of one commit.
#[derive(Clone, Debug)]
pub(super) struct Downloads {
    session: Session,
    commit: HeaderValue,
    targets: Arc<Mutex<LruCache<Url, Target>>>,
}

impl Downloads {
    pub fn new(session: Session, commit: &str) -> Self {
        let commit = commit.parse().expect("a commit is hexadecimal");
        Self { session, commit, targets: Arc::new(LruCache::new(MAX_CACHED_REDIRECTS).into()) }
    }

    async fn get(&self, url: Url, headers: &HeaderMap) -> Result<HttpResponse, HttpError> {
        let target = lock(&self.targets).get_or_insert(url.clone(), Target::default).clone();
        let mut expired = None;
        loop {
            let mut known = target.lock().await;
            match known.clone() {
                Some(place) if Some(&place) != expired.as_ref() => {
                    drop(known);
                    let (response, _) =
                        self.session.follow(&Method::GET, place.clone(), headers).await?;
                    let is_refused = matches!(response.status().as_u16(), 400..=404 | 410);
                    if !is_refused || expired.replace(place).is_some() {
                        return Ok(response);
                    }
                }
                _ => {
                    let (response, place) = self.session.follow(&Method::GET, url, headers).await?;
                    *known = response.status().is_success().then_some(place);
                    return Ok(response);
                }
            }
        }
    }
}

impl HttpConnector for Downloads {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Downloads {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let url = Url::parse(&request.uri().to_string())
            .map_err(|_| permanent("the address is malformed"))?;
        let mut response = match *request.method() {
            Method::GET => self.get(url, request.headers()).await?,
            Method::HEAD => self.session.follow(&Method::HEAD, url, request.headers()).await?.0,
            _ => return Err(permanent("forebay does not write to the Hub")),
        };
        // The Hub and its CDN have different ETags, and within a commit no file changes.
        response.headers_mut().insert(ETAG, self.commit.clone());
        successful(response).await
    }
}
