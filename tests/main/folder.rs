//! Image folders on a local disk and in a store of the user's own.

use crate::conformance::conform_source;
use crate::support::pictures::{awkward_files, folder_of, jpeg};
use crate::support::{all, assert_error, failure, write};
use forebay::object_store::ObjectStoreExt;
use forebay::object_store::memory::InMemory;
use forebay::{Dataset, EncodedImage, ErrorKind, ImageFolder, LabeledImage, Location, OnCorrupt};
use futures::executor::block_on;
use std::sync::Arc;
use tempfile::TempDir;

fn tree(names: &[&str]) -> TempDir {
    folder_of(&names.iter().map(|&name| (name.to_owned(), jpeg(0))).collect::<Vec<_>>())
}

fn open(location: impl Into<Location>) -> Dataset<LabeledImage> {
    ImageFolder::open(location).blocking().unwrap()
}

fn keys_and_labels(dataset: Dataset<LabeledImage>) -> Vec<String> {
    let rows = all(dataset.batch(1).blocking());
    rows.iter().map(|row| format!("{} {}", row.keys().next().unwrap(), row[0].label)).collect()
}

/// What a folder of `files` should give, when each lies directly in its class's folder.
pub fn samples_of(files: &[(String, Vec<u8>)]) -> Vec<LabeledImage> {
    let mut files: Vec<_> =
        files.iter().map(|(name, bytes)| (name.split_once('/').unwrap(), bytes)).collect();
    files.sort();
    let classes = files.chunk_by(|a, b| a.0.0 == b.0.0).zip(0..);
    let labeled = classes.flat_map(|(files, label)| files.iter().map(move |file| (file.1, label)));
    labeled
        .map(|(bytes, label)| LabeledImage { image: EncodedImage::new(bytes.clone()), label })
        .collect()
}

#[test]
fn a_folder_and_a_store_conform_and_share_checkpoints() {
    let files = awkward_files(30);
    let (folder, store) = (folder_of(&files), Arc::new(InMemory::new()));
    for (name, bytes) in &files {
        let path = forebay::object_store::path::Path::parse(format!("a b/{name}")).unwrap();
        block_on(store.put(&path, bytes.clone().into())).unwrap();
    }
    block_on(store.put(&"a bc/cat/other.jpg".into(), jpeg(1).into())).unwrap();
    let url = format!("file://{}", folder.path().display());
    let datasets = [open(folder.path()), open(url), open(Location::in_store(store, "/a b/"))];
    datasets.iter().for_each(|dataset| conform_source(dataset, &samples_of(&files)));

    let checkpoints =
        datasets.map(|dataset| all(dataset.batch(9).blocking())[0].checkpoint().clone());
    assert!(checkpoints.iter().all(|checkpoint| *checkpoint == checkpoints[0]));
}

#[test]
fn labels_and_order_are_torchvisions() {
    let folder = tree(&["b/2.jpg", "b/10.jpg", "b/a/0.png", "B/x.JPEG", "a b/1.Jpg", "a/z.WebP"]);
    let dataset = open(folder.path());
    assert_eq!(dataset.classes(), ["B", "a", "a b", "b"]);
    let expected =
        ["B/x.JPEG 0", "a/z.WebP 1", "a b/1.Jpg 2", "b/10.jpg 3", "b/2.jpg 3", "b/a/0.png 3"];
    assert_eq!(keys_and_labels(dataset), expected);
}

#[test]
fn stray_files_are_neither_samples_nor_classes() {
    let strays = [".DS_Store", "README.md", "cat/._1.jpg", "cat/Thumbs.db", "cat/1.jpg.txt"];
    let hidden = ["__MACOSX/cat/1.jpg", ".ipynb_checkpoints/1.jpg", "cat/.cache/1.jpg"];
    let folder = tree(&[&strays[..], &hidden, &["cat/1.jpg", "dog/1.jpg"]].concat());
    assert_eq!(keys_and_labels(open(folder.path())), ["cat/1.jpg 0", "dog/1.jpg 1"]);

    let flat = tree(&["2.jpg", "1.png", "._1.png", "notes/a.txt"]);
    assert!(open(flat.path()).classes().is_empty());
    assert_eq!(keys_and_labels(open(flat.path())), ["1.png 0", "2.jpg 0"]);
}

#[test]
fn images_outside_every_class_are_an_error_unless_unlabeled() {
    let folder = tree(&["cat/1.jpg", "loose.jpg"]);
    let error = ImageFolder::open(folder.path()).blocking().unwrap_err();
    assert_error(&error, ErrorKind::Config, &["loose.jpg", "unlabeled"]);
    let unlabeled = ImageFolder::open(folder.path()).unlabeled().blocking().unwrap();
    assert_eq!(keys_and_labels(unlabeled), ["loose.jpg 0", "cat/1.jpg 0"]);
}

