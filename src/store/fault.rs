//! Sorts a store's failures into those worth retrying and the rest.
//!
//! A server's error page can repeat the request's key and session token, and a URL can hold a
//! signature. So messages are rebuilt from the status and the error code, never passed on.

use crate::error::{Error, ErrorKind};
use std::error::Error as StdError;
use std::fmt;

pub(super) enum Fault {
    /// Trying again cannot help.
    Final(Error),
    /// The network or the server is in trouble.
    Passing(Error),
    /// The server asks for fewer requests.
    Throttled(Error),
    /// The bucket is in this region.
    Elsewhere(String, Error),
}

/// A reply whose status is not a success.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub status: u16,
    pub code: Option<String>,
    pub region: Option<String>,
}

impl Refusal {
    pub fn new(status: u16, body: &str) -> Self {
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
        let plain =
            |code: &&str| code.len() <= 64 && code.bytes().all(|b| b.is_ascii_alphanumeric());
        Self {
            status,
            code: code.map(|(code, _)| code).filter(plain).map(str::to_owned),
            region: None,
        }
    }

    /// A client of the user's own gives its status only as text.
    fn from_message(message: &str) -> Option<Self> {
        let (_, rest) = message.split_once("status code: ")?;
        Some(Self::new(rest.get(..3)?.parse().ok()?, rest))
    }

    fn into_fault(self) -> Fault {
        let error = |kind, what: &str| Error::new(kind, format!("{what} ({self})"));
        match (self.status, self.code.as_deref()) {
            (429 | 503, _) => Fault::Throttled(error(ErrorKind::Io, "the server is overloaded")),
            (501, _) => {
                Fault::Final(error(ErrorKind::Io, "the server does not support the request"))
            }
            (408 | 500.., _) | (400, Some("RequestTimeout")) => {
                Fault::Passing(error(ErrorKind::Io, "the server failed"))
            }
            (401 | 403, _) | (400, Some("ExpiredToken" | "InvalidToken")) => Fault::Final(
                error(ErrorKind::Denied, "access is denied")
                    .help("check the credentials, and that they may list and read this location"),
            ),
            (404, Some("NoSuchBucket" | "ContainerNotFound")) => {
                Fault::Final(error(ErrorKind::NotFound, "the bucket does not exist"))
            }
            (404, _) => Fault::Final(error(ErrorKind::NotFound, "it does not exist")),
            (412 | 416, _) => {
                Fault::Final(error(ErrorKind::Changed, "it has changed since it was listed"))
            }
            _ => {
                let error = error(ErrorKind::Io, "the server refused the request");
                match self.region {
                    Some(region) => Fault::Elsewhere(region, error),
                    None => Fault::Final(error),
                }
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}", self.status)?;
        self.code.as_ref().map_or(Ok(()), |code| write!(f, " {code}"))
    }
}

impl StdError for Refusal {}

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// `text`, with each URL replaced.
fn without_urls(text: &str) -> String {
    let words = text.split(' ').map(|word| if word.contains("://") { "(URL)" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

impl Fault {
    /// `foreign` says that the store is the user's own, whose errors could mean anything.
    pub fn of(error: object_store::Error, foreign: bool) -> Self {
        use object_store::Error::*;
        let message = error.to_string();
        let refusal = causes(&error).find_map(|cause| cause.downcast_ref::<Refusal>().cloned());
        if let Some(refusal) = refusal.or_else(|| Refusal::from_message(&message)) {
            return refusal.into_fault();
        }
        let root = causes(&error).last().map_or(message, ToString::to_string);
        let plain = |kind| Error::new(kind, without_urls(&root));
        #[cfg(feature = "_cloud")]
        if causes(&error).any(|cause| cause.is::<object_store::client::HttpError>()) {
            let error = plain(ErrorKind::Io).context("the connection failed");
            return match root.contains("certificate") || root.contains("corrupt message") {
                true => Self::Final(
                    error.help("check the endpoint's scheme, and the trusted certificates"),
                ),
                false => Self::Passing(error),
            };
        }
        match error {
            NotFound { .. } => Self::Final(Error::new(ErrorKind::NotFound, "it does not exist")),
            PermissionDenied { .. } | Unauthenticated { .. } => {
                Self::Final(plain(ErrorKind::Denied))
            }
            Generic { .. } if foreign => Self::Passing(plain(ErrorKind::Io)),
            _ => Self::Final(plain(ErrorKind::Io)),
        }
    }
}

/// The error for a file that is not what the listing says.
pub(super) fn changed(listed_size: u64, size: u64) -> Error {
    let how = match listed_size == size {
        true => "it was written again".to_owned(),
        false => format!("it had {listed_size} bytes and has {size}"),
    };
    Error::new(ErrorKind::Changed, format!("it has changed since it was listed: {how}")).help(
        "leave the data alone during a run; if its listing was saved, run `forebay index` again",
    )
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
        let Fault::Final(error) = fault(page) else { panic!("403 is final") };
        assert_eq!(format!("{error:#}"), "access is denied (HTTP 403 SignatureDoesNotMatch)");
        let Fault::Passing(error) = fault("GET http://host/a?sig=SECRET broke") else { panic!() };
        assert_eq!(error.to_string(), "GET (URL) broke");
    }
}
