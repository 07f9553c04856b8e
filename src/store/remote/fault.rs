//! Classifies a store's errors as transient or permanent.
//!
//! A server's error page can repeat the request's key and session token, and a URL can hold a
//! signature. So messages are rebuilt from the status and the error code, never passed on.

use crate::error::{Error, ErrorKind};
use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

#[derive(Debug)]
pub(in crate::store) enum Fault {
    /// Trying again cannot help.
    Permanent(Error),
    /// The network or the server is in trouble.
    Transient(Error),
    /// The server asks for fewer requests, and for none within this time.
    Throttled(Error, Duration),
    /// The bucket is in another region, which is named here.
    Redirect(String, Error),
}

/// An HTTP response whose status is not 2xx.
#[derive(Clone, Debug)]
pub(in crate::store) struct ErrorResponse {
    pub status: u16,
    pub code: Option<String>,
    pub region: Option<String>,
    pub retry_after: Duration,
}

impl ErrorResponse {
    pub fn new(status: u16, body: &str) -> Self {
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
        Self::with_code(status, code.map(|(code, _)| code))
    }

    pub fn with_code(status: u16, code: Option<&str>) -> Self {
        let plain =
            |code: &&str| code.len() <= 64 && code.bytes().all(|b| b.is_ascii_alphanumeric());
        let code = code.filter(plain).map(str::to_owned);
        Self { status, code, region: None, retry_after: Duration::ZERO }
    }

    /// Only a client of the user's own needs this. object_store keeps the status and the body in
    /// `RetryError`, a type that it does not export, so they can be read only from its message.
    fn from_message(message: &str) -> Option<Self> {
        let (_, rest) = message.split_once("status code: ")?;
        Some(Self::new(rest.get(..3)?.parse().ok()?, rest))
    }

    pub fn into_fault(self) -> Fault {
        let error = |kind, what: &str| Error::new(kind, format!("{what} ({self})"));
        match (self.status, self.code.as_deref()) {
            (429 | 503, _) | (400, Some("Throttling" | "ThrottlingException")) => {
                Fault::Throttled(error(ErrorKind::Io, "the server is overloaded"), self.retry_after)
            }
            (401 | 403 | 404, Some("RepoNotFound" | "GatedRepo")) => Fault::Permanent(
                error(ErrorKind::Denied, "the repository does not exist, or is private or gated")
                    .help("check its name, set HF_TOKEN, and accept its terms on the Hub"),
            ),
            (404, Some("RevisionNotFound")) => {
                Fault::Permanent(error(ErrorKind::NotFound, "the revision does not exist"))
            }
            (501, _) => {
                Fault::Permanent(error(ErrorKind::Io, "the server does not support the request"))
            }
            (408 | 500.., _) | (400, Some("RequestTimeout" | "IDPCommunicationError")) => {
                Fault::Transient(error(ErrorKind::Io, "the server failed"))
            }
            (401 | 403, _) | (400, Some("ExpiredToken" | "InvalidToken")) => Fault::Permanent(
                error(ErrorKind::Denied, "access is denied")
                    .help("check the credentials, and that they may list and read this location"),
            ),
            (404, Some("NoSuchBucket" | "ContainerNotFound")) => {
                Fault::Permanent(error(ErrorKind::NotFound, "the bucket does not exist"))
            }
            (404, _) => Fault::Permanent(error(ErrorKind::NotFound, "it does not exist")),
            (412 | 416, _) => {
                Fault::Permanent(error(ErrorKind::Changed, "it has changed since it was listed"))
            }
            _ => {
                let error = error(ErrorKind::Io, "the server refused the request");
                match self.region {
                    Some(region) => Fault::Redirect(region, error),
                    None => Fault::Permanent(error),
                }
            }
        }
    }
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}", self.status)?;
        self.code.as_ref().map_or(Ok(()), |code| write!(f, " {code}"))
    }
}

impl StdError for ErrorResponse {}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    // `io::Error::source` skips the error that it wraps.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

