//! Fields as arrays and as serde's types.

use super::{folder, lines, refusal};
use crate::support::fixtures::frozen;
use crate::support::{all, assert_error, assert_mentions};
use forebay::{Array, ErrorKind, Record, Records, Serde};
use serde::Deserialize;

fn first(records: Records) -> Record {
    all(records.blocking().unwrap().blocking()).remove(0)
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Tool(u8),
}

#[derive(Debug, Deserialize, PartialEq)]
struct Message {
    role: Role,
    text: String,
    score: Option<f32>,
}

#[test]
fn a_path_leads_into_lists_and_gives_any_serde_type() {
    let messages = r#"[{"role": "user", "text": "12", "other": [1]}, {"role": {"tool": 3}, "text": "b", "score": 0.5}]"#;
    let (line, cell) = (
        format!("{{\"messages\": {messages}}}"),
        format!("id,messages\n1,\"{}\"", messages.replace('"', "\"\"")),
    );
    let folder = folder([("a.jsonl", &line), ("a.csv", &cell), ("files/1.messages", messages)]);
    for name in ["a.jsonl", "a.csv", "files"] {
        let records = Records::open(folder.path().join(name));
        let record = first(if name == "files" { records.format(name) } else { records });
        assert_eq!(record.get::<String>("messages.0.role").unwrap(), "user");
        assert_eq!(record.get::<u8>("messages.1.role.tool").unwrap(), 3);
        assert_eq!(record.get::<Option<String>>("messages.2.role").unwrap(), None);
        assert_mentions(
            record.get::<String>("messages.2").unwrap_err(),
            &["`messages` has 2 items"],
        );
        assert_mentions(record.get::<String>("messages.role").unwrap_err(), &["`messages.0.role`"]);
        let expected = [(Role::User, "12", None), (Role::Tool(3), "b", Some(0.5))];
        let expected =
            expected.map(|(role, text, score)| Message { role, text: text.into(), score });
        assert_eq!(record.get::<Serde<Vec<Message>>>("messages").unwrap().0, expected);
        let error = record.get::<Serde<Message>>("messages.1.role").unwrap_err();
        assert_error(&error, ErrorKind::Corrupt, &["`messages.1.role`", "missing field `role`"]);
    }
}

#[test]
fn an_array_is_refused_rather_than_changed() {
    let folder = folder([(
        "a.jsonl",
        r#"{"grid": [[1, 2], [3, 300]], "ragged": [[1], [2, 3]], "half": [0.5], "one": 7}"#,
    )]);
    let record = first(Records::open(folder.path()));
    assert_eq!(
        record.get::<Array<i16>>("grid").unwrap(),
        Array::from_vec(&[2, 2], vec![1, 2, 3, 300]).unwrap()
    );
    assert_eq!(record.get::<Array<f32>>("one").unwrap(), Array::from_vec(&[], vec![7.0]).unwrap());
    assert_mentions(record.get::<Array<u8>>("grid").unwrap_err(), &["`grid`", "fit u8"]);
    assert!(
        record.get::<Array<f32>>("ragged").is_err() && record.get::<Array<i64>>("half").is_err()
    );

    let stored = first(Records::open(frozen("data/arrays/plain.npz")));
    let nested: Vec<Vec<f32>> = stored.get("fortran").unwrap();
    assert_eq!(
        stored.get::<Array<f32>>("fortran").unwrap(),
        Array::from_vec(&[2, 3], nested.concat()).unwrap()
    );
    assert_eq!(stored.get::<Serde<[[f32; 3]; 2]>>("fortran").unwrap().0[1][..], nested[1]);
    assert_eq!(stored.get::<f32>("fortran.1.2").unwrap(), nested[1][2]);
    assert_eq!(
        stored.get::<forebay::tokens::Tokens>("big_u4").unwrap().to_vec(),
        stored.get::<Vec<i64>>("big_u4").unwrap()
    );
    assert!(
        stored.get::<Array<i16>>("big_u4").is_err() && stored.get::<Array<i64>>("fortran").is_err()
    );
}

#[test]
fn numeric_columns_become_one_array() {
    let folder = folder([("a.csv", "b,name,a,ok\n1.5,x,,true\n-2,y,16777217,False")]);
    let table = Records::open(folder.path());
    assert_eq!(
        lines(table.clone().features_except(["name"])),
        [
            "a.csv#0 features=[1.5,\"NaN\",1.0] name=x",
            "a.csv#1 features=[-2.0,16777217.0,0.0] name=y"
        ]
    );
    assert_eq!(
        lines(table.clone().features(["ok", "b"]).columns(["b"]))[0],
        "a.csv#0 features=[1.0,1.5] b=1.5"
    );
    assert_error(
        &refusal(table.clone().features_except(["ok"])),
        ErrorKind::Corrupt,
        &["line 2", "`name` is \"x\"", "features_except"],
    );
    assert_error(&refusal(table.features(["c"])), ErrorKind::Config, &["no field `c`"]);

    let indexed = super::folder([("a.csv", ",a,y\n0,NA,2\n1,2.5,3")]);
    let table = Records::open(indexed.path());
    assert_error(
        &refusal(table.clone().features_except(["y"])),
        ErrorKind::Config,
        &["`column_1`", "index"],
    );
    assert_eq!(
        lines(table.features_except(["y", "column_1"]))[0],
        "a.csv#0 features=[\"NaN\"] y=2 column_1=0"
    );
}

#[test]
fn parquet_columns_of_any_numeric_type_are_features() {
    use arrow_array::{ArrayRef, Float32Array, Int64Array, RecordBatch};
    let columns: [(_, ArrayRef); 2] = [
        ("a", std::sync::Arc::new(Int64Array::from(vec![7, -1]))),
        ("b", std::sync::Arc::new(Float32Array::from(vec![Some(0.5), None]))),
    ];
    let (batch, mut file) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let mut writer = parquet::arrow::ArrowWriter::try_new(&mut file, batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let table = Records::open(crate::support::fixtures::in_memory("", &[("t.parquet", &file)]));
    assert_eq!(
        lines(table.features(["b", "a"])),
        ["t.parquet#0 features=[0.5,7.0]", "t.parquet#1 features=[\"NaN\",-1.0]"]
    );
}
