//! Conversations, rendered by a tokenizer's own template, with the loss on the assistant's turns.

mod align;
mod python;
mod template;
mod values;

use super::labels::IGNORE_INDEX;
use super::sequence::Sequence;
use super::tokenize::Tokenize;
use super::tokenizer::{Tokenizer, read_text};
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Record;
use crate::store::Location;
use minijinja::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use template::Template;

/// The tokens in `tokenizer_config.json` that templates refer to.
const SPECIAL_TOKENS: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// How [`Dataset::chats`] turns conversations into [`Sequence`]s, as `apply_chat_template` does in
/// `transformers`.
///
/// A sequence's token labels are its ids in the assistant's turns, and −100 elsewhere. Those turns
/// are the template's `{% generation %}` blocks. Without such blocks, a turn is what the assistant's
/// message adds after the generation prompt.
///
/// ```no_run
/// use forebay::Records;
/// use forebay::tokens::{Chat, TokenBatch, Tokenizer};
///
/// let tokenizer = Tokenizer::load("model/tokenizer.json")?;
/// let chat = Chat::load(&tokenizer, "model/tokenizer_config.json")?.truncate(4096);
/// let chats = Records::open("chats.jsonl").blocking()?.chats(chat);
/// let batches = chats.shuffle(42).batch(32).collate(TokenBatch::with_pad_id(0));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Chat {
    tokenizer: Tokenizer,
    template: Arc<Template>,
    /// The one for conversations that have tools, if there is a separate one.
    tool_template: Option<Arc<Template>>,
    variables: BTreeMap<String, Value>,
    field: String,
    max_length: Option<usize>,
}

/// The template called `name` in a `tokenizer_config.json`.
fn named<'a>(config: &'a serde_json::Value, name: &str) -> Option<&'a str> {
    match &config["chat_template"] {
        serde_json::Value::Array(all) => {
            all.iter().find(|one| one["name"] == name)?["template"].as_str()
        }
        only => only.as_str().filter(|_| name == "default"),
    }
}

impl Chat {
    /// With a template of your own, in Jinja. Fails if it does not compile.
    pub fn new(tokenizer: &Tokenizer, template: &str) -> Result<Self> {
        Ok(Self {
            tokenizer: tokenizer.clone(),
            template: Template::new(template)?.into(),
            tool_template: None,
            variables: BTreeMap::new(),
            field: "messages".into(),
            max_length: None,
        })
    }

    /// With the template and the special tokens of a `tokenizer_config.json`. As in `transformers`, a
    /// `chat_template.jinja` beside that file comes first. It blocks.
    pub fn load(tokenizer: &Tokenizer, config: impl Into<Location>) -> Result<Self> {
        let config = config.into();
        let (name, text) = read_text(config.clone())?;
        let parse = || {
            let beside = match config.sibling("chat_template.jinja").map(read_text).transpose() {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) => {
                    None
                }
                read => read?.map(|file| file.1),
            };
            let config: serde_json::Value = serde_json::from_str(&text).map_err(Error::corrupt)?;
            let template = beside.as_deref().or(named(&config, "default")).ok_or_else(|| {
                Error::config("it has none, nor is there a chat_template.jinja")
                    .help("`Chat::new` takes one")
            })?;
            let mut chat = Self::new(tokenizer, template)?;
            let for_tools = named(&config, "tool_use").filter(|_| beside.is_none());
            chat.tool_template = for_tools.map(Template::new).transpose()?.map(Arc::new);
            for name in SPECIAL_TOKENS {
                if let Some(token) = config[name].as_str().or(config[name]["content"].as_str()) {
                    chat = chat.variable(name, token);
                }
            }
            Ok(chat)
        };
        parse().map_err(|error: Error| {
            error.context(format!("cannot load the chat template of {name}"))
        })
    }

    /// Gives the template a variable, such as `eos_token` or `enable_thinking`.
    pub fn variable(mut self, name: impl Into<String>, value: impl serde::Serialize) -> Self {
        self.variables.insert(name.into(), minijinja::value::Serde(value).into());
        self
    }

    /// Names the field that holds the list of messages. The default is `messages`. The template also
    /// gets a record's fields `tools` and `documents`.
    pub fn field(self, name: impl Into<String>) -> Self {
        Self { field: name.into(), ..self }
    }

    /// Cuts longer conversations to `max_length` tokens. The turn that is cut keeps the template's
    /// `eos_token`, if it has one.
    pub fn truncate(self, max_length: usize) -> Self {
        Self { max_length: Some(max_length), ..self }
    }

    fn sequence(&self, record: Record) -> Result<Sequence> {
        let conversation = values::Conversation::of(&record, &self.field)?;
        let template = self.tool_template.as_ref().filter(|_| !conversation.tools.is_none());
        let (text, turns) =
            template.unwrap_or(&self.template).render(&conversation, &self.variables)?;
        let mut ids = Vec::new();
        self.tokenizer.encode(&text, &mut ids)?;
        let mut labels = vec![IGNORE_INDEX; ids.len()];
        for turn in turns {
            for token in align::tokens_in(&self.tokenizer, &text, &ids, turn)? {
                labels[token] = ids[token].into();
            }
        }
        if labels.iter().all(|&label| label == IGNORE_INDEX) {
            return Err(Error::corrupt(
                "it has no turn of the role `assistant`, so it would train nothing",
            ));
        }
        let mut sequence = Sequence {
            record: Some(record),
            needs_labels: true,
            ..Sequence::new(ids).token_labels(labels)
        };
        if let Some(max_length) = self.max_length {
            let end_token = self.variables.get("eos_token").and_then(Value::as_str);
            let end_token = end_token.and_then(|token| self.tokenizer.id(token).ok());
            sequence.truncate_right(max_length, end_token.map(i64::from));
            sequence.check_has_labels()?;
        }
        Ok(sequence)
    }
}

impl Dataset<Record> {
    /// Takes each record as a conversation: a list of messages, each with a `role` and a `content`.
    ///
    /// One that the template refuses, or that has no token of the assistant's, is a
    /// [corrupt sample](crate::OnCorrupt).
    pub fn chats(self, chat: Chat) -> Dataset<Sequence> {
        let (classes, tokenizer) = (self.classes().to_vec(), chat.tokenizer.fingerprint());
        let templates =
            (&chat.template.source, chat.tool_template.as_ref().map(|template| &template.source));
        let settings =
            format!("{:?}", (tokenizer, templates, &chat.variables, &chat.field, chat.max_length));
        self.derived("chats-1", &settings)
            .tokenized_by(tokenizer)
            .converted(classes, move |record, _| chat.sequence(record))
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Chat");
        out.field("tokenizer", &self.tokenizer).field("field", &self.field).finish_non_exhaustive()
    }
}