/// Whether a certificate is missing or untrusted, or the server does not speak TLS at all.
#[cfg(feature = "_cloud")]
fn is_tls_misconfiguration(cause: &(dyn StdError + 'static)) -> bool {
    use rustls::AlertDescription::{BadCertificate, CertificateRequired};
    use rustls::Error::{
        AlertReceived, InvalidCertificate, InvalidMessage, NoCertificatesPresented,
    };
    matches!(
        cause.downcast_ref(),
        Some(
            InvalidCertificate(_)
                | NoCertificatesPresented
                | InvalidMessage(_)
                | AlertReceived(BadCertificate | CertificateRequired)
        )
    )
}

/// Redacts the URLs in `text`, which may hold signatures.
fn without_urls(text: &str) -> String {
    let words = text.split(' ').map(|word| if word.contains("://") { "(URL)" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error().fmt(f)
    }
}

/// So that it can pass through object_store, as the failure to get a credential.
impl StdError for Fault {}

impl Fault {
    fn error(&self) -> &Error {
        let (Self::Permanent(error)
        | Self::Transient(error)
        | Self::Throttled(error, _)
        | Self::Redirect(_, error)) = self;
        error
    }

    /// The same fault, with the error that `change` makes of a copy of its own.
    pub fn map(&self, change: impl FnOnce(Error) -> Error) -> Self {
        let error = change(self.error().duplicate());
        match self {
            Self::Permanent(_) => Self::Permanent(error),
            Self::Transient(_) => Self::Transient(error),
            Self::Throttled(_, pause) => Self::Throttled(error, *pause),
            Self::Redirect(region, _) => Self::Redirect(region.clone(), error),
        }
    }

    /// `is_custom` marks a store of the user's own, whose unclassified errors count as transient.
    pub fn of(error: object_store::Error, is_custom: bool) -> Self {
        use object_store::Error::*;
        if let Some(fault) = causes(&error).find_map(|cause| cause.downcast_ref::<Self>()) {
            return fault.map(|error| error);
        }
        let message = error.to_string();
        let response =
            causes(&error).find_map(|cause| cause.downcast_ref::<ErrorResponse>().cloned());
        if let Some(response) = response.or_else(|| ErrorResponse::from_message(&message)) {
            return response.into_fault();
        }
        let root = causes(&error).last().map_or(message, ToString::to_string);
        let plain = |kind| Error::new(kind, without_urls(&root));
        #[cfg(feature = "_cloud")]
        if causes(&error).any(|cause| cause.is::<object_store::client::HttpError>()) {
            let is_permanent = causes(&error).any(is_tls_misconfiguration);
            let error = plain(ErrorKind::Io).context("the connection failed");
            return match is_permanent {
                true => Self::Permanent(
                    error.help("check the endpoint's scheme, and the trusted certificates"),
                ),
                false => Self::Transient(error),
            };
        }
        match error {
            NotFound { .. } => {
                Self::Permanent(Error::new(ErrorKind::NotFound, "it does not exist"))
            }
            Precondition { .. } => Self::Permanent(plain(ErrorKind::Changed)),
            PermissionDenied { .. } | Unauthenticated { .. } => {
                Self::Permanent(plain(ErrorKind::Denied))
            }
            Generic { .. } if is_custom => Self::Transient(plain(ErrorKind::Io)),
            _ => Self::Permanent(plain(ErrorKind::Io)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> Fault {
        Fault::of(object_store::Error::Generic { store: "S3", source: text.into() }, true)
    }

    #[test]
    fn an_error_page_or_url_cannot_leak_a_credential() {
        let page = "GET http://host/a?sig=SECRET - Server returned non-2xx status code: 403 Forbidden: \
                    <Code>SignatureDoesNotMatch</Code><CanonicalRequest>token:SECRET</CanonicalRequest>";
        let Fault::Permanent(error) = fault(page) else { panic!("403 is permanent") };
        assert_eq!(format!("{error:#}"), "access is denied (HTTP 403 SignatureDoesNotMatch)");
        let Fault::Transient(error) = fault("GET http://host/a?sig=SECRET broke") else { panic!() };
        assert_eq!(error.to_string(), "GET (URL) broke");
    }
}
