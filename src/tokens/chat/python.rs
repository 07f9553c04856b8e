//! What templates expect of Python: its `str`, its white space, and the `tojson` of `transformers`.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value};
use std::fmt::Write;

struct Style {
    is_ascii: bool,
    indent: Option<usize>,
    /// Between items, and after a key.
    separators: [String; 2],
    sorts_keys: bool,
}

/// As Python's `repr` writes it.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').map(|(digits, power)| (digits, power.parse::<i32>())) {
        Some((digits, Ok(power))) => format!("{digits}e{power:+03}"),
        _ => text.replace("inf", "Infinity"),
    }
}

/// As Python's `repr` writes it. The template engine's own differs in very large and small floats.
fn repr(value: &Value) -> Result<String, Error> {
    let each = |write: &dyn Fn(Value) -> Result<String, Error>| {
        value.try_iter()?.map(write).collect::<Result<Vec<_>, _>>().map(|items| items.join(", "))
    };
    Ok(match value.kind() {
        ValueKind::Map => format!(
            "{{{}}}",
            each(&|key| Ok(format!("{}: {}", repr(&key)?, repr(&value.get_item(&key)?)?)))?
        ),
        ValueKind::Seq if !value.is_tuple() => format!("[{}]", each(&|item| repr(&item))?),
        ValueKind::Number if !value.is_integer() => float(value.clone().try_into()?),
        _ => format!("{value:?}"),
    })
}

/// As Python's `str` writes it.
pub(super) fn string(value: &Value) -> Result<String, Error> {
    match value.kind() {
        ValueKind::Map | ValueKind::Seq | ValueKind::Number => repr(value),
        _ => Ok(value.to_string()),
    }
}

/// `strip`, `lstrip` or `rstrip`. Python takes four more control characters for white space than Rust.
pub(super) fn strip(method: &str, text: &str, characters: Option<&str>) -> String {
    let is_space = |c: char| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c);
    let is_stripped = |c: char| characters.map_or_else(|| is_space(c), |all| all.contains(c));
    let text = if method == "rstrip" { text } else { text.trim_start_matches(is_stripped) };
    if method == "lstrip" { text } else { text.trim_end_matches(is_stripped) }.to_owned()
}

impl Style {
    fn string(&self, text: &str, out: &mut String) {
        let quoted = serde_json::Value::from(text).to_string();
        if !self.is_ascii {
            return out.push_str(&quoted);
        }
        for unit in quoted.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => out.push(byte.into()),
                _ => _ = write!(out, "\\u{unit:04x}"),
            }
        }
    }

    fn new_line(&self, depth: usize, out: &mut String) {
        if let Some(indent) = self.indent {
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', indent.min(64) * depth));
        }
    }

    fn write(&self, value: &Value, depth: usize, out: &mut String) -> Result<(), Error> {
        match value.kind() {
            ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => {
                self.items(value, depth, out)?
            }
            ValueKind::String => self.string(value.as_str().unwrap_or_default(), out),
            ValueKind::None => out.push_str("null"),
            ValueKind::Bool => out.push_str(if value.is_true() { "true" } else { "false" }),
            ValueKind::Number if value.is_integer() => out.push_str(&value.to_string()),
            ValueKind::Number => out.push_str(&float(value.clone().try_into()?)),
            kind => {
                return Err(Error::new(
                    ErrorKind::InvalidOperation,
                    format!("{kind} has no form in JSON"),
                ));
            }
        }
        Ok(())
    }

    /// Writes a list or a map.
    fn items(&self, value: &Value, depth: usize, out: &mut String) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items: Vec<_> = value.try_iter()?.collect();
        if is_map && self.sorts_keys {
            items.sort();
        }
        out.push(if is_map { '{' } else { '[' });
        for (place, item) in items.iter().enumerate() {
            out.push_str(if place > 0 { &self.separators[0] } else { "" });
            self.new_line(depth + 1, out);
            if is_map {
                self.string(&item.to_string(), out);
                out.push_str(&self.separators[1]);
            }
            self.write(&if is_map { value.get_item(item)? } else { item.clone() }, depth + 1, out)?;
        }
        if !items.is_empty() {
            self.new_line(depth, out);
        }
        out.push(if is_map { '}' } else { ']' });
        Ok(())
    }
}

pub(super) fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let separators = match options.get::<Option<Value>>("separators")? {
        Some(pair) => {
            [pair.get_item_by_index(0)?.to_string(), pair.get_item_by_index(1)?.to_string()]
        }
        None => [if indent.is_some() { "," } else { ", " }.into(), ": ".into()],
    };
    let is_set = |name| options.get::<Option<bool>>(name).map(|value| value == Some(true));
    let style = Style {
        is_ascii: is_set("ensure_ascii")?,
        indent,
        separators,
        sorts_keys: is_set("sort_keys")?,
    };
    options.assert_all_used()?;
    let mut out = String::new();
    style.write(value, 0, &mut out).map(|()| out)
}
