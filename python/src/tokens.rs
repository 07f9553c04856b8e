//! Tokenizers, corpora, token collators, and what those are given.

use crate::args::{Args, Function, choose, invalid, native, natives, parsers, with};
use crate::array::with_type;
use crate::collators::Collator;
use crate::dataset::{AnyDataset, each};
use crate::error::{Outcome, unknown};
use crate::interpreter::blocking;
use crate::options::packing;
use crate::row::seed;
use crate::samples::Kind;
use crate::sources::records;
use crate::value::Value;
use forebay::tokens::*;
use forebay::{Array, ElementType, Error, Location, Record, Result};

natives!(Chat, Tasks, Tokenizer, Vocabulary);

/// A Python function from text to ids.
#[derive(Clone)]
struct Encoder(Function, u64);

impl Tokenize for Encoder {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        self.0.ask::<Vec<u32>>(vec![text.into()]).map(|own| ids.extend(own))
    }

    fn fingerprint(&self) -> u64 {
        self.1
    }
}

parsers! {
    Encoder: |value| native(value, "a `Tokenizer` or a `CustomTokenizer`");
    Padding: |value| match usize::parse(value) {
        Ok(length) => Ok(Self::Fixed(length)),
        Err(_) => choose(value, &[("longest", Self::Longest), ("none", Self::None)]),
    };
}

fn corpus(args: &Args) -> Outcome<Corpus> {
    let corpus = match args.get::<Tokenizer>("tokenizer") {
        Ok(tokenizer) => records(args)?.text(tokenizer),
        Err(_) => records(args)?.text(args.get::<Encoder>("tokenizer")?),
    };
    let corpus = with!(args, corpus.packing(packing(args)?); keep_remainder?, begin_token, end_token, field as String, documents,
        skip_bad_documents?, max_document_bytes, threads, fresh_index?);
    let Some(((tag, hook_seed), hook)) =
        args.get::<Option<((String, u64), Function)>>("rewrite")?
    else {
        return Ok(corpus);
    };
    Ok(corpus.rewrite(tag, hook_seed, move |document| {
        let (ids, seeds) = (
            Value::list(document.ids.iter().copied()),
            (seed(&mut document.rng), seed(&mut document.epoch_rng)),
        );
        hook.ask(vec![document.text.into(), ids, seeds.into()]).map(|ids| *document.ids = ids)
    }))
}

fn tasks(name: &str, args: &Args) -> Outcome<Value> {
    let (py, tasks): (_, Tasks) = (args.py(), args.own()?);
    let task = || args.get::<String>("name");
    let tasks = match name {
        "class_" => tasks.class(task()?),
        "class_of" => tasks.class_of(task()?, args.get::<Vec<String>>("classes")?),
        "integer" => tasks.integer(task()?),
        "float" => tasks.float(task()?),
        "integers" => tasks.integers(task()?, args.get("length")?),
        "floats" => tasks.floats(task()?, args.get("length")?),
        "ignore" => tasks.ignore(args.get("integer")?, args.get("floating")?),
        "unlabeled" => tasks.unlabeled(),
        "fit" => {
            let sequences = args.get::<AnyDataset>("sequences")?.typed();
            blocking(py, move || tasks.fit(&sequences))?
        }
        "names" => return Ok(Value::list(tasks.names())),
        "classes" => return Ok(tasks.classes(&task()?).map(Value::list).into()),
        "save" => {
            let location: Location = args.get("location")?;
            return Ok(blocking(py, move || tasks.save_to(location))?.into());
        }
        _ => return unknown(name),
    };
    Ok(Value::native("Tasks", tasks))
}

fn lengths(args: &Args) -> Outcome<Lengths> {
    let (dataset, field, tag): (AnyDataset, Option<String>, Option<String>) =
        (args.get("dataset")?, args.get("field")?, args.get("tag")?);
    blocking(args.py(), move || {
        let measured = dataset.clone();
        let measure = || match field {
            Some(field) => Lengths::of_field(&measured.typed(), &field),
            None => Lengths::of(&measured.typed()),
        };
        match tag {
            Some(tag) => each!(&dataset, dataset => Lengths::saved(dataset, &tag, measure)),
            None => measure(),
        }
    })
}

