//! Input past the limits of docs/limits.md is refused, in a process with little memory.

use crate::resources::alone;
use crate::support::pictures::folder_of;
use crate::support::shards::gzip;
use crate::support::{assert_error, failure, write};
use forebay::detection::Coco;
use forebay::tokens::{Tasks, Vocabulary};
use forebay::{Checkpoint, EncodedImage, Error, ErrorKind, Records};
use serde_json::{Value, json};
use std::io::Read;

/// An allocation that takes the process past 640 MiB then ends it.
fn capped(test: impl FnOnce()) {
    alone(|| {
        let limit = libc::rlimit { rlim_cur: 640 << 20, rlim_max: 640 << 20 };
        // SAFETY: the pointer is to a valid limit.
        let refusal = unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
        assert_eq!(refusal, 0);
        test();
    });
}

fn refusal(name: &str, bytes: impl Into<Vec<u8>>) -> Error {
    let folder = folder_of(&[(name.into(), bytes.into())]);
    let records = Records::open(folder.path()).blocking();
    records.map_or_else(|error| error, |records| failure(records.threads(1).blocking()))
}

#[cfg(all(feature = "parquet", feature = "prior"))]
#[test]
fn arrays_and_archives() {
    use crate::records::{npy, zip};
    capped(|| {
        let mut bomb = zip([("1.txt", "a")]);
        let entry = memchr::memmem::rfind(&bomb, b"PK\x01\x02").unwrap();
        bomb[entry + 24..][..4].copy_from_slice(&(3u32 << 30).to_le_bytes());
        assert_error(
            &refusal("a.zip", bomb),
            ErrorKind::Limit,
            &["1.txt", "limit of 1073741824 bytes"],
        );
        for (name, bytes, limit) in [
            ("a.npy", b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "limit of 1 MiB"),
            ("a.npy", npy("'|u1'", "1, 2000000, 0", b""), "cannot hold"),
            ("a.safetensors", (1u64 << 40).to_le_bytes().to_vec(), "limit of 100 MB"),
            ("a.mds", gzip(&[0xff; 64]), "limit of 256 MiB"),
            ("a.zip", zip((0..300).map(|n| (format!("{n}.x{n}"), ""))), "limit of 256"),
        ] {
            assert_error(&refusal(name, bytes), ErrorKind::Corrupt, &[name, limit]);
        }
    });
}

#[test]
fn patterns() {
    capped(|| {
        let folder = tempfile::tempdir().unwrap();
        for (pattern, limit) in [
            ("{0..999999}".repeat(32), "1048576 names"),
            (format!("{}{{0..999999}}", "a".repeat(4000)), "262144 KiB"),
            ("*{0..999999}".into(), "64 KiB"),
            ("{a}".repeat(33), "32 braces"),
        ] {
            let error = Records::open(folder.path().join(pattern)).blocking().unwrap_err();
            assert_error(&error, ErrorKind::Config, &[limit]);
        }
    });
}

#[test]
fn tars() {
    capped(|| {
        // A gibibyte of one byte follows each header, in a mebibyte of file.
        let bomb = |kind, size, byte| {
            let mut header = tar::Header::new_gnu();
            header.set_path("a.bin").unwrap();
            header.set_entry_type(kind);
            header.set_size(size);
            header.set_cksum();
            [gzip(header.as_bytes()), gzip(&[byte; 1 << 20]).repeat(1024)].concat()
        };
        for (kind, size, byte, limit) in [
            (tar::EntryType::GNULongName, 1 << 30, b'a', "16 MiB of headers"),
            (tar::EntryType::XHeader, 1 << 30, b'a', "16 MiB of headers"),
            (tar::EntryType::Regular, 0, 0, "16 MiB of headers or zeros"),
            (tar::EntryType::Regular, 1 << 30, 0, "limit of 1 GiB"),
        ] {
            assert_error(
                &refusal("t.tar.gz", bomb(kind, size, byte)),
                ErrorKind::Corrupt,
                &["t.tar.gz", limit],
            );
        }
        let plain = bomb(tar::EntryType::Regular, 65 << 30, 0);
        let mut header = [0; 512];
        flate2::read::GzDecoder::new(&plain[..]).read_exact(&mut header).unwrap();
        assert_error(&refusal("t.tar", header), ErrorKind::Corrupt, &["limit of 64 GiB"]);

        let (mut archive, mut header) = (tar::Builder::new(vec![]), tar::Header::new_gnu());
        header.set_size(0);
        archive.append_data(&mut header, "a".repeat(4097), &b""[..]).unwrap();
        assert_error(
            &refusal("t.tar", archive.into_inner().unwrap()),
            ErrorKind::Corrupt,
            &["4096 bytes"],
        );
    });
}