#[cfg(target_os = "linux")]
#[test]
fn links_loops_and_odd_names_lose_nothing() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    let (folder, elsewhere) = (tree(&["a/new\nline.jpg", "a/s#1.jpg"]), tree(&["far.jpg"]));
    std::fs::write(folder.path().join(std::ffi::OsStr::from_bytes(b"a/\xff.jpg")), jpeg(0))
        .unwrap();
    symlink(folder.path(), folder.path().join("a/loop")).unwrap();
    symlink(elsewhere.path(), folder.path().join("b")).unwrap();
    let expected = ["a/new\nline.jpg 0", "a/s#1.jpg 0", "a/\u{fffd}.jpg 0", "b/far.jpg 1"];
    assert_eq!(keys_and_labels(open(folder.path())), expected);

    symlink("nowhere", folder.path().join("a/broken.jpg")).unwrap();
    assert_error(&failure(open(folder.path()).blocking()), ErrorKind::NotFound, &["a/broken.jpg"]);
}

#[test]
fn a_missing_or_empty_source_is_named() {
    let folder = tree(&["docs/a.txt"]);
    std::fs::create_dir(folder.path().join("empty")).unwrap();
    for (name, kind, cause) in [
        ("missing", ErrorKind::NotFound, "cannot open"),
        ("empty", ErrorKind::NotFound, "it is empty"),
        ("docs", ErrorKind::NotFound, "none of its 1 files"),
        ("docs/*.jpg", ErrorKind::NotFound, "no file matches"),
    ] {
        let error = ImageFolder::open(folder.path().join(name)).blocking().unwrap_err();
        assert_error(&error, kind, &[name, cause]);
    }
    let error = ImageFolder::open("ftp://127.0.0.1/x").blocking().unwrap_err();
    assert_error(&error, ErrorKind::Config, &["`ftp` is not a known scheme"]);
}

#[test]
fn a_file_that_changes_or_goes_is_an_error_and_never_replaced() {
    let folder = tree(&["1.jpg", "2.jpg"]);
    let dataset = open(folder.path()).on_corrupt(OnCorrupt::ReplaceUpTo(9));
    let checkpoint = all(dataset.clone().batch(1).blocking())[0].checkpoint().clone();

    write(folder.path(), "2.jpg", jpeg(5));
    assert_error(&failure(dataset.clone().blocking()), ErrorKind::Changed, &["2.jpg", "changed"]);
    let resumed = open(folder.path()).batch(1).resume(checkpoint);
    assert_error(&failure(resumed.blocking()), ErrorKind::Checkpoint, &["fingerprint"]);

    std::fs::remove_file(folder.path().join("1.jpg")).unwrap();
    assert_error(&failure(dataset.blocking()), ErrorKind::NotFound, &["1.jpg"]);
}

#[test]
fn a_published_listing_is_set_aside_once_files_are_added() {
    let folder = tree(&["a/1.jpg"]);
    assert_eq!(block_on(Location::from(folder.path()).publish_listing()).unwrap().files, 1);
    assert_eq!(open(folder.path()).samples(), 1);
    // A folder's time may have a coarse grain.
    std::thread::sleep(std::time::Duration::from_millis(30));
    write(folder.path(), "a/2.jpg", jpeg(0));
    assert_eq!(open(folder.path()).samples(), 2);
}

#[test]
fn the_listing_format_and_the_fingerprint_are_frozen() {
    let header = br#"{"origin":null,"listed_at":0,"folders":[]}"#;
    let mut listing =
        [&b"FBAYLIST\x01\0\0\0"[..], &(header.len() as u64).to_le_bytes(), header].concat();
    for name in ["a/1.jpg", "b/2.jpg"] {
        listing.extend(
            [&3u64.to_le_bytes()[..], &[0; 8], &7u32.to_le_bytes(), name.as_bytes()].concat(),
        );
    }
    listing.extend(xxhash_rust::xxh3::xxh3_64(&listing).to_le_bytes());

    let folder =
        folder_of(&["a/1.jpg", "b/2.jpg", "b/unlisted.jpg"].map(|name| (name.into(), vec![0; 3])));
    write(folder.path(), "listing", listing);
    let dataset = open(Location::from(folder.path()).listing(folder.path().join("listing")));
    assert_eq!(keys_and_labels(dataset.clone()), ["a/1.jpg 0", "b/2.jpg 1"]);
    let checkpoint =
        serde_json::to_value(all(dataset.batch(2).blocking())[0].checkpoint()).unwrap();
    assert_eq!(checkpoint["fingerprint"], "ddd90718da511446");
}
