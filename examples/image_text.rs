//! CLIP's batches: pictures and their tokenised captions, from tar shards or from a folder in which
//! `1.txt` lies beside `1.jpg`. With no tokenizer, each byte is a token.
//!
//!     cargo run --release --features tokenizer --example image_text [SOURCE] [--tokenizer FILE]

#[path = "common/arguments.rs"]
mod arguments;
mod common;

use forebay::tokens::{Padding, Sequence, Side, TokenBatch, Tokenize, Tokenizer};
use forebay::transform::Interpolation;
use forebay::{
    Cropping, EncodedImage, ImageBatch, NamedBatch, Normalize, Record, Records, Result, Stack,
};

const CONTEXT: usize = 77;

/// A folder calls it `image`, and a tar by its extension.
fn picture(record: &Record) -> Result<EncodedImage> {
    let is_picture = |name: &&str| ["image", "jpg", "jpeg", "png", "webp"].contains(name);
    record.get(record.fields().find(is_picture).unwrap_or("image"))
}

fn main() -> Result<()> {
    let arguments = arguments::Arguments::parse("image_text [SOURCE] [--tokenizer FILE]", &[0, 1]);
    let (source, generated) = common::source_or_patterns(arguments.plain.first().cloned(), 16)?;
    generated.iter().try_for_each(|folder| write_captions(folder.path()))?;
    let tokenizer = arguments.value::<String>("--tokenizer").map(Tokenizer::load).transpose()?;
    let tokens = move |record: &Record| {
        let (caption, mut ids) = (record.get::<String>("txt")?, Vec::new());
        match &tokenizer {
            Some(tokenizer) => tokenizer.encode(caption.trim(), &mut ids)?,
            None => ids.extend(caption.trim().bytes().map(u32::from)),
        }
        Ok(Sequence::new(ids))
    };

    let images = ImageBatch::new(224, 224, Cropping::random(0.9..=1.0, 0.75..=1.33))
        .interpolation(Interpolation::Bicubic)
        .normalize(Normalize::new([0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758]));
    let texts =
        TokenBatch::with_pad_id(0).padding(Padding::Fixed(CONTEXT)).truncate(CONTEXT, Side::Right);
    let collator = NamedBatch::new()
        .computed("images", |record, _| picture(record), images)
        .computed("text", move |record, _| tokens(record), texts)
        .field::<String>("txt", Stack);
    let pairs = Records::open(source).blocking()?;
    let size = pairs.samples().min(16) as usize;

    for batch in pairs.shuffle_blocks(42).batch(size).collate(collator).blocking().take(10) {
        let batch = batch?;
        let (images, ids) = (batch.array::<f32>("images")?, batch.array::<i64>("text.input_ids")?);
        let first = batch.text("txt")?[0].trim();
        println!(
            "step {}: images {:?}, ids {:?}, first {first:?}",
            batch.step(),
            images.shape(),
            ids.shape()
        );
    }
    Ok(())
}

/// Describes each generated picture by its class.
fn write_captions(folder: &std::path::Path) -> Result<()> {
    for class in std::fs::read_dir(folder)? {
        let class = class?;
        let caption = format!("a pattern of {}\n", class.file_name().display());
        for picture in Vec::from_iter(std::fs::read_dir(class.path())?) {
            std::fs::write(picture?.path().with_extension("txt"), &caption)?;
        }
    }
    Ok(())
}
