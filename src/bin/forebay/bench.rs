//! `forebay bench`

use super::failure::Outcome;
use super::source::Images;
use super::text::{Text, refuse};
use super::workload::Workload;
use super::{output, usage};
use clap::Args;
use forebay::Batches;
use std::num::NonZeroU64;
use std::time::Instant;

const BATCH: usize = 64;

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    workload: Workload,
    /// Timed epochs, after one to warm up
    #[arg(long, value_name = "N", default_value = "6")]
    epochs: NonZeroU64,
    /// Deliver images as uint8, without normalising them
    #[arg(long)]
    uint8: bool,
    /// Print the figures as JSON, and the stage summary on standard error
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    text: Text,
}

impl Bench {
    pub fn run(self) -> Outcome {
        let opened = Instant::now();
        let Self { workload, images, text, .. } = &self;
        match workload.has_tokens() {
            true if self.uint8 => refuse([(true, "--uint8")], "applies only to images"),
            true => self.measure(
                workload.token_batches(images, text, BATCH, false)?,
                opened,
                Some(text.length()?),
            ),
            false if self.uint8 => {
                text.check_unused()?;
                let (dataset, collator) = workload.apply(images.open()?, images)?;
                self.measure(dataset.batch(BATCH).collate(collator.dtype::<u8>()), opened, None)
            }
            false => self.measure(workload.image_batches(images, text, BATCH)?, opened, None),
        }
    }

    fn measure<B: Send + 'static>(
        &self,
        batches: Batches<B>,
        opened: Instant,
        row_tokens: Option<u32>,
    ) -> Outcome {
        // Endless, so that as much is prefetched when the clock stops as when it starts.
        let batches = batches.repeat();
        let (steps, stats) = (batches.steps_per_epoch()?, batches.stats());
        let timed_steps = steps.saturating_mul(self.epochs.get());
        let bar = output::progress("loading", Some(timed_steps.saturating_add(steps)));
        let mut batches = batches.blocking();
        let mut load = |steps: u64| {
            batches.by_ref().take(steps as usize).try_fold(0, |samples, batch| {
                bar.inc(1);
                batch.map(|batch| {
                    samples + batch.padding().iter().filter(|&&padding| !padding).count()
                })
            })
        };

        load(1)?;
        let first_batch_s = opened.elapsed().as_secs_f64();
        load(steps - 1)?;
        let (began, cpu_before) = (Instant::now(), usage::cpu_seconds());
        let samples = load(timed_steps)? as f64;
        let samples_per_s = samples / began.elapsed().as_secs_f64();
        let cpu_s_per_1000 =
            usage::cpu_seconds().zip(cpu_before).map(|(now, then)| (now - then) * 1000.0 / samples);
        let peak_rss_mb = usage::peak_resident_bytes().map(|bytes| bytes / 1e6);
        let tokens_per_s = row_tokens.map(|tokens| samples_per_s * f64::from(tokens));
        let summary = stats.summary();
        bar.finish_and_clear();

        if self.json {
            output::note(&summary);
            let mut figures = serde_json::json!({
                "samples_per_s": samples_per_s,
                "first_batch_s": first_batch_s,
                "cpu_s_per_1000": cpu_s_per_1000,
                "peak_rss_mb": peak_rss_mb,
                "samples": samples as u64,
                "threads": summary.threads,
                "bottleneck": format!("{:?}", summary.bottleneck).to_lowercase(),
            });
            if let Some(tokens_per_s) = tokens_per_s {
                figures["tokens_per_s"] = tokens_per_s.into();
            }
            return output::line(figures);
        }
        output::line(format_args!(
            "{samples_per_s:.0} samples/s; first batch after {first_batch_s:.2} s"
        ))?;
        if let Some(tokens_per_s) = tokens_per_s {
            output::line(format_args!("{:.1} million tokens/s", tokens_per_s / 1e6))?;
        }
        if let Some((cpu, memory)) = cpu_s_per_1000.zip(peak_rss_mb) {
            output::line(format_args!(
                "{cpu:.2} CPU seconds for 1,000 samples; peak memory {memory:.0} MB"
            ))?;
        }
        output::line(format_args!("\n{summary}"))
    }
}
