//! Which arrays make a table, and what is wrong with those that do not.

use super::{lines, npy, refusal, zip};
use crate::conformance::conform_source;
use crate::support::fixtures::in_memory;
use crate::support::pictures::folder_of;
use crate::support::shards::gzip;
use crate::support::{all, assert_error, assert_mentions, warnings};
use forebay::ErrorKind::{Config, Corrupt, Limit};
use forebay::{Array, BlockShuffle, Records};
use std::io::{Seek, SeekFrom, Write};

fn bytes(shape: &str, data: &[u8]) -> Vec<u8> {
    npy("'|u1'", shape, data)
}

#[test]
fn a_large_array_is_read_by_range_from_a_disk_and_from_a_store() {
    const ROWS: u64 = 70_000;
    const WIDTH: u64 = 1000;
    let chosen = Vec::from_iter((0..30).map(|n| n * n * 83).chain([ROWS - 1]));
    let row = |n: u64| Vec::from_iter((0..WIDTH).map(|x| (n * 7 + x) as i32));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    let mut file = std::fs::File::create(&path).unwrap();
    file.write_all(&npy("'>i4'", &format!("{ROWS}, {WIDTH}"), b"")).unwrap();
    for &n in &chosen {
        file.seek(SeekFrom::Start(128 + n * WIDTH * 4)).unwrap();
        file.write_all(&Vec::from_iter(row(n).into_iter().flat_map(i32::to_be_bytes))).unwrap();
    }
    let expected = Vec::from_iter(chosen.iter().map(|&n| row(n)));
    for location in
        [path.clone().into(), in_memory("x.npy", &[("x.npy", &std::fs::read(&path).unwrap())])]
    {
        let rows = Records::open(location).blocking().unwrap().subset(chosen.clone());
        let rows = rows.par_map(|record, _| Ok(record.get::<Array<i32>>("x")?.into_vec()));
        assert!(all(rows.clone().blocking()) == expected);
        for shuffled in
            [rows.clone().shuffle(1), rows.shuffle_blocks(BlockShuffle::new(1).lanes(2))]
        {
            let batch = all(shuffled.batch(chosen.len()).blocking()).remove(0);
            assert!(batch.indices().iter().map(|&n| row(n)).eq(batch.iter().cloned()));
        }
    }
}

#[test]
fn files_are_fields_or_shards_by_their_names() {
    let named = |names: [&str; 4]| {
        let values = [[1, 2], [3, 4], [11, 12], [13, 14]];
        folder_of(&Vec::from_iter(
            names.iter().zip(values).map(|(name, data)| (name.to_string(), bytes("2,", &data))),
        ))
    };
    for names in [
        ["x_0.npy", "x_1.npy", "y_0.npy", "y_1.npy"],
        ["x/0.npy", "x/1.npy", "y/0.npy", "y/1.npy"],
        ["a/x.npy", "b/x.npy", "a/y.npy", "b/y.npy"],
    ] {
        let folder = named(names);
        let pairs = Records::open(folder.path()).blocking().unwrap();
        let pairs = pairs.par_map(|record, _| Ok((record.get::<u8>("x")?, record.get::<u8>("y")?)));
        conform_source(&pairs, &[(1, 11), (2, 12), (3, 13), (4, 14)]);
    }
    let folder = named(["x_0.npy", "x_1.npy", "y_0.npy", "y_2.npy"]);
    assert_error(
        &refusal(Records::open(folder.path())),
        Config,
        &["`y` in y_0.npy", "no such array beside `x` in x_1.npy"],
    );
    let folder = named(["x_train.npy", "x_test.npy", "y_train.npy", "y_test.npy"]);
    assert_error(&refusal(Records::open(folder.path())), Config, &["the splits `test`, `train`"]);
}

