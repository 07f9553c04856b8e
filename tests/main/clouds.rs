//! The other URL schemes, against a mock of each protocol's listing and download.

use crate::support::command::Shell;
use crate::support::http::{Reply, Server};
use crate::support::keys::{self, Objects};
use crate::support::pictures::{folder_of, jpeg};
use crate::support::shards::{gzip, samples, webdataset};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const DATE: &str = "Tue, 01 Dec 2026 00:00:00 GMT";
const TRACE: &str = "--batch 2 --workload eval";

fn files() -> Vec<(String, Vec<u8>)> {
    ["cat/1.jpg", "cat/2.jpg", "dog/3.jpg"]
        .iter()
        .zip(0..)
        .map(|(&name, n)| (name.into(), jpeg(n)))
        .collect()
}

/// Serves the files below `/photos/train`, and refuses every third request.
fn mock(wrap: fn(String) -> String, entry: fn(&str, usize) -> String) -> Server {
    let (files, count) = (files(), AtomicUsize::new(0));
    Server::start(move |request| {
        let target = request.target().replace("%2F", "/").replace("%2E", ".");
        let file = files.iter().find(|(name, _)| target == format!("/photos/train/{name}"));
        match file {
            _ if count.fetch_add(1, SeqCst) % 3 == 0 => Reply::s3_error(503, "ServerBusy"),
            Some((_, bytes)) => {
                Reply::with(200, &format!("etag: \"1\"\r\nlast-modified: {DATE}\r\n"), bytes)
            }
            None if request.method() == "PROPFIND" || target.contains("prefix=train") => {
                Reply::with(
                    200,
                    "",
                    wrap(files.iter().map(|(name, bytes)| entry(name, bytes.len())).collect()),
                )
            }
            None => Reply::s3_error(404, "NotFound"),
        }
    })
}

fn assert_same_as_a_folder(shell: Shell, flags: &str, url: &str) {
    let expected = shell.trace(TRACE, folder_of(&files()).path());
    assert_eq!(shell.trace(&format!("{TRACE} {flags}"), url), expected);
}

#[test]
fn google_cloud_storage_opens() {
    let server = mock(
        |entries| format!("<ListBucketResult>{entries}</ListBucketResult>"),
        |name, size| {
            format!(
                "<Contents><Key>train/{name}</Key><Size>{size}</Size><ETag>\"1\"</ETag>\
                 <LastModified>2026-12-01T00:00:00Z</LastModified></Contents>"
            )
        },
    );
    let account =
        r#"{"private_key":"","private_key_id":"","client_email":"","disable_oauth":true}"#;
    let shell = Shell::new().set("GOOGLE_SERVICE_ACCOUNT_KEY", account);
    assert_same_as_a_folder(shell, &format!("--endpoint {}", server.url()), "gs://photos/train");
}

#[test]
fn azure_blob_storage_opens() {
    let server = mock(
        |entries| format!("<EnumerationResults><Blobs>{entries}</Blobs></EnumerationResults>"),
        |name, size| {
            format!(
                "<Blob><Name>train/{name}</Name><Properties><Last-Modified>{DATE}</Last-Modified>\
                 <Etag>1</Etag><Content-Length>{size}</Content-Length>\
                 <Content-Type>image/jpeg</Content-Type></Properties></Blob>"
            )
        },
    );
    let shell = Shell::new()
        .set("AZURE_STORAGE_ACCOUNT_NAME", "dummy")
        .set("AZURE_STORAGE_ACCOUNT_KEY", "ZHVtbXk=");
    assert_same_as_a_folder(shell, &format!("--endpoint {}", server.url()), "az://photos/train");
}

#[test]
fn webdav_opens() {
    let server = mock(
        |entries| format!("<multistatus>{entries}</multistatus>"),
        |name, size| {
            format!(
                "<response><href>/photos/train/{name}</href><propstat><prop>\
                 <getlastmodified>{DATE}</getlastmodified><getcontentlength>{size}</getcontentlength>\
                 <resourcetype/></prop><status>HTTP/1.1 200 OK</status></propstat></response>"
            )
        },
    );
    assert_same_as_a_folder(Shell::new(), "", &format!("{}/photos/train", server.url()));
}

#[test]
fn a_plain_web_server_needs_a_published_listing() {
    let folder = folder_of(&files());
    let root = folder.path().to_owned();
    let server =
        Server::start(move |request| match std::fs::read(root.join(&request.target()[1..])) {
            _ if request.method() != "GET" => Reply::with(405, "", ""),
            Ok(bytes) => Reply::with(200, "", bytes),
            Err(_) => Reply::with(404, "", ""),
        });
    Shell::new().run("scan", server.url()).fails(1, &["cannot list", "forebay index --publish"]);
    Shell::new().run("index --publish", folder.path()).succeeds();
    assert_same_as_a_folder(Shell::new(), "", &server.url());
}

#[test]
fn an_encoded_slash_in_a_web_url_stays_encoded() {
    let shard = webdataset(&samples(4, 0));
    let expected = Shell::new().trace(TRACE, folder_of(&[("a.tar".into(), shard.clone())]).path());
    let server = Server::start(move |request| match request.target() {
        "/refs%2Fconvert/a.tar" | "/o/train%2Fa.tar" => keys::ranged(request, "", &shard),
        _ => Reply::with(404, "", ""),
    });
    for path in ["refs%2Fconvert/a.tar", "o/train%2Fa.tar"] {
        assert_eq!(Shell::new().trace(TRACE, format!("{}/{path}", server.url())), expected);
    }
}

#[test]
fn gzip_encoded_objects_of_gcs_open_anonymously_beside_a_federated_identity() {
    let stored = |(name, bytes): (String, Vec<u8>)| (format!("train/{name}"), gzip(&bytes));
    let objects: Objects = files().into_iter().map(stored).collect();
    let server = Server::start(move |request| {
        match request.target().contains("list-type")
            || request.header("accept-encoding") == Some("gzip")
        {
            true => keys::answer(&objects, request),
            // Decompressive transcoding states no length.
            false => {
                Reply::Close(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndecompressed".into())
            }
        }
    });
    let shell = Shell::new().set("GOOGLE_APPLICATION_CREDENTIALS", "identity.json");
    crate::support::write(shell.home.path(), "identity.json", r#"{"type":"external_account"}"#);
    let endpoint = format!("--endpoint {}", server.url());
    shell
        .run(&format!("scan {endpoint}"), "gs://photos/train")
        .fails(2, &["external_account", "--anonymous"]);
    assert_same_as_a_folder(shell, &format!("{endpoint} --anonymous"), "gs://photos/train");
}