pub fn tokens(name: &str, args: &Args) -> Outcome<Value> {
    let py = args.py();
    macro_rules! load {
        ($type:ident) => {{
            let location: Location = args.get("location")?;
            Value::native(stringify!($type), blocking(py, || $type::load(location))?)
        }};
    }
    Ok(match name {
        "load_tokenizer" => load!(Tokenizer),
        "token_id" => args.own::<Tokenizer>()?.id(&args.get::<String>("token")?)?.into(),
        "vocabulary_size" => args.own::<Tokenizer>()?.vocabulary_size().into(),
        "decode" => args.own::<Tokenizer>()?.decode(&args.get::<Vec<u32>>("ids")?)?.into(),
        "encode" => {
            let (tokenizer, text, mut ids): (Tokenizer, String, _) =
                (args.own()?, args.get("text")?, Vec::new());
            py.detach(|| tokenizer.encode(&text, &mut ids)).map(|()| ids)?.into()
        }
        "CustomTokenizer" => Value::handle(Encoder(args.get("encode")?, args.get("fingerprint")?)),

        "Vocabulary" => Value::handle(
            with!(args, Vocabulary::new(args.get::<Vec<(String, i64)>>("tokens")?)?; pad_token as String),
        ),
        "load_vocabulary" => {
            let location: Location = args.get("location")?;
            Value::native(
                "Vocabulary",
                with!(args, blocking(py, || Vocabulary::load(location))?; pad_token as String),
            )
        }
        "pad_id" => args.own::<Vocabulary>()?.pad_id()?.into(),
        "vocabulary_id" => args.own::<Vocabulary>()?.id(&args.get::<String>("token")?).into(),
        "vocabulary_items" => Value::list(args.own::<Vocabulary>()?.iter()),

        "Chat" => {
            let (tokenizer, template): (Tokenizer, Option<String>) =
                (args.get("tokenizer")?, args.get("template")?);
            let chat = match (template, args.get::<Option<Location>>("config")?) {
                (Some(template), None) => Chat::new(&tokenizer, &template)?,
                (None, Some(config)) => blocking(py, move || Chat::load(&tokenizer, config))?,
                _ => return Err(invalid("a chat needs either `template` or `config`").into()),
            };
            let variables: serde_json::Map<_, _> =
                serde_json::from_str(&args.get::<String>("variables")?).map_err(Error::from)?;
            let chat =
                variables.into_iter().fold(chat, |chat, (name, value)| chat.variable(name, value));
            Value::handle(with!(args, chat; field as String, truncate))
        }

        "Lengths" => Value::handle(Lengths::new(args.get::<Vec<u32>>("lengths")?)),
        "measure" => Value::native("Lengths", lengths(args)?),
        "capped" => Value::native("Lengths", args.own::<Lengths>()?.capped(args.get("most")?)),
        "lengths" => Array::from(Vec::from_iter(
            args.own::<Lengths>()?.as_slice().iter().map(|&length| i64::from(length)),
        ))
        .into(),

        "corpus" => {
            let corpus = corpus(args)?;
            blocking(py, || corpus.blocking())?.into()
        }
        "files" => {
            let files = with!(args, TokenFiles::open(args.get::<Location>("location")?, args.get("length")?); dtype, end_token, keep_remainder?);
            blocking(py, || files.blocking())?.into()
        }
        "sequences" => {
            let fields = with!(args, Fields::new(args.get::<String>("tokens")?); token_labels as String, id as String);
            args.own::<AnyDataset>()?.typed::<Record>().sequences(fields).into()
        }
        "chats" => args.own::<AnyDataset>()?.typed::<Record>().chats(args.get("chat")?).into(),
        "pack" => {
            let (sequences, lengths, packing) = (
                args.own::<AnyDataset>()?.typed::<Sequence>(),
                args.get("lengths")?,
                packing(args)?,
            );
            blocking(py, move || Ok(sequences.pack(lengths, packing)))?.into()
        }
        "TokenBatch" => {
            let tokens = match args.get::<i64>("pad") {
                Ok(pad_id) => TokenBatch::with_pad_id(pad_id),
                Err(_) => TokenBatch::new(&args.get("pad")?)?,
            };
            let tokens = with!(args, tokens; padding, multiple_of, side, keep_end_token, shifted_labels?, tasks);
            let side = args.get("truncate_side")?;
            let tokens = match args.get("truncate")? {
                Some(length) => tokens.truncate(length, side),
                None => tokens,
            };
            let collator = with_type!(args.get::<ElementType>("dtype")?, I => Collator::either::<Pack, Sequence, _>(tokens.dtype::<I>()); I32 i32, I64 i64;
                _ => return Err(invalid("argument `dtype`: ids are int32 or int64").into()));
            Value::handle(collator.reading(Kind::Tokens))
        }

        "Tasks" => Value::handle(Tasks::new()),
        "load_tasks" => load!(Tasks),
        _ => tasks(name, args)?,
    })
}