#[test]
fn arrays_of_other_lengths_must_be_left_out() {
    let members = [
        ("x.npy", bytes("2,", &[1, 2])),
        ("y.npy", bytes("2,", &[3, 4])),
        ("classes.npy", bytes("3,", &[0; 3])),
        ("seed.npy", bytes("", &[9])),
    ];
    let records = Records::open(in_memory("a.npz", &[("a.npz", &zip(members))]));
    assert_error(
        &refusal(records.clone()),
        Config,
        &["`x` in a.npz has 2 rows", "`classes` in a.npz has 3", "`Records::columns`"],
    );
    assert_error(
        &refusal(records.clone().columns(["seed"])),
        Config,
        &["`seed` in a.npz", "no rows"],
    );
    assert_error(&refusal(records.clone().columns(["z"])), Config, &["no field `z`", "`classes`"]);
    let odd = records.columns(["y"]).filter(["x"], |record| Ok(record.get::<u8>("x")? == 2));
    assert_eq!(lines(odd), ["a.npz#1 y=4"]);
}

#[test]
fn bad_files_give_one_clear_error() {
    let tensor = |header: &str, data: &[u8]| {
        [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
    };
    let idx = b"\0\0\x08\x01\0\0\0\x03abcd".to_vec();
    for (name, file, kind, cause) in [
        (
            "a.npy",
            bytes("3,", &[0; 2]),
            Corrupt,
            "truncated: its header promises 131 bytes, but it has 130",
        ),
        ("a.npy", bytes("3,", &[0; 4]), Corrupt, "too long"),
        ("a.npy", bytes("99999999999, 99999999999", &[0; 4]), Corrupt, "truncated"),
        ("a.npy", bytes("99999999999, 0", b""), Corrupt, "cannot hold"),
        ("a.npy", npy("'|O'", "2,", b"\x80\x04cos\nsystem\n"), Corrupt, "pickled"),
        ("a.npy", npy("[('a', '|O')]", "2,", b"\x80\x04"), Corrupt, "pickled"),
        ("a.npy", b"\x80\x04\x95 a whole pickle".into(), Corrupt, "pickled"),
        ("a.npy", npy("'<c8'", "1,", &[0; 8]), Corrupt, "\"<c8\" is not supported"),
        ("a.npy.gz", gzip(&bytes("5000,", &[0; 5000])), Limit, "limit of 4096 bytes"),
        ("a.npz", zip([("x.npy", bytes("5000,", &[0; 5000]))]), Limit, "limit of 4096 bytes"),
        ("a.npz", zip([("x.npy", npy("'|O'", "2,", b"\x80\x04"))]), Corrupt, "pickled"),
        ("a.npz", zip([("x.txt", "a")]), Corrupt, "x.txt: it is no `.npy` file"),
        ("a.pt", zip([("a/data.pkl", "\u{80}")]), Corrupt, "pickled"),
        ("a.pkl", b"(lp0\n.".into(), Corrupt, "pickled"),
        ("data_batch_1", b"\x80\x02}q\x01".into(), Corrupt, "pickled"),
        (
            "a.safetensors",
            tensor(r#"{"x":{"dtype":"U8","shape":[3],"data_offsets":[0,2]}}"#, b"ab"),
            Corrupt,
            "does not fit",
        ),
        (
            "a.safetensors",
            tensor(r#"{"x":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]}}"#, b"ab"),
            Corrupt,
            "F8_E4M3",
        ),
        ("a.safetensors", vec![0xff; 30], Corrupt, "over the limit"),
        ("labels-idx1-ubyte", idx, Corrupt, "promises 11 bytes, but it has 12"),
    ] {
        let folder = folder_of(&[(name.into(), file)]);
        for place in [folder.path().to_owned(), folder.path().join(name)] {
            assert_error(
                &refusal(Records::open(place).max_inflated_bytes(4096)),
                kind,
                &[name, cause],
            );
        }
    }
}

#[test]
fn a_damaged_member_fails_its_crc() {
    let mut file = crate::support::fixtures::read("data/arrays/plain.npz");
    file[200] ^= 1;
    assert_error(
        &refusal(Records::open(in_memory("a.npz", &[("a.npz", &file)]))),
        Corrupt,
        &["a.npz", "CRC"],
    );
}

#[test]
fn two_datasets_of_idx_files_are_never_joined() {
    let labels = b"\0\0\x08\x01\0\0\0\x01a".to_vec();
    let names = ["digits-train-labels-idx1-ubyte", "letters-train-labels-idx1-ubyte"];
    let folder = folder_of(&names.map(|name| (name.into(), labels.clone())));
    assert_error(&refusal(Records::open(folder.path())), Config, &names);
}

#[test]
fn a_file_for_each_sample_is_told_from_shards() {
    warnings::listen();
    let file = |n: u8| {
        (
            format!("clip{n:02}.npy"),
            bytes(&format!("{}, 2", 1 + n % 2), &[n; 4][..2 + 2 * usize::from(n % 2)]),
        )
    };
    let folder = folder_of(&Vec::from_iter((0..16).map(file)));
    assert_eq!(Records::open(folder.path()).blocking().unwrap().samples(), 24);
    assert_mentions(
        warnings::lines_with(folder.path().to_str().unwrap()).concat(),
        &["each row of its 16 small files"],
    );
    let clips = Records::open(folder.path()).format("files").blocking().unwrap();
    let clips = all(clips.par_map(|record, _| record.get::<Array<f32>>("npy")).blocking());
    assert_eq!((clips.len(), &clips[3]), (16, &Array::from_vec(&[2, 2], vec![3.0; 4]).unwrap()));
}

#[test]
fn tables_still_come_before_arrays_and_archives() {
    warnings::listen();
    let files = [
        ("a.csv", b"a,b\n1,2".into()),
        ("x.npy", bytes("1,", &[7])),
        ("download.zip", zip([("1.txt", "a")])),
    ];
    let folder = folder_of(&files.map(|(name, bytes)| (name.into(), bytes)));
    assert_eq!(lines(Records::open(folder.path())), ["a.csv#0 a=1 b=2"]);
    assert_mentions(
        warnings::lines_with(folder.path().to_str().unwrap()).concat(),
        &["x.npy", "download.zip"],
    );
}

#[test]
fn splits_within_a_file_are_not_mixed() {
    let names = ["x_train", "y_train", "x_test", "y_test"];
    let file = zip(names
        .iter()
        .zip(1..)
        .map(|(name, n)| (format!("{name}.npy"), bytes("2,", &[n, 10 * n]))));
    let records = Records::open(in_memory("a.npz", &[("a.npz", &file)]));
    assert_error(&refusal(records.clone()), Config, &["the splits `test`, `train`"]);
    assert_error(&refusal(records.clone().split("val")), Config, &["no split `val`"]);
    assert_eq!(lines(records.clone().split("test")), ["a.npz#0 x=3 y=4", "a.npz#1 x=30 y=40"]);
    assert_eq!(lines(records.clone().all_splits().columns(["y"])).len(), 4);
    assert_eq!(lines(records.clone().columns(["x_train"]))[1], "a.npz#1 x_train=10");

    let batches = |records: Records| records.blocking().unwrap().batch(1);
    for [one, other] in [
        ["train", "test"].map(|split| records.clone().split(split)),
        ["x_train", "x_test"].map(|name| records.clone().columns([name])),
    ] {
        let checkpoint = all(batches(one).blocking())[0].checkpoint().clone();
        assert_mentions(
            crate::support::failure(batches(other).resume(checkpoint).blocking()),
            &["fingerprint"],
        );
    }
}

#[test]
fn arrays_of_one_shape_may_be_classes() {
    warnings::listen();
    let folder =
        folder_of(&["cat/0.npy", "dog/0.npy"].map(|name| (name.into(), bytes("1, 2", &[0; 2]))));
    assert_eq!(Records::open(folder.path()).blocking().unwrap().samples(), 1);
    assert_mentions(
        warnings::lines_with(folder.path().to_str().unwrap()).concat(),
        &["`cat` and `dog`", "classes"],
    );
}
