//! Buckets on a healthy server.

use crate::conformance::conform_source;
use crate::folder::samples_of;
use crate::support::bucket::{Bucket, KEY, URL, location};
use crate::support::http::{Reply, Server};
use crate::support::pictures::{awkward_files, jpeg};
use crate::support::proxy::{Fault, is_sample, proxy};
use crate::support::{all, assert_error, failure};
use forebay::{ErrorKind, ImageFolder, Location, OnCorrupt};
use futures::executor::block_on;
use std::sync::Arc;

#[test]
fn a_bucket_conforms_through_its_url_and_through_the_users_client() {
    let files = awkward_files(30);
    let bucket = Bucket::with(&files);
    for location in
        [bucket.location(), Location::in_store(Arc::new(bucket.client.clone()), "train")]
    {
        conform_source(&ImageFolder::open(location).blocking().unwrap(), &samples_of(&files));
    }
}

#[test]
fn a_wrong_key_bucket_or_prefix_fails_at_once_and_shows_no_secret() {
    let bucket = Bucket::with(&awkward_files(1));
    let server = proxy(&bucket, |_| None);
    let at = |url| location(&server.url(), url);
    for (location, kind, phrases) in [
        (at(URL).access_key(KEY, "hunter2"), ErrorKind::Denied, [URL, "403"]),
        (at(URL).anonymous(), ErrorKind::Denied, [URL, "credentials"]),
        (
            at("s3://missing/train"),
            ErrorKind::NotFound,
            ["s3://missing/train", "bucket does not exist"],
        ),
        (
            at("s3://photos/tra"),
            ErrorKind::NotFound,
            ["s3://photos/tra", "empty or does not exist"],
        ),
        (at("s3://me:hunter2@photos/a"), ErrorKind::Config, ["s3://photos/a", "password"]),
        (at(URL).endpoint("127.0.0.1:1"), ErrorKind::Config, [URL, "endpoint"]),
        (at("s3:///train"), ErrorKind::Config, ["s3:///train", "name of a bucket"]),
    ] {
        let error = ImageFolder::open(location).blocking().unwrap_err();
        assert_error(&error, kind, &phrases);
        assert!(!error.to_string().contains("hunter2") && !error.to_string().contains(KEY));
        assert!(server.take_requests().len() <= 2, "a refusal was retried: {error}");
    }
}

#[test]
fn a_refused_or_missing_object_fails_at_once_and_is_never_replaced() {
    let bucket = Bucket::with(&[("1.jpg".into(), jpeg(1)), ("2.jpg".into(), jpeg(2))]);
    let deny = |request: &_| is_sample(request).then_some(Fault::Status(403, "AccessDenied"));
    for (server, kind) in
        [(proxy(&bucket, deny), ErrorKind::Denied), (proxy(&bucket, |_| None), ErrorKind::NotFound)]
    {
        let dataset = ImageFolder::open(location(&server.url(), URL)).blocking().unwrap();
        if kind == ErrorKind::NotFound {
            bucket.delete("2.jpg");
        }
        let batches = dataset.on_corrupt(OnCorrupt::ReplaceUpTo(9)).batch(1).start_at_step(1);
        let stats = batches.stats();
        assert_error(&failure(batches.blocking()), kind, &["s3://photos/train/2.jpg"]);
        assert_eq!(stats.summary().retries, 0);
    }
}

#[test]
fn an_object_that_changes_mid_run_is_an_error() {
    let bucket = Bucket::with(&[("1.jpg".into(), vec![1; 100])]);
    let dataset = ImageFolder::open(bucket.location()).blocking().unwrap();
    // s3s-fs lists no ETags, which leaves only the time, in seconds.
    std::thread::sleep(std::time::Duration::from_secs(2));
    for (size, how) in [(100, "written again"), (99, "it had 100 bytes and has 99")] {
        bucket.put(&[("1.jpg".into(), vec![2; size])]);
        assert_error(
            &failure(dataset.clone().blocking()),
            ErrorKind::Changed,
            &["train/1.jpg", how],
        );
    }
}

#[test]
fn a_saved_listing_spares_the_bucket() {
    let files = awkward_files(12);
    let (bucket, folder) = (Bucket::with(&files), tempfile::tempdir().unwrap());
    let (server, path) = (proxy(&bucket, |_| None), folder.path().join("listing"));
    let location = location(&server.url(), URL);
    let listings = |location: Location| {
        server.take_requests();
        assert_eq!(
            all(ImageFolder::open(location).blocking().unwrap().blocking()),
            samples_of(&files)
        );
        server
            .take_requests()
            .iter()
            .filter(|request| request.target().contains("list-type"))
            .count()
    };
    assert_eq!(listings(location.clone()), 1);
    assert_eq!(block_on(location.save_listing_to(&path)).unwrap().files, 12);
    assert_eq!(listings(location.clone().listing(&path)), 0);
    assert_eq!(
        block_on(location.publish_listing()).unwrap().place,
        "s3://photos/train/.forebay/listing"
    );
    assert_eq!(listings(location.clone()), 0);
    assert_eq!(listings(location.clone().fresh_listing()), 1);

    std::fs::write(&path, &std::fs::read(&path).unwrap()[..60]).unwrap();
    let error = ImageFolder::open(location.listing(&path)).blocking().unwrap_err();
    assert_error(&error, ErrorKind::Index, &[path.to_str().unwrap(), "truncated"]);
}

#[test]
fn a_wrong_region_is_corrected() {
    let server = Server::start(|request| match request.header("authorization").unwrap() {
        signature if !signature.contains("/eu-north-1/") => {
            Reply::with(301, "x-amz-bucket-region: eu-north-1\r\n", "")
        }
        _ => Reply::s3_error(404, "NoSuchBucket"),
    });
    let error = ImageFolder::open(location(&server.url(), URL)).blocking().unwrap_err();
    assert_error(&error, ErrorKind::NotFound, &["the bucket does not exist"]);
}
