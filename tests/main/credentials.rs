//! Finding AWS credentials, against loopback stand-ins for the services that hand them out.

use crate::support::bucket::{Bucket, KEY, SECRET, URL};
use crate::support::command::Shell;
use crate::support::http::{Reply, Server};
use crate::support::pictures::awkward_files;
use crate::support::proxy::proxy;
use crate::support::{assert_mentions, write};

const TRACE: &str = "trace --batch 1";

/// Plays the instance metadata service, a container's agent and STS.
fn issuer() -> Server {
    let (token, expiry) = ("dummy-token", "2999-01-01T00:00:00Z");
    let json = format!(
        r#"{{"AccessKeyId":"{KEY}","SecretAccessKey":"{SECRET}","Token":"{token}","Expiration":"{expiry}"}}"#
    );
    let xml = format!(
        "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
         <AccessKeyId>{KEY}</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>\
         <SessionToken>{token}</SessionToken><Expiration>{expiry}</Expiration>\
         </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
    );
    Server::start(move |request| match request.target() {
        "/latest/api/token" => Reply::with(200, "", "session"),
        "/latest/meta-data/iam/security-credentials/" => Reply::with(200, "", "trainer"),
        "/latest/meta-data/iam/security-credentials/trainer" => Reply::with(200, "", &json),
        "/task" if request.header("authorization") == Some("pod-token") => {
            Reply::with(200, "", &json)
        }
        target if target.contains("WebIdentityToken=web-token") => Reply::with(200, "", &xml),
        _ => Reply::s3_error(403, "AccessDenied"),
    })
}

#[test]
fn keys_come_from_variables_and_profiles() {
    let bucket = Bucket::with(&awkward_files(1));
    let keys = |secret| format!("aws_access_key_id = {KEY}\naws_secret_access_key = {secret}\n");

    let variables = Shell::for_bucket(&bucket.endpoint());
    write(variables.home.path(), ".aws/credentials", format!("[default]\n{}", keys("wrong")));
    variables.run(TRACE, URL).succeeds();

    let shell = Shell::new().set("AWS_ENDPOINT_URL", "");
    let endpoint = format!("endpoint_url = {}\n", bucket.endpoint());
    let credentials = format!("[default]\n{}[lab]\n{}", keys("wrong"), keys(SECRET));
    write(shell.home.path(), ".aws/credentials", credentials);
    write(
        shell.home.path(),
        ".aws/config",
        format!("[default]\n{endpoint}[profile lab]\n{endpoint}"),
    );
    shell.run(TRACE, URL).fails(1, &["access is denied"]);
    shell.set("AWS_PROFILE", "lab").run(TRACE, URL).succeeds();
}

#[test]
fn roles_come_from_the_instance_the_container_or_a_web_identity() {
    let (issuer, s3) = (issuer(), Server::start(|_| Reply::s3_error(404, "NoSuchBucket")));
    let shell = || {
        let shell = Shell::new().set("AWS_ENDPOINT_URL_S3", &s3.url());
        write(shell.home.path(), "web", "web-token");
        write(shell.home.path(), "pod", "pod-token\n");
        shell
    };
    let container =
        || shell().set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/task", issuer.url()));
    let web = shell()
        .set("AWS_WEB_IDENTITY_TOKEN_FILE", "web")
        .set("AWS_ROLE_ARN", "arn:aws:iam::1:role/a");
    for (shell, asked) in [
        (shell().set("AWS_EC2_METADATA_SERVICE_ENDPOINT", &issuer.url()), "/trainer"),
        (container().set("AWS_CONTAINER_AUTHORIZATION_TOKEN", "pod-token"), "/task"),
        (container().set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "pod"), "/task"),
        (web.set("AWS_ENDPOINT_URL_STS", &issuer.url()), "AssumeRoleWithWebIdentity"),
    ] {
        shell.run(TRACE, URL).fails(1, &["the bucket does not exist"]);
        assert_mentions(issuer.take_requests().last().unwrap().target(), &[asked]);
        let request = s3.take_requests().pop().unwrap();
        assert_mentions(request.header("authorization").unwrap(), &[KEY]);
        assert_eq!(request.header("x-amz-security-token"), Some("dummy-token"));
    }
    container().run(TRACE, URL).fails(1, &["the container's agent gave no credentials", "403"]);
}

#[test]
fn the_metadata_service_is_left_alone_when_disabled_or_not_needed() {
    let (issuer, bucket) = (issuer(), Bucket::with(&awkward_files(1)));
    let s3 = proxy(&bucket, |_| None);
    let shell = || {
        Shell::new()
            .set("AWS_ENDPOINT_URL", &s3.url())
            .set("AWS_EC2_METADATA_SERVICE_ENDPOINT", &issuer.url())
    };

    let disabled = shell().set("AWS_EC2_METADATA_DISABLED", "True");
    disabled
        .run(TRACE, URL)
        .fails(1, &["no AWS credentials", "AWS_EC2_METADATA_DISABLED", "--anonymous"]);
    shell().set("AWS_ACCESS_KEY_ID", KEY).run(TRACE, URL).fails(1, &["no AWS_SECRET_ACCESS_KEY"]);
    shell().set("AWS_PROFILE", "typo").run(TRACE, URL).fails(1, &["the profile `typo`"]);
    let sso = shell();
    write(sso.home.path(), ".aws/config", "[default]\nsso_session = work\n");
    sso.run(TRACE, URL).fails(1, &["sso_session", "export-credentials"]);
    assert!(s3.take_requests().is_empty());

    shell().run("trace --batch 1 --anonymous", URL).fails(1, &["access is denied"]);
    shell().set("AWS_NO_SIGN_REQUEST", "true").run(TRACE, URL).fails(1, &["access is denied"]);
    let requests = s3.take_requests();
    assert!(!requests.is_empty() && requests.iter().all(|r| r.header("authorization").is_none()));
    assert!(issuer.take_requests().is_empty());
}
