//! The HTTP client under every cloud.

use super::pool::Pool;
use crate::error::Result;
use crate::store::remote::{ErrorResponse, keys};
use crate::store::url::ENCODED_SLASH;
use async_trait::async_trait;
use http::header::{ACCEPT_ENCODING, HeaderValue};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use std::sync::Arc;
use std::time::Duration;

/// The kind of server, where that changes how it is spoken to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Bucket,
    Gcs,
    Web,
    /// Its redirects are left to the caller.
    Hub,
}

/// Unlike object_store's own client, it sets no total timeout, and reports a status that is not
/// 2xx as a typed [`ErrorResponse`].
#[derive(Clone, Debug)]
pub(super) struct Transport {
    pool: Arc<Pool>,
    dialect: Dialect,
}

impl Transport {
    pub async fn new(dialect: Dialect) -> Result<Self> {
        Ok(Self { pool: Pool::shared(dialect != Dialect::Hub).await?, dialect })
    }

    /// Gives the response, whatever its status.
    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        self.pool.client_for(request.uri()).call(request).await
    }
}

/// Turns a response whose status is not 2xx into an error.
pub(super) async fn successful(response: HttpResponse) -> Result<HttpResponse, HttpError> {
    if response.status().is_success() {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let refusal = refusal(&head, &body.bytes().await.unwrap_or_default());
    Err(HttpError::new(HttpErrorKind::Unknown, refusal))
}

pub(super) fn refusal(head: &http::response::Parts, body: &[u8]) -> ErrorResponse {
    let header = |name| head.headers.get(name)?.to_str().ok();
    let response = match header("x-error-code") {
        None => ErrorResponse::new(head.status.as_u16(), &String::from_utf8_lossy(body)),
        code => ErrorResponse::with_code(head.status.as_u16(), code),
    };
    // The Hub gives the seconds until its quota is renewed, as in `"api";r=0;t=55`.
    let renewal = header("ratelimit")
        .filter(|_| head.status == 429)
        .and_then(|limit| limit.split([';', ',']).find_map(|item| item.trim().strip_prefix("t=")));
    let seconds = renewal.or(header("retry-after")).and_then(|seconds| seconds.parse().ok());
    ErrorResponse {
        region: header("x-amz-bucket-region").map(str::to_owned),
        retry_after: Duration::from_secs(seconds.unwrap_or(0)),
        ..response
    }
}

fn is_listing(request: &HttpRequest) -> bool {
    let mut query = request.uri().query().unwrap_or_default().split('&');
    query.any(|pair| matches!(pair, "list-type=2" | "comp=list"))
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if is_listing(&request) {
            let (head, body) = successful(self.send(request).await?).await?.into_parts();
            let xml = keys::escape_in_xml(&String::from_utf8_lossy(&body.bytes().await?));
            return Ok(HttpResponse::from_parts(head, xml.into()));
        }
        match self.dialect {
            // Otherwise GCS decompresses an object with that encoding, and ignores the range. Tokens
            // are posted for or come from the metadata server, and must not arrive compressed.
            Dialect::Gcs
                if request.method().is_safe()
                    && !request.headers().contains_key("metadata-flavor") =>
            {
                request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
            }
            Dialect::Web => {
                let stand_in = utf8_percent_encode(ENCODED_SLASH, NON_ALPHANUMERIC).to_string();
                let uri = request.uri().to_string().replace(&stand_in, "%2F");
                *request.uri_mut() =
                    uri.parse().map_err(|error| HttpError::new(HttpErrorKind::Unknown, error))?;
            }
            _ => {}
        }
        successful(self.send(request).await?).await
    }
}
