//! `forebay trace`

use super::failure::{Failure, Outcome, cannot_write, with_flags};
use super::output;
use super::source::{Images, with_switch};
use super::text::Text;
use super::workload::Workload;
use clap::{Args, ValueEnum};
use forebay::{Array, Batches, Checkpoint, Element, Location, OnCorrupt, Rank};
use serde::Serialize;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Gives a batch's data and its labels.
type Arrays<B, T> = fn(&B) -> (&Array<T>, Option<&Array<i64>>);

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// Stop at the first bad sample
    Fail,
    /// Put a stand-in in its place, up to 100 times an epoch; pass over bad text
    Replace,
}

#[derive(Args)]
pub struct Trace {
    /// The batch size, over all ranks
    #[arg(long, value_name = "N")]
    batch: usize,
    #[command(flatten)]
    workload: Workload,
    /// Passes over the data
    #[arg(long, value_name = "N", default_value_t = 1)]
    epochs: u64,
    /// This process's rank [default: from the launcher's variables]
    #[arg(long, value_name = "R", requires = "world")]
    rank: Option<usize>,
    /// The number of ranks
    #[arg(long, value_name = "W", requires = "rank")]
    world: Option<usize>,
    /// Stop after this many lines
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Begin with this step, counted across epochs
    #[arg(long, value_name = "K")]
    from_step: Option<u64>,
    /// Resume from this file if it exists, and rewrite it after each line
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Let the checkpoint be of another batch size, and go on from its next sample
    #[arg(long, requires = "checkpoint")]
    allow_changes: bool,
    /// What to do about a sample that cannot be decoded
    #[arg(long, value_enum, default_value = "fail")]
    on_corrupt: Policy,
    /// Write each batch's images or input ids to DIR/STEP.npy
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    text: Text,
}

#[derive(Serialize)]
struct Line {
    epoch: u64,
    step: u64,
    keys: Vec<String>,
    hashes: Vec<String>,
    labels: Option<Vec<i64>>,
}

impl Trace {
    pub fn run(self) -> Outcome {
        let rank = match self.rank.zip(self.world) {
            Some((rank, world)) => Rank::new(rank, world)?,
            None => Rank::from_env()?,
        };
        let place = self.checkpoint.as_ref().map(|path| self.images.place.reach(path));
        let checkpoint = place.clone().map(Checkpoint::load_from).transpose()?.flatten();
        if let (Some(place), Some(_), Some(_)) = (&place, &checkpoint, self.from_step) {
            return Err(Failure::Usage(format!(
                "--from-step contradicts the checkpoint in {place}"
            )));
        }
        if self.workload.has_tokens() {
            let skips_bad = matches!(self.on_corrupt, Policy::Replace);
            let batches =
                self.workload.token_batches(&self.images, &self.text, self.batch, skips_bad)?;
            return self.print(
                batches.rank(rank).resume(checkpoint),
                place,
                |batch| (&batch.input_ids, None),
                "i8",
            );
        }
        let batches = self.workload.image_batches(&self.images, &self.text, self.batch)?;
        self.print(
            batches.rank(rank).resume(checkpoint),
            place,
            |batch| (&batch.images, Some(&batch.labels)),
            "f4",
        )
    }

    /// `dtype` is NumPy's name for `T`.
    fn print<B: Send + 'static, T: Element + bytemuck::Pod>(
        &self,
        batches: Batches<B>,
        place: Option<Location>,
        arrays: Arrays<B, T>,
        dtype: &str,
    ) -> Outcome {
        let policy = match self.on_corrupt {
            Policy::Fail => OnCorrupt::Fail,
            Policy::Replace => OnCorrupt::ReplaceUpTo(100),
        };
        let batches = batches.epochs(self.epochs).on_corrupt(policy);
        let mut batches = with_switch(batches, self.allow_changes, Batches::allow_changes);
        if let Some(step) = self.from_step {
            batches = batches.start_at_step(step);
        }

        let has_labels = !batches.is_unlabeled();
        for batch in batches.blocking().take(self.steps.unwrap_or(usize::MAX)) {
            let batch = batch.map_err(|error| match (&place, error.kind()) {
                (Some(place), forebay::ErrorKind::Checkpoint) => {
                    Failure::Data(with_flags(&format!("{place}: {error}")))
                }
                _ => error.into(),
            })?;
            let (data, labels) = arrays(&batch);
            let real = batch.keys().enumerate().filter(|(row, _)| !batch.padding()[*row]);
            let (rows, keys): (Vec<usize>, Vec<String>) = real.unzip();
            if let Some(folder) = &self.save {
                let path = folder.join(format!("{}.npy", batch.step()));
                fs::create_dir_all(folder)
                    .and_then(|()| save_npy(&path, data, dtype, &rows))
                    .map_err(|error| cannot_write(&path, error))?;
            }
            let hash = |&row| format!("{:016x}", xxh3_64(bytemuck::cast_slice(data.row(row))));
            let line = Line {
                epoch: batch.epoch(),
                step: batch.step(),
                keys,
                hashes: rows.iter().map(hash).collect(),
                labels: labels
                    .filter(|_| has_labels)
                    .map(|labels| rows.iter().map(|&row| labels.row(row)[0]).collect()),
            };
            output::line(serde_json::to_string(&line).expect("a line is plain data"))?;
            if let Some(place) = &place {
                batch.checkpoint().save_to(place.clone())?;
            }
        }
        Ok(())
    }
}

/// Writes `rows` of `array` in NumPy's format, version 1.
fn save_npy<T: Element + bytemuck::Pod>(
    path: &Path,
    array: &Array<T>,
    dtype: &str,
    rows: &[usize],
) -> io::Result<()> {
    let sides: Vec<_> =
        [rows.len()].iter().chain(&array.shape()[1..]).map(usize::to_string).collect();
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let header = format!(
        "{{'descr': '{order}{dtype}', 'fortran_order': False, 'shape': ({})}}",
        sides.join(", ")
    );
    let mut file = File::create(path)?;
    file.write_all(b"\x93NUMPY\x01\x00\x76\x00")?; // The header is 0x76 bytes, so the data starts at 128.
    file.write_all(format!("{header:<117}\n").as_bytes())?;
    rows.iter().try_for_each(|&row| file.write_all(bytemuck::cast_slice(array.row(row))))
}
