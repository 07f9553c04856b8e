//! CSV, TSV and JSON Lines manifests.

use crate::conformance::conform_source;
use crate::support::pictures::folder_of;
use crate::support::shards::samples;
use crate::support::{all, assert_error, failure, write};
use forebay::{ErrorKind, Records, Result};

/// The key, content and label of each row of a manifest that lies beside three files.
fn rows(name: &str, text: impl AsRef<[u8]>, adjust: fn(Records) -> Records) -> Result<Vec<String>> {
    let files =
        ["set/a.jpg", "set/in/é, b.png", "c.jpg"].map(|name| (name.to_owned(), name[..1].into()));
    let folder = folder_of(&files);
    let text = match std::str::from_utf8(text.as_ref()) {
        Ok(text) => text.replace("ROOT", folder.path().to_str().unwrap()).into_bytes(),
        Err(_) => text.as_ref().to_vec(),
    };
    write(folder.path(), &format!("set/{name}"), text);
    let images = adjust(Records::open(folder.path().join("set").join(name))).images().blocking()?;
    let row = |batch: Result<forebay::Batch<Vec<forebay::LabeledImage>>>| {
        batch.map(|batch| format!("{} {}", batch.keys().next().unwrap(), batch[0].label))
    };
    images.batch(1).blocking().map(row).collect()
}

#[test]
fn a_manifest_conforms_on_disk_and_in_a_bucket() {
    let samples = samples(20, 0);
    let mut files: Vec<_> = samples
        .iter()
        .zip(0..)
        .map(|(s, n)| (format!("all/{n} %#.jpg"), s.image.as_bytes().to_vec()))
        .collect();
    let lines =
        samples.iter().zip(&files).map(|(sample, file)| format!("{},{}\n", file.0, sample.label));
    files.push(("list.csv".into(), format!("path,label\n{}", lines.collect::<String>()).into()));
    let folder = folder_of(&files);
    conform_source(
        &Records::open(folder.path().join("list.csv")).images().blocking().unwrap(),
        &samples,
    );
    #[cfg(feature = "_s3-server")]
    {
        let bucket = crate::support::bucket::Bucket::with(&files);
        conform_source(
            &Records::open(bucket.at("list.csv")).images().blocking().unwrap(),
            &samples,
        );

        bucket.put(&[("lists/up.csv".into(), b"path\n../all/3 %#.jpg".to_vec())]);
        let above = Records::open(bucket.at("lists/up.csv")).allow_outside_root().images();
        assert_eq!(all(above.blocking().unwrap().blocking())[0].image, samples[3].image);
    }
}

