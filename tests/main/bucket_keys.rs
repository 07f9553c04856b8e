//! Listing the keys that real buckets have.

use crate::support::assert_mentions;
use crate::support::bucket::{URL, location};
use crate::support::command::Shell;
use crate::support::http::Server;
use crate::support::keys::{Objects, answer};
use crate::support::pictures::{folder_of, jpeg};
use crate::support::shards::{samples, webdataset};
use forebay::object_store::{ObjectStoreExt, memory::InMemory};
use forebay::{Location, Records};
use futures::executor::block_on;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

fn below_train(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Objects {
    files.into_iter().map(|(name, bytes)| (format!("train/{name}"), bytes)).collect()
}

#[test]
fn stray_keys_are_named_and_spoil_nothing_else() {
    let files: Vec<_> = (0..60).map(|n| (format!("{} & co/{n}.jpg", n % 2), jpeg(n))).collect();
    let strays = ["/1.jpg", "0 & co//2.jpg", "0 & co/./3.jpg", "a\tb/4.jpg"]
        .map(|key| (key.into(), jpeg(0)));
    let empty = ["Icon\r", "0 & co/Icon\r", "0 & co/", ""].map(|key| (key.into(), vec![]));
    let objects = below_train(files.iter().cloned().chain(strays).chain(empty));
    let server = Server::start(move |request| answer(&objects, request));
    let shell = Shell::for_bucket(&server.url());
    let expected = shell.trace("--batch 4", folder_of(&files).path());
    assert_eq!(shell.trace("--batch 4", URL), expected);
    shell.run("index", URL).succeeds();
    assert_mentions(shell.run("scan", URL).err, &["leaving out \"/1.jpg\" and 3 more"]);
}

#[test]
fn a_folder_marker_is_no_shard() {
    let shard = ("t.tar/part-0.tar".to_owned(), webdataset(&samples(3, 0)));
    let objects = below_train([shard.clone(), ("t.tar/".into(), vec![])]);
    let server = Server::start(move |request| answer(&objects, request));
    let own = Arc::new(InMemory::new());
    for (name, bytes) in [shard, ("t.tar/".into(), vec![])] {
        block_on(own.put(&name.into(), bytes.into())).unwrap();
    }
    for place in [location(&server.url(), URL), Location::in_store(own, "")] {
        assert_eq!(Records::open(place).blocking().unwrap().samples(), 3);
    }
}

/// Lists `names`, and gives the number of requests and the most that were in flight.
fn list(mut names: Vec<String>) -> (usize, usize) {
    let objects = below_train(names.iter().map(|name| (name.clone(), vec![0])));
    let counts = Arc::new([0, 0].map(AtomicUsize::new));
    let seen = counts.clone();
    let server = Server::start(move |request| {
        seen[1].fetch_max(seen[0].fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(20));
        seen[0].fetch_sub(1, SeqCst);
        answer(&objects, request)
    });
    let files = block_on(location(&server.url(), URL).files()).unwrap();
    let mut listed: Vec<_> = (0..files.len()).map(|file| files.name(file)).collect();
    listed.sort();
    names.sort();
    assert_eq!(listed, names);
    (server.take_requests().len(), counts[1].load(SeqCst))
}

#[test]
fn large_folders_are_listed_in_parallel_and_small_ones_in_pages() {
    let nested = (0..900).map(|n| format!("images/{}/{n}.jpg", n % 30));
    let (_, in_flight) =
        list(nested.chain(["notes.txt".into(), "images/list.txt".into()]).collect());
    assert!(in_flight > 4, "{in_flight}");

    let (requests, _) = list((0..300).map(|n| format!("{n}/scene.json")).collect());
    assert!(requests < 20, "{requests}");
    let one_large =
        (0..25).map(|n| format!("0/{n}.jpg")).chain((1..700).map(|n| format!("{n}/0.jpg")));
    let (requests, _) = list(one_large.collect());
    assert!(requests < 80, "{requests}");
}
