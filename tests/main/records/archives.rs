//! Zip archives.

use super::{lines, refusal, zip};
use crate::conformance::conform_source;
use crate::support::fixtures::in_memory;
use crate::support::shards::samples;
use crate::support::{all, assert_error};
use forebay::ErrorKind::{Config, Corrupt, Limit, NotFound};
use forebay::{LabeledImage, Records};

fn open(archive: &[u8]) -> Records {
    Records::open(in_memory("a.zip", &[("a.zip", archive)]))
}

#[test]
fn a_zipped_image_folder_has_its_classes() {
    // The pictures are large enough for several blocks.
    let photos: Vec<_> = samples(24, 150_000)
        .into_iter()
        .map(|own| LabeledImage { label: own.label % 2, ..own })
        .collect();
    let name = |(n, photo): (usize, &LabeledImage)| {
        let class = ["cat", "dog"][photo.label as usize];
        (
            format!("pets/{class}/{class}.{n}.{}", ["jpg", "JPEG", "png"][n % 3]),
            photo.image.as_bytes().to_vec(),
        )
    };
    let archive =
        zip(photos.iter().enumerate().map(name).chain([("pets/README.md".into(), vec![])]));
    let opened = open(&archive).images().blocking().unwrap();
    assert_eq!(opened.classes(), ["cat", "dog"]);
    conform_source(&opened, &photos);
}

#[test]
fn equal_stems_are_joined_across_archives_only_by_patterns() {
    let [one, other] =
        ["in", "out"].map(|folder| zip([("1.txt", folder), (&format!("{folder}/2.txt"), folder)]));
    let records = Records::open(in_memory("", &[("a.zip", &one), ("b.zip", &other)]));
    assert_eq!(lines(records.clone()), ["1 txt=in", "in/2 txt=in", "1 txt=out", "out/2 txt=out"]);
    assert_eq!(lines(records.files("x", "in").files("y", "out")), ["2 x=in y=out"]);
}

#[test]
fn a_bad_member_is_named() {
    for name in ["../1.txt", "a/../../1.txt", "/etc/1.txt", "..\\1.txt", "C:\\1.txt"] {
        assert_error(
            &refusal(open(&zip([(name, "a")]))),
            Corrupt,
            &["a.zip", name, "leaves the archive"],
        );
    }
    assert_error(
        &refusal(open(&zip([("1.txt", "a"), ("1.txt", "b")]))),
        Config,
        &["a.zip", "both 1.txt and 1.txt"],
    );
    assert_error(
        &refusal(open(&zip([("1.txt", "a"), ("1.cls", "0"), ("2.txt", "b")]))),
        NotFound,
        &["2.txt has no partner"],
    );
    assert_error(
        &refusal(open(&zip([("train.csv", "a,b\n1,2")]))),
        Config,
        &["train.csv", "unpack"],
    );

    let bomb = zip([("1.txt", vec![0; 100_000])]);
    assert_error(
        &refusal(open(&bomb).max_inflated_bytes(99_999)),
        Limit,
        &["a.zip", "1.txt", "limit of 99999 bytes"],
    );
    let entry = memchr::memmem::rfind(&bomb, b"PK\x01\x02").unwrap();
    for (place, bytes, cause) in [
        (24, &[9, 0, 0, 0][..], "stated 9 bytes"),
        (24, &[0, 0, 2, 0], "stated 131072 bytes"),
        (20, &[0, 0, 2, 0], "overlaps"),
        (16, &[1, 2], "CRC"),
        (10, &[14], "LZMA"),
        (8, &[1], "encrypted"),
    ] {
        let mut changed = bomb.clone();
        changed[entry + place..][..bytes.len()].copy_from_slice(bytes);
        assert_error(&refusal(open(&changed)), Corrupt, &["a.zip", "1.txt", cause]);
    }
}

#[test]
fn a_damaged_member_can_be_replaced() {
    let mut archive = zip([("1.txt", "one"), ("2.txt", "two")]);
    archive[36] ^= 0x10;
    let records = open(&archive).blocking().unwrap().on_corrupt(forebay::OnCorrupt::ReplaceUpTo(1));
    let texts = all(records.par_map(|record, _| record.get::<String>("txt")).batch(2).blocking());
    assert_eq!(
        (&texts[0][..], texts[0].replaced().len()),
        (&["two", "two"].map(String::from)[..], 1)
    );
}

#[test]
fn split_folders_within_an_archive_are_not_mixed_and_number_their_classes_alike() {
    let archive = zip(["train/ant/1", "train/bee/2", "val/bee/3", "train/cat/4", "val/cat/5"]
        .map(|name| (format!("set/{name}.jpg"), name)));
    assert_error(&refusal(open(&archive)), Config, &["the splits `train`, `val`"]);
    let validation = open(&archive).split("validation").images().blocking().unwrap();
    assert_eq!(validation.classes(), ["ant", "bee", "cat"]);
    let expected = [("val/bee/3", 1), ("val/cat/5", 2)]
        .map(|(name, label)| LabeledImage { image: forebay::EncodedImage::new(name), label });
    assert_eq!(all(validation.blocking()), expected);
    let late =
        open(&archive).split("train").filter([""; 0], |record| Ok(!record.key().contains("ant")));
    assert_eq!(
        lines(late),
        ["set/train/bee/2 image=train/bee/2", "set/train/cat/4 image=train/cat/4"]
    );
}

#[test]
fn archives_and_mds_shards_are_corpora_too() {
    struct Utf8;
    impl forebay::tokens::Tokenize for Utf8 {
        fn encode(&self, text: &str, ids: &mut Vec<u32>) -> forebay::Result<()> {
            ids.extend(text.bytes().map(u32::from));
            Ok(())
        }
        fn fingerprint(&self) -> u64 {
            8
        }
    }
    let tokens = |records: Records| {
        let rows = records
            .text(Utf8)
            .end_token(0)
            .packing(forebay::tokens::Packing::Split(900))
            .keep_remainder();
        let rows = all(rows.blocking().unwrap().blocking());
        Vec::from_iter(
            rows.iter().flat_map(|row| row.segments()).flat_map(|segment| segment.tokens.to_vec()),
        )
    };
    let members = Vec::from_iter((1..9).map(|n| (format!("{n}.txt"), "é".repeat(n))));
    let expected = tokens(Records::open(in_memory(
        "a.tar",
        &[("a.tar", &crate::support::shards::tar(members.clone()))],
    )));
    assert!(expected.len() > 8);
    assert_eq!(tokens(open(&zip(members))), expected);
    assert_eq!(
        tokens(Records::open(crate::support::fixtures::frozen("data/arrays/mds-gz"))),
        expected
    );
}
