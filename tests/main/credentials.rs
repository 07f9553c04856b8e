//! Finding AWS credentials, against loopback stand-ins for the services that hand them out.

use crate::support::bucket::{Bucket, KEY, SECRET, URL};
use crate::support::command::Shell;
use crate::support::http::{Reply, Request, Server};
use crate::support::pictures::awkward_files;
use crate::support::proxy::{is_sample, proxy};
use crate::support::write;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

const TRACE: &str = "trace --batch 1";
const NEVER: &str = "2999-01-01T00:00:00Z";

fn signer(request: &Request) -> Option<&str> {
    request.header("authorization")?.split_once("Credential=")?.1.split('/').next()
}

fn sts_reply(action: &str, key: &str, expiry: &str) -> Reply {
    let xml = format!(
        "<{action}Response><{action}Result><Credentials><AccessKeyId>{key}</AccessKeyId>\
         <SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>token</SessionToken>\
         <Expiration>{expiry}</Expiration></Credentials></{action}Result></{action}Response>"
    );
    Reply::with(200, "", xml)
}

/// Plays STS, single sign-on, a container's agent and, at `/` and `/v1`, two metadata services. The
/// id of each key says how it was obtained.
fn issuer() -> Server {
    Server::start(|request| {
        let (path, query) = request.target().split_once('?').unwrap_or((request.target(), ""));
        let form = [query.as_bytes(), &request.body].concat();
        let form: HashMap<_, _> = url::form_urlencoded::parse(&form).collect();
        let has = |name, value| request.header(name) == Some(value);
        let json = |key| {
            let keys = format!(r#""AccessKeyId":"{key}","SecretAccessKey":"s","Token":"token""#);
            Reply::with(200, "", format!(r#"{{"Code":"Success",{keys},"Expiration":"{NEVER}"}}"#))
        };
        let role = form.get("RoleArn").and_then(|arn| arn.rsplit('/').next()).unwrap_or_default();
        match (path, form.get("Action").map(|action| &**action)) {
            ("/latest/api/token", _) => Reply::with(200, "", "session"),
            (path, _) if path.ends_with("/security-credentials/") => {
                Reply::with(200, "", "trainer")
            }
            (path, _) if path.starts_with("/v1/") && path.ends_with("/trainer") => {
                json("instance_v1")
            }
            (path, _)
                if path.ends_with("/trainer") && has("x-aws-ec2-metadata-token", "session") =>
            {
                json("instance")
            }
            ("/task", _) if has("authorization", "pod-token") => json("container"),
            ("/token", _) => {
                Reply::with(200, "", r#"{"accessToken":"sso-token","expiresIn":3600}"#)
            }
            ("/federation/credentials", _) if has("x-amz-sso_bearer_token", "sso-token") => {
                let keys =
                    format!(r#""accessKeyId":"sso_{}","secretAccessKey":"s""#, form["role_name"]);
                Reply::with(
                    200,
                    "",
                    format!(
                        r#"{{"roleCredentials":{{{keys},"sessionToken":"token","expiration":32472144000000}}}}"#
                    ),
                )
            }
            (_, Some(action @ "AssumeRoleWithWebIdentity"))
                if form["WebIdentityToken"] == "web-token" =>
            {
                sts_reply(action, &format!("web_identity_{role}"), NEVER)
            }
            (_, Some(action @ "AssumeRole")) => {
                let id = form.get("ExternalId").map_or(String::new(), |id| format!("_with_{id}"));
                sts_reply(
                    action,
                    &format!("role_{role}{id}_assumed_by_{}", signer(request).unwrap()),
                    NEVER,
                )
            }
            _ => Reply::s3_error(403, "AccessDenied"),
        }
    })
}

const CONFIG: &str = r#"
[profile keys]
aws_access_key_id = config
aws_secret_access_key = s
[profile process]
credential_process = sh 'my keys.sh' process
aws_access_key_id = config
aws_secret_access_key = s
[profile shared]
credential_process = sh 'my keys.sh' process
[profile failing]
credential_process = sh -c 'exit 3'
[profile role]
role_arn = arn:aws:iam::123456789012:role/a
source_profile = keys
[profile chain]
role_arn = arn:aws:iam::123456789012:role/b
source_profile = role
external_id = pass
[profile itself]
role_arn = arn:aws:iam::123456789012:role/c
source_profile = itself
aws_access_key_id = own
aws_secret_access_key = s
[profile loop]
role_arn = arn:aws:iam::123456789012:role/d
source_profile = loop
[profile sourceless]
role_arn = arn:aws:iam::123456789012:role/d
[profile on_instance]
role_arn = arn:aws:iam::123456789012:role/e
credential_source = Ec2InstanceMetadata
[profile web]
role_arn = arn:aws:iam::123456789012:role/f
web_identity_token_file = web
[profile on_web]
role_arn = arn:aws:iam::123456789012:role/g
source_profile = web
[profile sso]
sso_session = work
sso_account_id = 123456789012
sso_role_name = reader
[profile stale_sso]
sso_session = stale
sso_account_id = 123456789012
sso_role_name = refreshed
[profile old_sso]
sso_start_url = https://sso.example/start
sso_region = eu-west-1
sso_account_id = 123456789012
sso_role_name = old
[profile on_sso]
role_arn = arn:aws:iam::123456789012:role/h
source_profile = sso
[profile logged_out]
sso_session = other
sso_account_id = 123456789012
sso_role_name = reader
[sso-session work]
sso_start_url = https://sso.example/start
sso_region = eu-west-1
[sso-session stale]
sso_start_url = https://sso.example/start
sso_region = eu-west-1
[sso-session other]
sso_start_url = https://sso.example/start
sso_region = eu-west-1
"#;

/// Variables without their `AWS_`, and the key that then signs, if any does. `@` is the issuer.
const CASES: [(&str, Option<&str>); 29] = [
    ("", Some("instance")),
    ("SECRET_ACCESS_KEY=s", Some("instance")),
    ("EC2_METADATA_SERVICE_ENDPOINT=@/v1", Some("instance_v1")),
    ("EC2_METADATA_SERVICE_ENDPOINT=@/v1 EC2_METADATA_V1_DISABLED=true", None),
    ("EC2_METADATA_DISABLED=true", None),
    (
        "CONTAINER_CREDENTIALS_FULL_URI=@/task CONTAINER_AUTHORIZATION_TOKEN=pod-token",
        Some("container"),
    ),
    (
        "CONTAINER_CREDENTIALS_FULL_URI=@/task CONTAINER_AUTHORIZATION_TOKEN=old CONTAINER_AUTHORIZATION_TOKEN_FILE=pod",
        Some("container"),
    ),
    ("CONTAINER_CREDENTIALS_FULL_URI=@/task", None),
    ("PROFILE=keys CONTAINER_CREDENTIALS_FULL_URI=@/task", Some("config")),
    ("PROFILE=role ACCESS_KEY_ID=variables SECRET_ACCESS_KEY=s", Some("variables")),
    ("PROFILE=keys DEFAULT_PROFILE=process", Some("process")),
    ("PROFILE=shared", Some("shared")),
    ("PROFILE=failing", None),
    ("PROFILE=typo", None),
    ("PROFILE=chain", Some("role_b_with_pass_assumed_by_role_a_assumed_by_config")),
    ("PROFILE=itself", Some("role_c_assumed_by_own")),
    ("PROFILE=loop", None),
    ("PROFILE=sourceless", None),
    ("PROFILE=on_instance", Some("role_e_assumed_by_instance")),
    ("PROFILE=web", Some("web_identity_f")),
    (
        "PROFILE=keys WEB_IDENTITY_TOKEN_FILE=web ROLE_ARN=arn:aws:iam::123456789012:role/pod",
        Some("web_identity_pod"),
    ),
    (
        "PROFILE=role WEB_IDENTITY_TOKEN_FILE=web ROLE_ARN=arn:aws:iam::123456789012:role/pod",
        Some("role_a_assumed_by_config"),
    ),
    (
        "PROFILE=on_web ROLE_ARN=arn:aws:iam::123456789012:role/pod",
        Some("role_g_assumed_by_web_identity_f"),
    ),
    ("WEB_IDENTITY_TOKEN_FILE=web", None),
    ("PROFILE=sso", Some("sso_reader")),
    ("PROFILE=stale_sso", Some("sso_refreshed")),
    ("PROFILE=old_sso", Some("sso_old")),
    ("PROFILE=on_sso", Some("role_h_assumed_by_sso_reader")),
    ("PROFILE=logged_out", None),
];

/// `list` makes a client list the bucket in that shell.
fn assert_each_case(list: impl Fn(&Shell)) {
    let (issuer, s3) = (issuer(), Server::start(|_| Reply::s3_error(404, "NoSuchBucket")));
    for (variables, expected) in CASES {
        let defaults = "DEFAULT_REGION=eu-west-1 ENDPOINT_URL=@ EC2_METADATA_SERVICE_ENDPOINT=@";
        let all = format!("{defaults} {variables}").replace('@', &issuer.url());
        let pairs = all.split_whitespace().filter_map(|pair| pair.split_once('='));
        let shell = pairs
            .fold(Shell::new(), |shell, (name, value)| shell.set(&format!("AWS_{name}"), value));
        let shell = shell.set("AWS_ENDPOINT_URL_S3", &s3.url());
        let fresh = format!(r#"{{"accessToken":"sso-token","expiresAt":"{NEVER}"}}"#);
        let stale = format!(
            r#"{{"accessToken":"old","expiresAt":"2001-01-01T00:00:00Z","refreshToken":"r",
            "clientId":"i","clientSecret":"s","registrationExpiresAt":"{NEVER}"}}"#
        );
        for (name, text) in [
            (".aws/config", CONFIG),
            (
                ".aws/credentials",
                "[shared]\naws_access_key_id = shared\naws_secret_access_key = s\n",
            ),
            // The SHA-1 of `work`, `stale` and the start URL.
            (".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json", &fresh),
            (".aws/sso/cache/a4e976a3d3fc6d0b40453de216fbbe2e9aaecdc4.json", &stale),
            (".aws/sso/cache/98df91031e87f97bfc088c045be6442dc5d70b2a.json", &fresh),
            ("my keys.sh", r#"echo '{"Version":1,"AccessKeyId":"'$1'","SecretAccessKey":"s"}'"#),
            ("web", "web-token"),
            ("pod", "pod-token"),
        ] {
            write(shell.home.path(), name, text);
        }
        list(&shell);
        let last = s3.take_requests().pop();
        assert_eq!(last.as_ref().and_then(signer), expected, "{variables}");
        let is_issued = |key: &&str| !["config", "variables", "process", "shared"].contains(key);
        let token = last.as_ref().and_then(|request| request.header("x-amz-security-token"));
        assert_eq!(token, expected.filter(is_issued).map(|_| "token"), "{variables}");
    }
}

#[test]
fn each_source_has_its_place_in_the_chain() {
    assert_each_case(|shell| shell.run(TRACE, URL).fails(1, &[]));
}

#[test]
#[ignore = "needs boto3"]
fn boto3_has_the_same_chain() {
    let python = std::env::var_os("FOREBAY_TEST_PYTHON").unwrap_or("python3".into());
    let script = "import boto3; boto3.client('s3').list_objects_v2(Bucket='photos')";
    assert_each_case(|shell| drop(shell.program(&python).args(["-c", script]).output().unwrap()));
}

/// Looks up 320 slow files on a web identity whose first key lasts for `seconds`, while STS throttles
/// so many renewals. Gives the key that signed last.
fn last_key_when_throttled(seconds: u64, throttled: usize) -> String {
    let asked = AtomicUsize::new(0);
    let sts = Server::start(move |_| match asked.fetch_add(1, SeqCst) {
        0 => {
            let expiry =
                SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 + 1000 * seconds;
            let expiry = reqsign_core::time::Timestamp::from_millisecond(expiry as i64).unwrap();
            sts_reply("AssumeRoleWithWebIdentity", "first", &expiry.format_rfc3339_zulu())
        }
        count if count <= throttled => Reply::s3_error(400, "Throttling"),
        _ => sts_reply("AssumeRoleWithWebIdentity", "second", NEVER),
    });
    let s3 = Server::start(|request| {
        if !is_sample(request) {
            return Reply::s3_error(403, "AccessDenied");
        }
        std::thread::sleep(Duration::from_millis(400));
        Reply::with(200, "etag: 1\r\nlast-modified: Tue, 01 Dec 2026 00:00:00 GMT\r\n", "")
    });
    let shell =
        Shell::new().set("AWS_ENDPOINT_URL", &sts.url()).set("AWS_ENDPOINT_URL_S3", &s3.url());
    let shell = shell
        .set("AWS_WEB_IDENTITY_TOKEN_FILE", "web")
        .set("AWS_ROLE_ARN", "arn:aws:iam::1:role/a");
    write(shell.home.path(), "web", "web-token");
    shell.run("head", format!("{URL}/{{1..320}}.jpg")).succeeds();
    assert!(sts.take_requests().len() > 1, "the key was never renewed");
    signer(s3.take_requests().last().unwrap()).unwrap().into()
}

#[test]
fn a_throttled_renewal_ends_no_run() {
    // One renewal fails while the key is valid, and two after it has expired.
    assert_eq!(last_key_when_throttled(2, 3), "second");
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
    let agent = self::issuer();
    let refused =
        shell().set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{}/task", agent.url()));
    refused.run(TRACE, URL).fails(1, &["the container's agent gave no credentials", "403"]);
    let mfa = shell();
    write(mfa.home.path(), ".aws/config", "[default]\nrole_arn = a\nmfa_serial = b\n");
    mfa.run(TRACE, URL).fails(1, &["mfa_serial", "export-credentials"]);
    assert!(s3.take_requests().is_empty());

    shell().run("trace --batch 1 --anonymous", URL).fails(1, &["access is denied"]);
    shell().set("AWS_NO_SIGN_REQUEST", "true").run(TRACE, URL).fails(1, &["access is denied"]);
    let requests = s3.take_requests();
    assert!(!requests.is_empty() && requests.iter().all(|r| r.header("authorization").is_none()));
    assert!(issuer.take_requests().is_empty());
}
