//! The columns of shards.

use crate::error::{Error, Result};
use crate::format::index::Column;
use crate::format::shards::Shards;
use crate::record::arrow::type_name;
use crate::record::is_wanted;
use arrow_schema::Schema;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// `sizes` gives the stored and the decoded size of the column in a place.
pub(in crate::format) fn columns(
    schema: &Schema,
    sizes: impl Fn(usize) -> [u64; 2],
) -> Vec<Column> {
    let column = |(place, field): (usize, &arrow_schema::FieldRef)| {
        let [bytes, decoded] = sizes(place);
        Column { bytes, decoded, ..Column::new(field.name(), type_name(field.data_type())) }
    };
    schema.fields().iter().enumerate().map(column).collect()
}

/// The names and types in a struct's type, such as `{a: text, b: {c: integer}}`.
fn members(kind: &str) -> Option<BTreeMap<&str, &str>> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    let members = kind.strip_prefix('{')?.strip_suffix('}')?.split(is_separator);
    members.map(|member| member.trim_start().split_once(": ")).collect()
}

/// Whether pyarrow would unify the two types. A column that holds only nulls has the type `null`.
fn compatible(one: &str, other: &str) -> bool {
    let is_number = |kind| matches!(kind, "integer" | "float");
    if one == other || one == "null" || other == "null" || is_number(one) && is_number(other) {
        true
    } else if let Some((one, other)) =
        one.strip_prefix("list of ").zip(other.strip_prefix("list of "))
    {
        compatible(one, other)
    } else {
        members(one).zip(members(other)).is_some_and(|(these, those)| {
            these.keys().eq(those.keys())
                && these.values().zip(those.values()).all(|(a, b)| compatible(a, b))
        })
    }
}

/// Whether this is an index that pandas has stored in only some of the shards.
fn is_stray_index(shards: &Shards, name: &str) -> bool {
    name.starts_with("__index_level_")
        && !shards.schemas.iter().all(|schema| schema.1.iter().any(|column| column.name == name))
}

fn kinds(columns: &[Column]) -> HashMap<&str, &str> {
    columns.iter().map(|column| (column.name.as_str(), column.kind.as_str())).collect()
}

/// The first shard's columns, each with the widest type that any shard gives it.
pub(super) fn unified(shards: &Shards) -> Vec<Column> {
    let mut columns = shards.schemas[0].1.clone();
    columns.retain(|column| !is_stray_index(shards, &column.name));
    for others in shards.schemas[1..].iter().map(|schema| kinds(&schema.1)) {
        for column in &mut columns {
            match (column.kind.as_str(), others.get(column.name.as_str())) {
                ("null", Some(&wider)) | ("integer", Some(&wider @ "float")) => {
                    column.kind = wider.into()
                }
                _ => {}
            }
        }
    }
    columns
}

/// Some columns, and their shares of the first shard's size.
pub(super) struct Projection {
    pub names: Vec<String>,
    /// The columns of floats that some shards store as integers, if there are any.
    pub widened: Option<Arc<[String]>>,
    pub stored_share: f64,
    pub decoded_share: f64,
}

/// Fails unless all the shards agree on the `wanted` columns.
pub(super) fn project(shards: &Shards, wanted: Option<&[String]>) -> Result<Projection> {
    let chosen = |columns: &[Column]| -> Vec<Column> {
        let is_chosen = |name| is_wanted(wanted, name) && !is_stray_index(shards, name);
        columns.iter().filter(|column| is_chosen(&column.name)).cloned().collect()
    };
    let (all, first) = (&shards.schemas[0].1, chosen(&shards.schemas[0].1));
    let unified = chosen(&unified(shards));
    for (shard, columns) in &shards.schemas[1..] {
        let other = chosen(columns);
        let (these, those) = (kinds(&unified), kinds(&other));
        for Column { name, .. } in unified.iter().chain(&other) {
            let [here, there] = [&these, &those].map(|kinds| kinds.get(name.as_str()).copied());
            if !here.zip(there).is_some_and(|(here, there)| compatible(here, there)) {
                let has_it = |schema: &&(usize, Vec<Column>)| {
                    kinds(&schema.1).get(name.as_str()).copied() == here
                };
                let one =
                    shards.place(shards.schemas.iter().find(has_it).map_or(0, |schema| schema.0));
                let ([here, there], other) =
                    ([here, there].map(|kind| kind.unwrap_or("missing")), shards.place(*shard));
                return Err(Error::corrupt(format!(
                    "the shards' schemas differ: the column `{name}` is {here} in {one}, but {there} in {other}"
                ))
                .help("open only the shards, or with `Records::columns` only the columns, that agree"));
            }
        }
    }
    let share = |size: fn(&Column) -> u64| {
        let [part, whole] = [&first, all]
            .map(|columns| columns.iter().map(|column| size(column) as f64).sum::<f64>());
        if whole > 0.0 { part / whole } else { 1.0 }
    };
    let (stored_share, decoded_share) =
        (share(|column| column.bytes), share(|column| column.decoded));
    let all_columns = shards.schemas.iter().flat_map(|schema| &schema.1);
    let integers: HashSet<_> =
        all_columns.filter(|column| column.kind == "integer").map(|column| &column.name).collect();
    let widened = unified.iter().filter(|one| one.kind == "float" && integers.contains(&one.name));
    let widened: Arc<[_]> = widened.map(|column| column.name.clone()).collect();
    Ok(Projection {
        widened: Some(widened).filter(|names| !names.is_empty()),
        names: first.into_iter().map(|column| column.name).collect(),
        stored_share,
        decoded_share,
    })
}

/// The places of the columns called `names`, in the file's order.
pub(in crate::format) fn places(schema: &Schema, names: &[String]) -> Vec<usize> {
    (0..schema.fields().len()).filter(|&place| names.contains(schema.field(place).name())).collect()
}

/// Hugging Face's `ClassLabel` columns, each with the names of its classes.
pub(super) fn class_names(schema: &Schema) -> Vec<(String, Vec<String>)> {
    let about =
        schema.metadata().get("huggingface").and_then(|text| serde_json::from_str(text).ok());
    let about: serde_json::Value = about.unwrap_or_default();
    let labels = |field: &arrow_schema::FieldRef| {
        let names = about["info"]["features"][field.name()]["names"].clone();
        Some((field.name().clone(), serde_json::from_value(names).ok()?))
    };
    schema.fields().iter().filter_map(labels).collect()
}

/// 0 if there are no class names.
pub(in crate::format) fn class_names_hash(schema: &Schema) -> u64 {
    match class_names(schema) {
        names if names.is_empty() => 0,
        names => xxhash_rust::xxh3::xxh3_64(serde_json::json!(names).to_string().as_bytes()),
    }
}
