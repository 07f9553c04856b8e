//! `forebay scan`

use crate::failure::{Failure, Outcome};
use crate::output;
use crate::source::Images;
use clap::Args;
use forebay::ErrorKind::{Changed, Corrupt, Denied, NotFound};

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    images: Images,
}

impl Scan {
    pub fn run(mut self) -> Outcome {
        self.images.unlabeled = true;
        let options = self.images.decode_options();
        let faults = self
            .images
            .open()?
            .par_map(move |sample, _| Ok(sample.image.decode_with(options).err()));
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
                    Err(error) if matches!(error.kind(), NotFound | Denied | Changed | Corrupt) => {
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
