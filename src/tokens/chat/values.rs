//! A record's conversation, as the values that a template takes.

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Record, first_step, with_finite_numbers};
use minijinja::Value;
use minijinja::value::{Serde, ValueKind};

/// Finding the assistant's turns takes time in the square of their number.
const MAX_MESSAGES: usize = 2048;
/// The names under which a message may hold its reasoning. Templates know the first two.
const REASONING: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

pub(super) struct Conversation {
    pub messages: Vec<Value>,
    pub tools: Value,
    pub documents: Value,
}

/// JSON text as what it stands for, with its keys in their order. Any other value stays as it is.
fn parsed(value: Value) -> Value {
    let text = value.as_str().map(|text| text.trim_start_matches('\u{feff}'));
    let parse = |text| {
        serde_json::from_str(text)
            .or_else(|_| serde_json::from_str(&with_finite_numbers(text)))
            .ok()
    };
    text.and_then(parse).unwrap_or(value)
}

fn keys(map: &Value) -> Vec<Value> {
    let keys = map.try_iter().ok().filter(|_| map.kind() == ValueKind::Map);
    keys.into_iter().flatten().collect()
}

/// The value at `path` within `value`, found as [`Record::get`] finds it.
fn descend(value: Value, path: Option<&str>) -> Value {
    let value = parsed(value);
    let Some(path) = path else { return value };
    let keys = keys(&value);
    match first_step(path, keys.iter().map(|key| key.as_str().unwrap_or_default())) {
        Some((place, rest)) => descend(value.get_item(&keys[place]).unwrap_or_default(), rest),
        None => Value::from(()),
    }
}

/// A record sorts the keys of JSON objects, and `tojson` must not, so `line` is used if there is one.
fn field(record: &Record, line: Option<&Value>, path: &str) -> Result<Value> {
    if let Some(line) = line {
        return Ok(descend(line.clone(), Some(path)));
    }
    let Some((place, rest)) = first_step(path, record.fields()) else { return Ok(Value::from(())) };
    let value = record.value(place)?;
    Ok(descend(value.text().map_or_else(|| Serde(&*value).into(), Value::from), rest))
}

/// As `transformers` gives it to a template: without the nulls that a table fills in, and with its
/// reasoning under both names.
fn normalized(message: Value, number: usize) -> Result<Value> {
    let entry = |key: Value| {
        Some((
            key.as_str()?.to_owned(),
            message.get_item(&key).ok().filter(|value| !value.is_none())?,
        ))
    };
    let mut entries: Vec<_> = keys(&message).into_iter().filter_map(entry).collect();
    let get =
        |name: &str| entries.iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone());
    if get("role").is_none_or(|role| role.as_str().is_none()) {
        let names: Vec<_> = entries.iter().map(|entry| format!("`{}`", entry.0)).collect();
        return Err(Error::corrupt(format!(
            "message {number} has no `role`; its fields are [{}]",
            names.join(", ")
        )));
    }
    let is_said =
        |name: &String| name == "content" || name.contains("call") || REASONING.contains(&&**name);
    // A template would render the missing text as nothing.
    if !entries.iter().any(|entry| is_said(&entry.0)) {
        return Err(Error::corrupt(format!("message {number} has no `content`")));
    }
    if let Some(reasoning) = REASONING.into_iter().find_map(get) {
        entries.insert(0, (REASONING[1].into(), reasoning.clone()));
        entries.push((REASONING[0].into(), reasoning));
    }
    Ok(Value::from_pairs(entries))
}

impl Conversation {
    pub fn of(record: &Record, path: &str) -> Result<Self> {
        record.check_column(path)?;
        let line = record.json_text().map(|line| parsed(line.into()));
        let field = |path| field(record, line.as_ref(), path);
        let messages = field(path)?;
        if messages.kind() != ValueKind::Seq {
            return Err(Error::corrupt(format!(
                "the field `{path}` is {}, not a list of messages",
                messages.kind()
            )));
        } else if messages.len().is_some_and(|len| len > MAX_MESSAGES) {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("it has more than the limit of {MAX_MESSAGES} messages"),
            ));
        }
        let messages = messages.try_iter().into_iter().flatten().zip(0..);
        let messages = messages
            .map(|(message, number)| normalized(parsed(message), number))
            .collect::<Result<_>>()?;
        Ok(Self { messages, tools: field("tools")?, documents: field("documents")? })
    }
}
