//! Conversations, with a tokenizer that has a token for each word.

use super::*;
use crate::support::{assert_error, failure};
use forebay::tokens::{Chat, Lengths, Sequence, Side, TokenBatch, Tokenize, Tokenizer};
use forebay::{ErrorKind, OnCorrupt};
use serde_json::json;

const TEMPLATE: &str = "{% for m in messages %}{{ m.role }} {{ m.content.strip() }} {{ eos_token }} {% endfor %}\
                        {% if add_generation_prompt %}assistant {% endif %}";

/// It would truncate to 2 tokens, pad to 9 and add a token, if it were allowed to.
pub fn tokenizer_json() -> serde_json::Value {
    json!({
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_to_multiple_of": null, "pad_id": 0, "pad_type_id": 0, "pad_token": "?"},
        "added_tokens": [], "normalizer": null, "pre_tokenizer": {"type": "WhitespaceSplit"}, "decoder": null,
        "post_processor": {"type": "BertProcessing", "sep": ["</s>", 1], "cls": ["user", 2]},
        "model": {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "</s>": 1, "user": 2, "assistant": 3, "a": 4, "b": 5, "c": 6}},
    })
}

fn load(json: impl AsRef<[u8]>) -> forebay::Result<Tokenizer> {
    Tokenizer::load(folder(&[("t.json".into(), json.as_ref().into())]).path().join("t.json"))
}

fn chat(template: &str) -> Chat {
    Chat::new(&load(tokenizer_json().to_string()).unwrap(), template)
        .unwrap()
        .variable("eos_token", "</s>")
}

fn line(turns: &[&str]) -> String {
    let messages = turns
        .iter()
        .zip(["user", "assistant"].iter().cycle())
        .map(|(content, role)| json!({"role": role, "content": content}));
    json!({"messages": Vec::from_iter(messages)}).to_string() + "\n"
}

fn chats(lines: &str, chat: Chat) -> Dataset<Sequence> {
    Records::open(folder(&[("chats.jsonl".into(), lines.into())]).path())
        .blocking()
        .unwrap()
        .chats(chat)
}

fn ids_and_labels(sequences: Dataset<Sequence>) -> Vec<(Vec<i64>, Vec<i64>)> {
    all(sequences.blocking())
        .into_iter()
        .map(|one| (one.tokens.to_vec(), one.token_labels.unwrap().to_vec()))
        .collect()
}

#[test]
fn a_tokenizer_adds_nothing_and_keeps_its_fingerprint_however_it_is_saved() {
    let (mut json, mut ids) = (tokenizer_json(), vec![]);
    let tokenizer = load(json.to_string()).unwrap();
    tokenizer.encode("a b c x", &mut ids).unwrap();
    assert_eq!(
        (ids, tokenizer.vocabulary_size(), tokenizer.id("</s>").unwrap()),
        (vec![4, 5, 6, 0], 7, 1)
    );
    assert_error(
        &tokenizer.id("<eos>").unwrap_err(),
        ErrorKind::Config,
        &["t.json", "no token \"<eos>\""],
    );

    json["truncation"] = json!(null);
    let windows = format!("\u{feff}{json:#}").replace('\n', "\r\n");
    assert_eq!(load(windows).unwrap().fingerprint(), tokenizer.fingerprint());
    json["model"]["vocab"]["c"] = json!(7);
    assert_ne!(load(json.to_string()).unwrap().fingerprint(), tokenizer.fingerprint());
    for bad in ["{\"model\": {", "{\"a\": 1}", "{\"model\": {\"type\": \"New\"}}"] {
        assert_error(
            &load(bad).unwrap_err(),
            ErrorKind::Corrupt,
            &["cannot load the tokenizer", "t.json"],
        );
    }
}

#[test]
fn the_loss_is_on_the_assistants_turns() {
    let (lines, x) = (line(&["a", " b c ", "c", "a"]), -100);
    let ids = vec![2, 4, 1, 3, 5, 6, 1, 2, 6, 1, 3, 4, 1];
    assert_eq!(
        ids_and_labels(chats(&lines, chat(TEMPLATE))),
        [(ids.clone(), vec![x, x, x, x, 5, 6, 1, x, x, x, x, 4, 1])]
    );
    let marked = "{% for m in messages %}{{ m.role }} {% if m.role == 'assistant' %}{%- generation -%} {{ m.content }}{% endgeneration %}\
                  {% else %}{{ m.content }}{% endif %} </s> {% endfor %}";
    assert_eq!(
        ids_and_labels(chats(&lines, chat(marked))),
        [(ids, vec![x, x, x, x, 5, 6, x, x, x, x, x, 4, x])]
    );
}

#[test]
fn chats_are_truncated_with_their_end_token_and_packed() {
    let (sequences, x) = (
        chats(
            &(line(&["a", "b c b c"]) + &line(&["", "c", "a a", "b"])),
            chat(TEMPLATE).truncate(7),
        ),
        -100,
    );
    let expected = [
        (vec![2, 4, 1, 3, 5, 6, 1], vec![x, x, x, x, 5, 6, 1]),
        (vec![2, 1, 3, 6, 1, 2, 1], vec![x, x, x, 6, 1, x, x]),
    ];
    assert_eq!(ids_and_labels(sequences.clone()), expected);
    let rows =
        sequences.clone().pack(Lengths::of(&sequences).unwrap(), Packing::BestFit(15)).batch(1);
    let batch = all(rows.collate(TokenBatch::with_pad_id(0).shifted_labels()).blocking()).remove(0);
    assert_eq!(
        batch.token_labels.as_ref().unwrap().as_slice(),
        [x, x, x, 5, 6, 1, x, x, x, 6, 1, x, x, x, x]
    );
}

