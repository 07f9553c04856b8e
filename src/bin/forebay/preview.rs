//! `forebay preview`

use super::contact_sheet::{self, LINE_LENGTH, Tile};
use super::failure::{Failure, Outcome, cannot_write};
use super::output;
use super::source::Images;
use super::workload::Workload;
use clap::Args;
use forebay::{
    Array, Collate, Dataset, ImageBatch, LabeledImage, Layout, MaskedImage, Record, ViewBatch,
};
use image::ImageFormat;
use std::path::PathBuf;

const CAPTION_LINES: usize = 3;

#[derive(Args)]
pub struct Preview {
    /// The PNG file to write
    #[arg(long, value_name = "FILE.png")]
    out: PathBuf,
    /// How many samples to show
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u16).range(1..=1024))]
    batch: u16,
    /// How many views of each sample to show, side by side
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=16))]
    views: u8,
    /// The field that holds the mask [default: `mask`, if there is one]
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    mask_field: Option<String>,
    /// The field that holds the caption [default: `txt`, `caption` or `text`, if there is one]
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    caption_field: Option<String>,
    #[command(flatten)]
    workload: Workload,
    #[command(flatten)]
    images: Images,
}

/// The samples as records, and the fields to show.
struct Annotations {
    records: Dataset<Record>,
    mask: Option<String>,
    caption: Option<String>,
}

fn first_batch<T: Send + 'static, C: Collate<T>>(
    samples: Dataset<T>,
    collator: C,
) -> Outcome<C::Output> {
    let size = samples.samples() as usize;
    let batch = samples.batch(size).collate(collator).blocking().next();
    Ok(batch.expect("a stream gives a batch or an error")?.into_inner())
}

fn tiles(images: &Array<u8>) -> impl Iterator<Item = Tile> {
    (0..images.shape()[0])
        .map(|row| Tile { pixels: images.row(row).as_chunks().0.into(), lines: vec![] })
}

fn wrapped(caption: &str) -> Vec<String> {
    let characters = Vec::from_iter(Vec::from_iter(caption.split_whitespace()).join(" ").chars());
    characters.chunks(LINE_LENGTH).take(CAPTION_LINES).map(String::from_iter).collect()
}

impl Preview {
    /// Those of the samples with these indices among `photos`.
    fn annotations(&self, photos: &Dataset<LabeledImage>, indices: &[u64]) -> Outcome<Annotations> {
        let records = self.images.place.records().blocking()?;
        if records.samples() != photos.samples() || records.locate(0) != photos.locate(0) {
            return Err(Failure::Usage(
                "the labels' flags leave out the file that has the other fields".into(),
            ));
        }
        let records = records.subset(indices.iter().copied());
        let first = records.clone().blocking().next().expect("there is a sample")?;
        let found = |usual: &[&str]| {
            usual
                .iter()
                .find(|&&name| first.fields().any(|own| own == name))
                .map(|&name| name.into())
        };
        let mask = self.mask_field.clone().or_else(|| {
            found(&["mask"]).filter(|_| first.get::<forebay::EncodedImage>("mask").is_ok())
        });
        let caption = self.caption_field.clone().or_else(|| found(&["txt", "caption", "text"]));
        Ok(Annotations { records, mask, caption })
    }

    /// Each view's tiles, unless they are only the batch's own images.
    fn redrawn(
        &self,
        photos: Dataset<LabeledImage>,
        annotations: Option<&Annotations>,
        collator: ImageBatch<u8>,
    ) -> Outcome<Option<Vec<Vec<Tile>>>> {
        let views = ViewBatch::new().views(self.views.into(), collator);
        let Some(Annotations { records, mask: Some(field), .. }) = annotations else {
            let views = (self.views > 1)
                .then(|| first_batch(photos.seed(self.workload.seed()), views))
                .transpose()?;
            return Ok(
                views.map(|views| views.iter().map(|view| tiles(&view.images).collect()).collect())
            );
        };
        let images = first_batch(photos, |photos: Vec<LabeledImage>| Ok(photos))?;
        let field = field.clone();
        let pairs = records.clone().seed(self.workload.seed()).par_map(move |record, row| {
            Ok(MaskedImage {
                image: images[row.position() as usize].image.clone(),
                mask: record.get(&field)?,
            })
        });
        let tinted = |view: &forebay::MaskedImages<Array<u8>>| {
            tiles(&view.images)
                .enumerate()
                .map(|(row, tile)| tile.tinted(view.masks.row(row)))
                .collect()
        };
        Ok(Some(first_batch(pairs, views)?.iter().map(tinted).collect()))
    }

    pub fn run(self) -> Outcome {
        let photos = self.images.open()?;
        let (dataset, collator) = self.workload.apply(photos.clone(), &self.images)?;
        let (collator, count) = (
            collator.dtype::<u8>().layout(Layout::Nhwc),
            photos.samples().min(self.batch.into()) as usize,
        );
        let batches = dataset.batch(count).collate(collator.clone());
        let batch =
            batches.prefetch(1).blocking().next().expect("a stream gives a batch or an error")?;

        let is_asked_for = self.mask_field.is_some() || self.caption_field.is_some();
        let annotations = match self.annotations(&photos, batch.indices()) {
            Err(_) if !is_asked_for => None,
            annotations => Some(annotations?),
        };
        let mut captions = Vec::new();
        if let Some(Annotations { records, caption: Some(field), .. }) = &annotations {
            let field = field.clone();
            let caption = move |record: Record, _: &mut _| match is_asked_for {
                true => record.get::<String>(&field),
                false => Ok(record.get(&field).unwrap_or_default()),
            };
            captions = first_batch(records.clone().par_map(caption), forebay::Stack)?;
        }
        let shown = photos.clone().subset(batch.indices().iter().copied());
        let views = self.redrawn(shown, annotations.as_ref(), collator)?;
        let mut views: Vec<_> = views
            .unwrap_or_else(|| vec![tiles(&batch.images).collect()])
            .into_iter()
            .map(Vec::into_iter)
            .collect();

        let mut all = Vec::new();
        for (row, key) in batch.keys().enumerate() {
            let label = batch.labels.row(row)[0] as usize;
            let class = photos.classes().get(label).map(|class| format!("{label} {class}"));
            let file = key.rsplit('/').next().unwrap_or(&key).to_owned();
            let mut lines = Vec::from_iter(
                class
                    .into_iter()
                    .chain([file])
                    .chain(captions.get(row).into_iter().flat_map(|own| wrapped(own))),
            );
            for tile in views.iter_mut().filter_map(Iterator::next) {
                all.push(Tile { lines: std::mem::take(&mut lines), ..tile });
            }
        }
        contact_sheet::draw(&all, self.views.into())
            .save_with_format(&self.out, ImageFormat::Png)
            .map_err(|error| cannot_write(&self.out, error))?;
        output::note(format_args!("wrote {} images to {}", all.len(), self.out.display()));
        Ok(())
    }
}