#[test]
fn they_read_the_same_however_they_were_saved() {
    let plain = "path,label\na.jpg,3\n\"in/é, b.png\",10\n";
    let utf16 = |mark: &str, order: fn(u16) -> [u8; 2]| {
        format!("{mark}{plain}").encode_utf16().flat_map(order).collect()
    };
    let texts = [
        plain,
        "\u{feff}path,label\r\na.jpg,3\r\n\"in/é, b.png\",10",
        "path,label\ra.jpg,3\r\"in/é, b.png\",10\r",
        "path;label\na.jpg;3\nin/é, b.png;10\n",
        "sep=;\npath;label\na.jpg;3\nin/é, b.png;10\n",
        "path\tlabel\na.jpg\t3\nin/é, b.png\t10\n",
        "\"path\",\"label\"\n\n\"a.jpg\",\"3\"\n,\n  \n\"in/é, b.png\",\"10\"\n\n",
        "Photos, 2026\n\npath,label\na.jpg,3\n\"in/é, b.png\",10\n",
        "Photos,,\nFile Name ,  LABEL,\na.jpg , 3.0,\n\"in\\é, b.png\",10.0,\n",
        "Photos\nphoto;species\n./a.jpg;3\n.\\in\\..\\in\\é, b.png;10\n",
        ",label,image\n0,3,a.jpg\n1,10,\"ROOT/set/in/é, b.png\"\n",
        "a.jpg,3\n\"in/é, b.png\",10\n",
        "path,label\na.jpg,3\n\"in/e\u{301}, b.png\",10\n",
        "path,label\na.jpg,3\npath,label\n\"in/é, b.png\",10\n",
    ];
    let encoded: [Vec<u8>; 4] = [
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
        plain.chars().map(|c| c as u8).collect(),
    ];
    let json = "\u{feff}{\"file_name\": \"a.jpg\", \"Label\": 3}\r\n\r\n{\"file_name\": \"in\\\\é, b.png\", \"Label\": \"10\"}";
    let csvs = texts
        .iter()
        .map(|text| text.as_bytes())
        .chain(encoded.iter().map(|bytes| &bytes[..]))
        .map(|bytes| ("m.csv", bytes));
    for (name, bytes) in csvs.chain([("m.TSV", texts[5].as_bytes()), ("m.jsonl", json.as_bytes())])
    {
        let read = rows(name, bytes, |records| records).map_err(|error| error.to_string());
        assert_eq!(
            read,
            Ok(vec!["a.jpg 3".into(), "in/é, b.png 10".into()]),
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn class_names_are_numbered_before_any_filter() {
    let text = "path,class,keep\na.jpg,zebra,1\na.jpg,ant,0\na.jpg,bee,1\n";
    let kept = rows("m.csv", text, |records| {
        records.filter(["keep"], |row| Ok(row.get::<u8>("keep")? == 1))
    });
    assert_eq!(kept.unwrap(), ["a.jpg 2", "a.jpg 1"]);

    let folder = folder_of(&[("m.csv".into(), b"path,label\na.jpg,A380\na.jpg,747".to_vec())]);
    let planes = Records::open(folder.path()).images().labels_as_names().blocking().unwrap();
    assert_eq!(planes.classes(), ["747", "A380"]);
}

#[test]
fn a_bad_or_ambiguous_file_names_the_line_and_the_cause() {
    for (name, text, kind, message) in [
        (
            "m.csv",
            "path,label\n\na.jpg,3\nin/é, b.png,10\na.jpg,3\n",
            ErrorKind::Corrupt,
            "line 4 has 3 fields, but the header has 2",
        ),
        ("m.csv", "path,label\na.jpg,3\na.jpg\n", ErrorKind::Corrupt, "line 3 has 1 fields"),
        (
            "m.csv",
            "path,label\na.jpg,\"3\na.jpg,4\n",
            ErrorKind::Corrupt,
            "a quote in line 2 is never closed",
        ),
        ("m.csv", "path,label\na.jpg,3\n,4\n", ErrorKind::Corrupt, "line 3: its path is empty"),
        ("m.csv", "path,label\na.jpg,3\na.jpg,\n", ErrorKind::Corrupt, "line 3 of "),
        (
            "m.csv",
            "path,label\na.jpg,3\na.jpg,N/A\n",
            ErrorKind::Corrupt,
            "holds integers, but is \"N/A\"",
        ),
        (
            "m.csv",
            "path,label,Label\na.jpg,3,4\n",
            ErrorKind::Corrupt,
            "two columns are called `label`",
        ),
        ("m.csv", "left,right\na.jpg,a.jpg\n", ErrorKind::Config, "both `left` and `right`"),
        ("m.csv", "path,label\n", ErrorKind::NotFound, "no rows"),
        ("m.csv", "", ErrorKind::NotFound, "no rows"),
        ("m.csv", "PK\u{3}\u{4}\0", ErrorKind::Corrupt, "not text"),
        ("m.csv", "path\na.jpg\ngone.jpg\n", ErrorKind::NotFound, "gone.jpg, from line 3 of "),
        (
            "m.jsonl",
            "{\"path\": \"a.jpg\"}\n{\"path\": ",
            ErrorKind::Corrupt,
            "line 2 is not a JSON object",
        ),
    ] {
        assert_error(&rows(name, text, |records| records).unwrap_err(), kind, &[name, message]);
    }
    assert_eq!(
        rows("m.csv", "left,right\n1.jpg,a.jpg\n", |records| records.path_column("Right")).unwrap(),
        ["a.jpg 0"]
    );
}

#[test]
fn a_path_that_leaves_the_root_is_refused_unless_allowed() {
    for path in ["../c.jpg", "in/../../c.jpg", "..\\c.jpg", "ROOT/c.jpg", "ROOT/set/../c.jpg"] {
        let text = format!("path\na.jpg\n{path}\n");
        let error = rows("m.csv", &text, |records| records).unwrap_err();
        assert_error(
            &error,
            ErrorKind::Denied,
            &["m.csv", "line 3", "c.jpg leaves", "allow_outside_root"],
        );
        assert_eq!(rows("m.csv", &text, Records::allow_outside_root).unwrap().len(), 2);
    }
    assert_error(
        &rows("m.csv", "path\nC:\\c.jpg\n", |records| records).unwrap_err(),
        ErrorKind::Denied,
        &["C:/c.jpg"],
    );
}

#[test]
fn the_root_can_lie_elsewhere_and_a_table_needs_no_paths() {
    let (photos, lists) = (folder_of(&[("a.jpg".into(), vec![7])]), tempfile::tempdir().unwrap());
    write(lists.path(), "m.csv", "path,label\na.jpg,1\n");
    write(lists.path(), "t.jsonl", r#"{"text": "hello", "ids": [1, 2]}"#);
    let first =
        |records: Records| all(records.blocking().unwrap().blocking())[0].to_json().unwrap();
    let manifest = || Records::open(lists.path().join("m.csv"));
    assert_eq!(
        first(manifest().root(photos.path())),
        r#"{"path":"a.jpg","label":"1","content":{"bytes":1}}"#
    );
    assert_eq!(first(manifest().columns(["label"])), r#"{"label":"1"}"#);
    assert_error(
        &failure(manifest().blocking().unwrap().blocking()),
        ErrorKind::NotFound,
        &["a.jpg"],
    );
    assert_eq!(
        first(Records::open(lists.path().join("t.jsonl"))),
        r#"{"ids":[1,2],"text":"hello"}"#
    );
}

#[test]
fn wide_rows_give_each_field_by_its_name_in_any_column_order() {
    let folder = tempfile::tempdir().unwrap();
    let forwards: Vec<usize> = (0..300).collect();
    let backwards = forwards.iter().rev().copied().collect();
    for (row, columns) in [forwards, backwards].into_iter().enumerate() {
        let line = |cell: &dyn Fn(&usize) -> String| {
            columns.iter().map(cell).collect::<Vec<_>>().join(",")
        };
        let (header, cells) =
            (line(&|n| format!("Pixel.{n}")), line(&|n| (1000 * row + n).to_string()));
        std::fs::write(folder.path().join(format!("{row}.csv")), format!("{header}\n{cells}\n"))
            .unwrap();
    }
    let records = all(Records::open(folder.path()).blocking().unwrap().blocking());
    assert_eq!(records.len(), 2);
    for (row, record) in records.iter().enumerate() {
        for n in 0..300 {
            assert_eq!(record.get::<usize>(&format!("pixel.{n}")).unwrap(), 1000 * row + n);
        }
        assert_eq!(record.get::<Option<u8>>("pixel.300").unwrap(), None);
    }
}

#[test]
fn a_row_of_json_keeps_a_field_past_the_last_column() {
    let folder = tempfile::tempdir().unwrap();
    let lines: String = (0..4100).map(|n| format!("{{\"k{n}\":{n}}}\n")).collect();
    write(folder.path(), "sparse.jsonl", lines);
    let last = Records::open(folder.path()).blocking().unwrap().subset([4099]);
    assert_eq!(all(last.blocking())[0].get::<u32>("k4099").unwrap(), 4099);
}
