//! Hive's partitions: folders such as `label=cat/`, which stand for columns.

use super::words::split_path;
use crate::format::Column;
use crate::record::Value;
use crate::store::Listing;
use percent_encoding::percent_decode_str;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub(in crate::source) struct Partitions {
    /// Each column, with its value for each file.
    pub columns: Vec<(Column, Vec<Value>)>,
}

impl Partitions {
    /// The columns that the files' folders add to their `own`.
    pub fn of(files: &Listing, own: &[Column]) -> Self {
        let mut texts: Vec<(String, Vec<Option<String>>)> = Vec::new();
        for (shard, file) in files.iter().enumerate() {
            let path = file.key();
            for (name, value) in
                split_path(&path).0.split('/').filter_map(|folder| folder.split_once('='))
            {
                let [name, value] = [name, value]
                    .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
                if name.is_empty() || own.iter().any(|column| column.name == name) {
                    continue;
                }
                let place = texts.iter().position(|column| column.0 == name).unwrap_or_else(|| {
                    texts.push((name, vec![None; files.len()]));
                    texts.len() - 1
                });
                texts[place].1[shard] = Some(value).filter(|value| value != NULL);
            }
        }
        let typed = |(name, texts): (String, Vec<Option<String>>)| {
            let are_integers = texts.iter().flatten().all(|text| text.parse::<i64>().is_ok());
            let value = |text: String| {
                text.parse().ok().filter(|_| are_integers).map_or(Value::Text(text), Value::Integer)
            };
            let values = texts.into_iter().map(|text| text.map_or(Value::Null, value)).collect();
            (Column::new(name, if are_integers { "integer" } else { "text" }), values)
        };
        Self { columns: texts.into_iter().map(typed).collect() }
    }
}
