//! Arrays, archives and groups of files, as records.

mod archives;
mod arrays;
mod fields;
mod groups;
mod writers;

use crate::support::all;
use crate::support::pictures::folder_of;
use crate::support::shards::Files;
use forebay::{Error, Record, Records};
use serde_json::Value;
use tempfile::TempDir;

fn files<const N: usize>(texts: [(&str, &str); N]) -> Files {
    texts.map(|(name, text)| (name.into(), text.into())).into()
}

fn folder<const N: usize>(texts: [(&str, &str); N]) -> TempDir {
    folder_of(&files(texts))
}

/// The fields, with text for each binary value that is UTF-8 and not empty.
fn json(record: &Record) -> Value {
    let mut json: Value = serde_json::from_str(&record.to_json().unwrap()).unwrap();
    for (name, value) in json.as_object_mut().unwrap() {
        if value.get("bytes").is_some_and(|len| len != 0) {
            record.get::<String>(name).into_iter().for_each(|text| *value = text.into());
        }
    }
    json
}

/// Each sample as `key field=value …`.
fn lines(records: Records) -> Vec<String> {
    let line = |record: &Record| {
        let json = json(record);
        let field = |name| format!(" {name}={}", json[name].to_string().trim_matches('"'));
        record.key() + &String::from_iter(record.fields().map(field))
    };
    all(records.blocking().unwrap().blocking()).iter().map(line).collect()
}

/// The error of opening, or else of reading.
#[track_caller]
fn refusal(records: Records) -> Error {
    records
        .blocking()
        .map_or_else(|error| error, |opened| crate::support::failure(opened.blocking()))
}

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), data].concat()
}

/// An archive whose members are deflated, and whose names are not checked.
pub fn zip<N: AsRef<str>, B: AsRef<[u8]>>(members: impl IntoIterator<Item = (N, B)>) -> Vec<u8> {
    let (mut file, mut directory, mut count) = (Vec::new(), Vec::new(), 0u16);
    for (name, content) in members {
        let (name, content) = (name.as_ref().as_bytes(), content.as_ref());
        let mut packer = flate2::write::DeflateEncoder::new(vec![], flate2::Compression::fast());
        let packed =
            std::io::Write::write_all(&mut packer, content).and_then(|()| packer.finish()).unwrap();
        let sizes = [
            crc32fast::hash(content),
            packed.len() as u32,
            content.len() as u32,
            name.len() as u32,
        ];
        let common =
            [&[20, 0, 0, 0, 8, 0, 0, 0, 0, 0], sizes.map(u32::to_le_bytes).as_flattened()].concat();
        directory.extend(
            [b"PK\x01\x02\x14\0", &common[..], &[0; 10], &(file.len() as u32).to_le_bytes(), name]
                .concat(),
        );
        file.extend([b"PK\x03\x04", &common[..], name, &packed].concat());
        count += 1;
    }
    let place = [directory.len() as u32, file.len() as u32].map(u32::to_le_bytes);
    let end = [
        b"PK\x05\x06\0\0\0\0",
        [count.to_le_bytes(); 2].as_flattened(),
        place.as_flattened(),
        &[0; 2],
    ]
    .concat();
    [file, directory, end].concat()
}
