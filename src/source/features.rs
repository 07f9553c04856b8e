//! Numeric columns as one array.

use super::opened::Opened;
use super::settings::FeatureColumns;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::record::{ArrayType, Dtype, Names, RawArray, Record, Value, is_wanted};
use std::sync::Arc;

const FIELD: &str = "features";
/// How R, SQL, Python and spreadsheets write a missing number.
const MISSING: [&str; 6] = ["NA", "N/A", "#N/A", "NULL", "null", "None"];

/// The records with the field `features`, and with the `wanted` others.
pub(super) fn records(
    opened: &Opened,
    chosen: &FeatureColumns,
    wanted: Option<&[String]>,
) -> Result<Dataset<Record>> {
    let columns = opened.columns();
    let (FeatureColumns::Only(named) | FeatureColumns::Except(named)) = chosen;
    opened.check_fields(named)?;
    let unnamed = columns
        .iter()
        .map(|column| column.name.clone())
        .filter(|name| !is_wanted(Some(named), name));
    let (features, mut kept): (Vec<_>, Vec<_>) = match chosen {
        FeatureColumns::Only(_) => (named.clone(), unnamed.collect()),
        FeatureColumns::Except(_) => (unnamed.collect(), named.clone()),
    };
    if let Some(wanted) = wanted {
        kept = wanted.iter().filter(|&name| name != FIELD).cloned().collect();
    }
    let is_index = |name: &&String| {
        *name == "column_1" && features.get(1).is_some_and(|second| second != "column_2")
            || name.starts_with("unnamed: ")
            || name.starts_with("__index_level_")
    };
    if let (FeatureColumns::Except(_), Some(index)) = (chosen, features.iter().find(is_index)) {
        return Err(Error::config(format!(
            "the column `{index}` has no name of its own, so it may be an index"
        ))
        .help("add it to `Records::features_except`, or list the columns in `Records::features`"));
    } else if features.is_empty() {
        return Err(Error::config("no column is left for the features"));
    } else if kept.iter().any(|name| name == FIELD) {
        return Err(Error::config("the table has a column `features` of its own")
            .help("leave it out with `Records::columns`"));
    }

    let is_whole = matches!(chosen, FeatureColumns::Except(_)) && wanted.is_none();
    let records =
        opened.records((!is_whole).then(|| [&features[..], &kept].concat()).as_deref())?;
    let kind = Arc::new(ArrayType { dtype: Dtype::parse("<f8")?, shape: vec![features.len()] });
    let names = Arc::new(Names::new([&[FIELD.to_owned()], &kept[..]].concat()));
    let classes = records.classes().to_vec();
    Ok(records.converted(classes, move |record, _| {
        let mut bytes = Vec::with_capacity(kind.bytes());
        for name in &features {
            let number =
                record.get::<Option<f64>>(name).or_else(|error| match record.get::<String>(name) {
                    Ok(text) if MISSING.contains(&text.trim()) => Ok(None),
                    _ => {
                        match record.get::<bool>(name) {
                            Ok(truth) => Ok(Some(u8::from(truth).into())),
                            Err(_) => Err(error
                                .help("mend it; `Records::features_except` leaves a column out")),
                        }
                    }
                });
            bytes.extend(number?.unwrap_or(f64::NAN).to_le_bytes());
        }
        let mut values = vec![Value::Array(RawArray::new(kind.clone(), bytes.into()))];
        for name in &kept {
            values.push(record.find(name)?.map_or(Value::Null, |value| value.into_owned()));
        }
        Ok(Record::of_values(record.key(), names.clone(), values))
    }))
}