#[test]
fn manifests() {
    capped(|| {
        let names = |count| (0..count).map(|n| format!("c{n},")).collect::<String>() + "last\n";
        assert_error(
            &refusal("t.csv", names(1 << 16)),
            ErrorKind::Corrupt,
            &["t.csv", "65536 columns"],
        );
        let widest = folder_of(&[(
            "t.csv".into(),
            (names((1 << 16) - 1) + &"1,".repeat((1 << 16) - 1) + "1").into(),
        )]);
        assert_eq!(Records::open(widest.path()).blocking().unwrap().samples(), 1);
        let nested = format!("{{\"a\":{}", "[".repeat(1 << 20));
        assert_error(
            &refusal("t.jsonl", nested),
            ErrorKind::Corrupt,
            &["t.jsonl", "recursion limit"],
        );
    });
}

#[test]
fn documents() {
    // A gigabyte of one line, in a file of about a megabyte.
    let line = crate::support::shards::gzip(&[b' '; 1 << 20]).repeat(1024);
    capped(|| {
        for name in ["t.jsonl.gz", "t.txt.gz"] {
            let folder = folder_of(&[(name.into(), line.clone())]);
            let text =
                Records::open(folder.path()).text(crate::support::counting::Counting::default());
            let error =
                text.threads(1).packing(forebay::tokens::Packing::Split(8)).blocking().unwrap_err();
            assert_error(&error, ErrorKind::Limit, &[name, "line 1", "limit of 67108864 bytes"]);
        }
    });
}

#[test]
fn coco_objects() {
    capped(|| {
        let picture = [&b"P5 2000 2000 255 "[..], &vec![0; 4_000_000]].concat();
        let folder = folder_of(&[("a.pgm".into(), picture)]);
        let object = |key: &str, value: Value| json!({"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], key: value});
        let crowd = |first: Value| [vec![first], vec![object("id", json!(1)); 5000]].concat();
        let file = folder.path().join("coco.json");
        let (masks, keypoints) = (
            Coco::open(folder.path(), &file).masks(),
            Coco::open(folder.path(), &file).keypoints(),
        );
        for (objects, coco, limit) in [
            (
                vec![object("segmentation", json!(vec![[0, 0, 1999, 1].repeat(50_000)]))],
                &masks,
                "outline is over the limit",
            ),
            (crowd(object("segmentation", json!([[0, 0, 1, 1, 0, 1]]))), &masks, "limit of 16 GiB"),
            (crowd(object("keypoints", json!(vec![0; 60_000]))), &keypoints, "limit of 2^24"),
        ] {
            let all = json!({"images": [{"id": 1, "file_name": "a.pgm"}], "categories": [{"id": 1}], "annotations": objects});
            write(folder.path(), "coco.json", all.to_string());
            let error = failure(coco.clone().blocking().unwrap().threads(1).blocking());
            assert_error(&error, ErrorKind::Corrupt, &["a.pgm", limit]);
        }
    });
}

#[test]
fn files_that_are_read_whole() {
    capped(|| {
        let weights = tempfile::NamedTempFile::new().unwrap();
        weights.as_file().set_len(17 << 30).unwrap();
        let (path, folder) = (weights.path(), tempfile::tempdir().unwrap());
        assert_error(&Checkpoint::load(path).unwrap_err(), ErrorKind::Checkpoint, &["64 KiB"]);
        assert_error(&Vocabulary::load(path).unwrap_err(), ErrorKind::Corrupt, &["128 MiB"]);
        #[cfg(feature = "tokenizer")]
        assert_error(
            &forebay::tokens::Tokenizer::load(path).unwrap_err(),
            ErrorKind::Corrupt,
            &["256 MiB"],
        );
        assert_error(&Tasks::load(path).unwrap_err(), ErrorKind::Corrupt, &["256 MiB"]);
        assert_error(
            &Coco::open(folder.path(), path).blocking().unwrap_err(),
            ErrorKind::Corrupt,
            &["16384 MiB"],
        );
        let huge = EncodedImage::new(&b"P6 60000 60000 255 "[..]).decode().unwrap_err();
        assert_error(&huge, ErrorKind::Corrupt, &["limit of 150000000"]);
    });
}

#[test]
fn pickles() {
    capped(|| {
        let repeated = [
            &b"\x80\x04}X\0\0\x10\0"[..],
            &[b'a'; 1 << 20],
            b"\x94K\0s",
            &b"h\0K\0s".repeat(5000),
            b".",
        ];
        for (pickle, limit) in [
            ([&b"\x80\x04"[..], &vec![b'('; 1 << 20]].concat(), "limit of 16"),
            ([&b"\x80\x04"[..], &vec![b'N'; 9 << 20]].concat(), "2^23 values"),
            (repeated.concat(), "256 MiB of text"),
        ] {
            assert_error(
                &Vocabulary::from_bytes(&pickle).unwrap_err(),
                ErrorKind::Corrupt,
                &[limit],
            );
        }
    });
}

#[test]
fn a_picture_that_there_is_no_memory_for_is_not_replaced() {
    // Its 144 million pixels are within the limit, and take 1.1 GB.
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 12_000, 12_000);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
    capped(|| {
        let files = forebay::Dataset::from_vec(vec![EncodedImage::new(file); 2]);
        let batches = files.on_corrupt(forebay::OnCorrupt::ReplaceUpTo(9)).batch(1);
        let error = failure(batches.collate(forebay::ImageBatch::eval(8)).blocking());
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    });
}
