//! `forebay scan`

use super::failure::{Failure, Outcome, with_flags};
use super::output;
use super::source::Images;
use clap::Args;
use forebay::ErrorKind::{Changed, Config, Corrupt, Denied, Limit, NotFound};
use forebay::transform::Mask;
use forebay::{Dataset, DecodeOptions, EncodedImage, Error, Record};

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    images: Images,
}

/// Decodes each file of a sample that is a picture. One whose field is called a mask must be one, and
/// of the size of the first picture.
fn check_files(record: &Record, options: DecodeOptions) -> forebay::Result<()> {
    let mut pictures = Vec::new();
    for field in record.fields() {
        let Ok(file) = record.get::<EncodedImage>(field) else { continue };
        let in_field = |error: Error| Error::corrupt(format!("`{field}`: {error:#}"));
        if field.contains("mask") {
            pictures.push((field, true, Mask::<i32>::decode(&file).map_err(in_field)?.size()));
        } else if field == "image"
            || image::guess_format(file.as_bytes()).is_ok()
                && str::from_utf8(file.as_bytes()).is_err()
        {
            pictures.push((
                field,
                false,
                file.decode_with(options).and_then(|_| file.size()).map_err(in_field)?,
            ));
        }
    }
    let Some(&(picture, _, size)) = pictures.iter().find(|own| !own.1) else { return Ok(()) };
    pictures.iter().find(|own| own.1 && own.2 != size).map_or(Ok(()), |(mask, _, own)| {
        let sizes = [own, &size].map(|size| format!("{}×{}", size.width, size.height));
        Err(Error::corrupt(format!("`{mask}` is {}, but `{picture}` is {}", sizes[0], sizes[1])))
    })
}

impl Scan {
    /// What is wrong with each sample: as joined files, as a labelled picture, or else as a picture, or else as a record.
    fn faults(&self) -> Outcome<Dataset<Option<Error>>> {
        let options = self.images.decode_options();
        if self.images.place.joins_files() {
            let records = self.images.place.records().blocking()?;
            return Ok(records.par_map(move |record, _| Ok(check_files(&record, options).err())));
        }
        let pictures = match self.images.records().blocking() {
            Err(refusal)
                if matches!(refusal.kind(), Config | Corrupt) && !self.images.names_a_field() =>
            {
                let unlabeled = self.images.records().unlabeled().blocking();
                unlabeled.inspect(|_| {
                    output::note(with_flags(&format!("the labels are not checked: {refusal}")))
                })
            }
            labeled => labeled,
        };
        match pictures {
            Ok(pictures) => {
                Ok(pictures.par_map(move |sample, _| Ok(sample.image.decode_with(options).err())))
            }
            Err(refusal)
                if matches!(refusal.kind(), Config | Corrupt) && !self.images.names_a_field() =>
            {
                let records = self.images.place.records().blocking()?;
                output::note(with_flags(&format!(
                    "the records are checked, but no pictures: {refusal:#}"
                )));
                Ok(records.par_map(|record, _| Ok(record.to_json().err())))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn run(self) -> Outcome {
        let faults = self.images.tuned(self.faults()?);
        let (total, mut bad) = (faults.samples(), 0);
        let bar = output::progress("scanning", Some(total));
        // A file that cannot be read ends the stream, so each step is one sample, and the scan
        // starts again after it.
        while bar.position() < total {
            for batch in
                faults.clone().batch(1).prefetch(256).start_at_step(bar.position()).blocking()
            {
                bar.inc(1);
                let report = match batch {
                    Ok(batch) => batch[0]
                        .as_ref()
                        .map(|fault| format!("{}: {fault:#}", faults.locate(batch.indices()[0]))),
                    Err(error)
                        if matches!(
                            error.kind(),
                            NotFound | Denied | Changed | Corrupt | Limit
                        ) =>
                    {
                        Some(format!("{error:#}"))
                    }
                    Err(error) => return Err(error.into()),
                };
                if let Some(report) = report {
                    bad += 1;
                    bar.suspend(|| output::line(report.replace('\n', "\\n")))?;
                }
            }
        }
        bar.finish_and_clear();
        if bad > 0 {
            return Err(Failure::Data(format!("{bad} of {total} samples are bad")));
        }
        output::note(format_args!("all {total} samples are sound"));
        Ok(())
    }
}
