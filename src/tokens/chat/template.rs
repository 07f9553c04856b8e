//! Renders a chat template as `transformers` does, and finds the assistant's turns in the result.

use super::python::{string, strip, tojson};
use super::values::Conversation;
use crate::error::{Error, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, ErrorKind, Value};
use std::collections::BTreeMap;
use std::ops::Range;

const NAME: &str = "the chat template";
/// Stands on both sides of a `{% generation %}` block while it is rendered. No text has it by chance.
const MARK: &str = "\u{fdd0}3f9c1b7e5a42d860\u{fdd1}";

pub(super) struct Template {
    pub source: String,
    environment: Environment<'static>,
    has_generation_blocks: bool,
}

/// `source` with each `generation` block as a filter block, which Jinja itself knows.
fn with_filter_blocks(source: &str) -> String {
    let mut parts = source.split("{%");
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let tag = part.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+']).trim());
        out += "{%";
        out += &match tag {
            Some(tag @ "generation") => part.replacen(tag, "filter generation", 1),
            Some(tag @ "endgeneration") => part.replacen(tag, "endfilter", 1),
            _ => part.to_owned(),
        };
    }
    out
}

impl Template {
    pub fn new(source: &str) -> Result<Self> {
        // Jinja reads any line ending as `\n`.
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        let (mut environment, rewritten) = (Environment::new(), with_filter_blocks(&source));
        let has_generation_blocks = rewritten != source;
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.map_err(Error::other)?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_unknown_method_callback(|state, value, method, arguments| {
            match (value.as_str(), method, arguments) {
                (Some(text), "strip" | "lstrip" | "rstrip", []) => {
                    Ok(strip(method, text, None).into())
                }
                _ => minijinja_contrib::pycompat::unknown_method_callback(
                    state, value, method, arguments,
                ),
            }
        });
        environment.add_filter("trim", |value: &Value, characters: Option<&str>| {
            string(value).map(|text| strip("strip", &text, characters))
        });
        environment.set_formatter(|out, _, value| Ok(out.write_str(&string(value)?)?));
        environment.add_filter("string", string);
        environment.add_filter("tojson", tojson);
        environment.add_filter("generation", |text: &str| format!("{MARK}{text}{MARK}"));
        // There is no `strftime_now`: a step must hold the same on any day.
        environment.add_function("raise_exception", |message: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        (environment.add_template_owned(NAME, rewritten))
            .map_err(|error| Error::config(format!("{NAME} does not compile: {error}")))?;
        Ok(Self { source, environment, has_generation_blocks })
    }

    /// The text of the first `count` messages.
    fn text(
        &self,
        chat: &Conversation,
        count: usize,
        prompts: bool,
        variables: &BTreeMap<String, Value>,
    ) -> Result<String> {
        let own = [
            ("messages", chat.messages[..count].to_vec().into()),
            ("tools", chat.tools.clone()),
            ("documents", chat.documents.clone()),
            ("add_generation_prompt", prompts.into()),
        ];
        let given = variables.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let is_replaced = |own: &(&str, Value)| own.1.is_none() && variables.contains_key(own.0);
        let context =
            Value::from_pairs(given.chain(own.into_iter().filter(|own| !is_replaced(own))));
        let rendered =
            self.environment.get_template(NAME).and_then(|template| template.render(context));
        rendered.map_err(|error| match error.kind() {
            ErrorKind::UnknownFunction | ErrorKind::UnknownFilter | ErrorKind::UnknownTest => {
                Error::config(format!("{NAME} cannot be used: {error}"))
            }
            _ => Error::corrupt(format!("{NAME} refuses it: {error}")),
        })
    }

    /// The text, and the bytes of each of the assistant's turns.
    pub fn render(
        &self,
        chat: &Conversation,
        variables: &BTreeMap<String, Value>,
    ) -> Result<(String, Vec<Range<usize>>)> {
        let (whole, mut turns) =
            (self.text(chat, chat.messages.len(), false, variables)?, Vec::new());
        if self.has_generation_blocks {
            let mut text = String::with_capacity(whole.len());
            for (place, part) in whole.split(MARK).enumerate() {
                turns.extend((place % 2 == 1).then(|| text.len()..text.len() + part.len()));
                text += part;
            }
            return Ok((text, turns));
        }
        let is_assistant = |message: &Value| {
            message.get_attr("role").is_ok_and(|role| role.as_str() == Some("assistant"))
        };
        for (number, _) in
            chat.messages.iter().enumerate().filter(|(_, message)| is_assistant(message))
        {
            let prompt = self.text(chat, number, true, variables).map_err(|error| {
                error.context(format!("the turn of message {number} cannot be found"))
            })?;
            let answered = self.text(chat, number + 1, false, variables)?;
            if !answered.starts_with(&prompt) || !whole.starts_with(&answered) {
                return Err(Error::corrupt(format!(
                    "the turn of message {number} cannot be found: {NAME} writes the conversation up to there \
                     in another way once more follows"
                ))
                .help("put `{% generation %}` and `{% endgeneration %}` around the assistant's part of the template"));
            }
            turns.push(prompt.len()..answered.len());
        }
        Ok((whole, turns))
    }
}