#[test]
fn a_conversation_that_would_train_nothing_or_wrongly_is_a_corrupt_sample() {
    let unsteady = "{% for m in messages %}{{ m.role }} {% if loop.last %}c {% endif %}{{ m.content }} {% endfor %}";
    for (lines, chat, cause) in [
        (line(&["a"]), chat(TEMPLATE), "no turn of the role `assistant`"),
        (line(&["a a a a a", "b"]), chat(TEMPLATE).truncate(5), "5 tokens that truncation leaves"),
        (
            line(&["a a a a a", "b"]),
            chat(&TEMPLATE.replace("{{ eos_token }}", "{{ eos_token if m.role == 'assistant' }}"))
                .truncate(5),
            "truncation leaves",
        ),
        (line(&["a", "b"]).replace("role", "from"), chat(TEMPLATE), "message 0 has no `role`"),
        (
            line(&["a", "b"]).replace("content", "value"),
            chat(TEMPLATE),
            "message 0 has no `content`",
        ),
        ("{\"messages\": 7}".into(), chat(TEMPLATE), "not a list"),
        (
            line(&["a", "b"]),
            chat("{{ raise_exception('roles must alternate') }}"),
            "roles must alternate",
        ),
        (line(&["a", "b"]), chat(unsteady), "{% generation %}"),
    ] {
        assert_error(
            &failure(chats(&lines, chat).blocking()),
            ErrorKind::Corrupt,
            &["line 1 of", "chats.jsonl", cause],
        );
    }
    let batches = || {
        let sequences = chats(&(line(&["a a a a a", "b"]) + &line(&["a", "b"])), chat(TEMPLATE));
        sequences.batch(2).collate(TokenBatch::with_pad_id(0).truncate(6, Side::Right))
    };
    assert_error(
        &failure(batches().blocking()),
        ErrorKind::Corrupt,
        &["line 1 of", "would train nothing"],
    );
    assert_eq!(
        all(batches().on_corrupt(OnCorrupt::ReplaceUpTo(1)).blocking())[0].indices(),
        [1, 1]
    );
    let error = failure(chats(&line(&["a", "b"]), chat(TEMPLATE).field("turns")).blocking());
    assert_error(&error, ErrorKind::Config, &["no field `turns`"]);
    let error = failure(chats(&line(&["a"; 2049]), chat(TEMPLATE)).blocking());
    assert_error(&error, ErrorKind::Limit, &["2048 messages"]);
}

#[test]
fn a_template_is_found_beside_its_configuration_first() {
    let config = json!({"eos_token": {"content": "</s>"}, "chat_template": [{"name": "default", "template": TEMPLATE}]});
    let (folder, tokenizer) = (
        folder(&[("config.json".into(), config.to_string().into())]),
        load(tokenizer_json().to_string()).unwrap(),
    );
    let chat = || Chat::load(&tokenizer, folder.path().join("config.json"));
    let ids = || ids_and_labels(chats(&line(&["a", "b"]), chat().unwrap())).remove(0).0;
    assert_eq!(ids(), [2, 4, 1, 3, 5, 1]);
    write(folder.path(), "chat_template.jinja", format!("c {TEMPLATE}"));
    assert_eq!(ids(), [6, 2, 4, 1, 3, 5, 1]);
    write(folder.path(), "chat_template.jinja", "{% if %}");
    assert_error(&chat().unwrap_err(), ErrorKind::Config, &["config.json", "does not compile"]);
}

#[cfg(feature = "parquet")]
#[test]
fn a_conversation_may_be_a_list_of_structs_or_json_in_a_tar() {
    use arrow_array::builder::{ListBuilder, StringBuilder, StructBuilder};
    let fields = ["role", "content", "name"]
        .map(|name| arrow_schema::Field::new(name, arrow_schema::DataType::Utf8, true));
    let mut list = ListBuilder::new(StructBuilder::from_fields(fields.to_vec(), 2));
    for message in [[Some("user"), Some("a"), None], [Some("assistant"), Some("b"), None]] {
        (0..3).for_each(|place| {
            list.values()
                .field_builder::<StringBuilder>(place)
                .unwrap()
                .append_option(message[place])
        });
        list.values().append(true);
    }
    list.append(true);
    let batch = arrow_array::RecordBatch::try_from_iter([(
        "messages",
        std::sync::Arc::new(list.finish()) as _,
    )])
    .unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(vec![], batch.schema(), None).unwrap();
    let table = writer.write(&batch).and_then(|()| writer.into_inner()).unwrap();
    let folder = folder(&[
        ("a.parquet".into(), table),
        ("a.tar".into(), crate::support::shards::tar([("0.json", line(&["a", "b"]))])),
    ]);

    let template =
        TEMPLATE.replace("{{ m.role }}", "{{ m.role }}{% if m.name is defined %} c{% endif %}");
    for (name, field) in [("a.parquet", "messages"), ("a.tar", "json.messages")] {
        let records = Records::open(folder.path().join(name)).blocking().unwrap();
        assert_eq!(
            ids_and_labels(records.chats(chat(&template).field(field)))[0].0,
            [2, 4, 1, 3, 5, 1]
        );
    }
}
