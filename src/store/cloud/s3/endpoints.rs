//! The URLs of AWS's services.

use super::profile::Profile;
use crate::error::Result;
use crate::store::cloud::builder::checked_endpoint;
use url::{Host, Url};

fn domain(region: &str) -> &'static str {
    match region {
        _ if region.starts_with("cn-") => "amazonaws.com.cn",
        _ if region.starts_with("eusc-") => "amazonaws.eu",
        _ => "amazonaws.com",
    }
}

/// The URL of the server for a bucket, and whether its host names the bucket. Otherwise the path must.
pub(super) fn s3(
    bucket: &str,
    region: &str,
    endpoint: Option<&str>,
    prefers_host: bool,
) -> (String, bool) {
    let server =
        endpoint.map_or_else(|| format!("https://s3.{region}.{}", domain(region)), str::to_owned);
    let is_named = Url::parse(&server).is_ok_and(|url| matches!(url.host(), Some(Host::Domain(_))));
    // A certificate covers only one label before the server's name.
    let is_in_label = |byte| {
        matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')
            || byte == b'.' && server.starts_with("http:")
    };
    match prefers_host && is_named && bucket.bytes().all(is_in_label) {
        true => (server.replacen("://", &format!("://{bucket}."), 1), true),
        false => (server, false),
    }
}

/// Where the services that issue credentials are.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Services {
    pub region: String,
    pub sts: String,
    sso: Option<String>,
    oidc: Option<String>,
}

impl Services {
    pub fn of(profile: &Profile, region: &str) -> Result<Self> {
        let given =
            |service| profile.endpoint(service).as_deref().map(checked_endpoint).transpose();
        let sts =
            given("sts")?.unwrap_or_else(|| format!("https://sts.{region}.{}", domain(region)));
        Ok(Self { region: region.into(), sts, sso: given("sso")?, oidc: given("sso_oidc")? })
    }

    /// Corrects a URL of reqsign's for single sign-on, which knows neither China nor set endpoints.
    pub fn sso_url(&self, url: &str) -> Option<String> {
        [("https://portal.sso.", &self.sso), ("https://oidc.", &self.oidc)].into_iter().find_map(
            |(start, given)| {
                let (region, path) = url.strip_prefix(start)?.split_once(".amazonaws.com/")?;
                let server =
                    given.clone().unwrap_or_else(|| format!("{start}{region}.{}", domain(region)));
                Some(format!("{server}/{path}"))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_addressed_as_botocore_does() {
        for (bucket, region, endpoint, prefers_host, expected) in [
            ("b", "cn-north-1", None, false, "https://s3.cn-north-1.amazonaws.com.cn"),
            ("b", "eu-west-1", None, true, "https://b.s3.eu-west-1.amazonaws.com"),
            ("a.b", "eu-west-1", None, true, "https://s3.eu-west-1.amazonaws.com"),
            ("b", "r", Some("https://oss.example:9"), true, "https://b.oss.example:9"),
            ("b", "r", Some("http://127.0.0.1:9"), true, "http://127.0.0.1:9"),
        ] {
            let in_host = expected.contains("//b.");
            assert_eq!(s3(bucket, region, endpoint, prefers_host), (expected.into(), in_host));
        }
        let services = Services { region: "".into(), sts: "".into(), sso: None, oidc: None };
        let url = services.sso_url("https://oidc.cn-north-1.amazonaws.com/token");
        assert_eq!(url.unwrap(), "https://oidc.cn-north-1.amazonaws.com.cn/token");
    }
}
