//! The columns of shards.

use crate::error::{Error, Result};
use crate::record::arrow::type_name;
use crate::source::records::index::Column;
use crate::source::records::indexer::Shards;
use crate::source::records::table::is_wanted;
use arrow_schema::Schema;

pub(super) fn columns(schema: &Schema, bytes: impl Fn(usize) -> u64) -> Vec<Column> {
    let fields = schema.fields().iter().enumerate();
    let column = |(place, field): (usize, &arrow_schema::FieldRef)| Column {
        name: field.name().clone(),
        kind: type_name(field.data_type()),
        bytes: bytes(place),
    };
    fields.map(column).collect()
}

/// A writer gives a column that holds only nulls, at any depth, the type `null`.
fn compatible(one: &str, other: &str) -> bool {
    let (these, those) = (one.split([',', '}']), other.split([',', '}']));
    let covers =
        |null: &str, any: &str| null.strip_suffix("null").is_some_and(|head| any.starts_with(head));
    let alike = |(a, b): (&str, &str)| a == b || covers(a, b) || covers(b, a);
    one == "null"
        || other == "null"
        || these.clone().count() == those.clone().count() && these.zip(those).all(alike)
}

/// The names of the `wanted` columns, and their share of the first shard's bytes.
pub(super) fn agreed(shards: &Shards, wanted: Option<&[String]>) -> Result<(Vec<String>, f64)> {
    let chosen = |columns: &[Column]| -> Vec<Column> {
        columns.iter().filter(|column| is_wanted(wanted, &column.name)).cloned().collect()
    };
    let (all, first) = (&shards.schemas[0].1, chosen(&shards.schemas[0].1));
    for (shard, columns) in &shards.schemas[1..] {
        let other = chosen(columns);
        for Column { name, .. } in first.iter().chain(&other) {
            let [here, there] = [&first, &other].map(|columns| {
                columns
                    .iter()
                    .find(|column| column.name == *name)
                    .map(|column| column.kind.as_str())
            });
            if !here.zip(there).is_some_and(|(here, there)| compatible(here, there)) {
                let [here, there] = [here, there].map(|kind| kind.unwrap_or("missing"));
                let (one, other) = (shards.place(0), shards.place(*shard));
                return Err(Error::corrupt(format!(
                    "the shards' schemas differ: the column `{name}` is {here} in {one}, but {there} in {other}"
                ))
                .help("open only the shards, or with `Records::columns` only the columns, that agree"));
            }
        }
    }
    let bytes = |columns: &[Column]| columns.iter().map(|column| column.bytes as f64).sum::<f64>();
    let share = if bytes(all) > 0.0 { bytes(&first) / bytes(all) } else { 1.0 };
    Ok((first.into_iter().map(|column| column.name).collect(), share))
}

/// The places of the columns called `names`, in the file's order.
pub(super) fn places(schema: &Schema, names: &[String]) -> Vec<usize> {
    (0..schema.fields().len()).filter(|&place| names.contains(schema.field(place).name())).collect()
}

pub(super) fn class_labels(schema: &Schema) -> Vec<(String, Vec<String>)> {
    let about =
        schema.metadata().get("huggingface").and_then(|text| serde_json::from_str(text).ok());
    let about: serde_json::Value = about.unwrap_or_default();
    let labels = |field: &arrow_schema::FieldRef| {
        let names = about["info"]["features"][field.name()]["names"].clone();
        Some((field.name().clone(), serde_json::from_value(names).ok()?))
    };
    schema.fields().iter().filter_map(labels).collect()
}
