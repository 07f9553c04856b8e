//! The place between two steps, with what is needed to tell that it still applies.

use super::fixed::{BatchSize, FixedSize, Tail};
use super::index_map::ENDLESS;
use super::order::Order;
use super::sampler::{Cursor, Private, Sampler};
use crate::error::{Error, ErrorKind, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// Version 2 adds `revision`, and version 3 `tokenizer` and `history`. The lowest version that holds a
/// checkpoint is written, so that earlier releases read it if they can.
const VERSION: u64 = 3;
/// Far beyond any run, and far enough from overflowing.
const MAX_COUNT: u64 = 1 << 62;

/// The place in a run that follows a batch. Save it with the weights.
///
/// It is under 1 kB of versioned JSON, and the same on all ranks. Write it with
/// [`save`](Self::save), [`to_string`](ToString::to_string) or serde, and give it to
/// [`Batches::resume`](crate::Batches::resume) on any number of threads and ranks.
///
/// ```
/// use forebay::{Checkpoint, Dataset};
///
/// let batches = || Dataset::from_vec((0..6).collect()).batch(2);
/// let first = batches().blocking().next().unwrap()?;
/// let stored = first.checkpoint().to_string();
///
/// let checkpoint: Checkpoint = stored.parse()?;
/// let second = batches().resume(checkpoint).blocking().next().unwrap()?;
/// assert_eq!(*second, [2, 3]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    identity: Arc<Identity>,
    cursor: Cursor,
    step: u64,
    /// A hash of a mixture's weights up to here.
    history: Option<String>,
}

/// What must not change between a run and its continuation. The 64-bit values are text, because
/// many JSON readers round large numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// `None` if an epoch has no end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    fingerprint: String,
    /// A hash of some of the data's content. It is compared only if both sides have one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    /// The fingerprint of the tokenizers of raw text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tokenizer: Option<String>,
    seed: String,
    shuffle: String,
    sampler: String,
    /// The rows of a full step over all ranks, if the sampler counts those of one. It is not compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rows: Option<u64>,
    tag: String,
    /// How the plan differs from the first release's. It is empty if it does not.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    revision: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    forebay_checkpoint: u64,
    step: u64,
    epoch: u64,
    epoch_step: u64,
    offset: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    history: Option<String>,
    #[serde(flatten)]
    identity: Identity,
}

/// `text`, or its start and a hash if it is long enough to threaten the size limit.
fn bounded(text: &str) -> String {
    if Value::from(text).to_string().len() <= 256 {
        return text.to_owned();
    }
    let start: String = text.chars().take(36).collect();
    format!("{start}…{:016x}", xxh3_64(text.as_bytes()))
}

impl Identity {
    pub fn new(order: &Order, fingerprint: u64, sampler: &dyn Sampler, tag: &str) -> Self {
        let mut revisions = order.revisions();
        revisions.extend(sampler.revision(&order.epoch(0), Private));
        Self {
            samples: Some(order.samples()).filter(|&samples| samples != ENDLESS),
            fingerprint: format!("{:016x}", order.base.fingerprint(fingerprint)),
            content: None,
            tokenizer: None,
            seed: order.seed.to_string(),
            shuffle: order.shuffle_settings(),
            sampler: bounded(&sampler.settings()),
            rows: None,
            revision: revisions.join(", "),
            tag: bounded(tag),
        }
    }

    pub fn with_content(self, content: Option<u64>) -> Self {
        Self {
            content: content.filter(|&hash| hash != 0).map(|hash| format!("{hash:016x}")),
            ..self
        }
    }

    pub fn with_rows(self, rows: Option<u64>) -> Self {
        Self { rows, ..self }
    }

    pub fn with_tokenizer(self, fingerprint: Option<u64>) -> Self {
        Self { tokenizer: fingerprint.map(|hash| format!("{hash:016x}")), ..self }
    }

    fn differences(&self, now: &Self) -> Vec<String> {
        let quoted = |text: &String| format!("{text:?}");
        let count = |samples: Option<u64>| samples.map_or("endless".into(), |n| n.to_string());
        let (old_content, new_content) =
            self.content.clone().zip(now.content.clone()).unwrap_or_default();
        let tokenizer =
            |identity: &Self| identity.tokenizer.clone().unwrap_or_else(|| "none".into());
        let fields = [
            ("the tokenizer", tokenizer(self), tokenizer(now)),
            ("the number of samples", count(self.samples), count(now.samples)),
            ("the data's fingerprint", self.fingerprint.clone(), now.fingerprint.clone()),
            ("the fingerprint of the shards' content", old_content, new_content),
            ("the seed", self.seed.clone(), now.seed.clone()),
            ("the shuffle", quoted(&self.shuffle), quoted(&now.shuffle)),
            ("the batching", quoted(&self.sampler), quoted(&now.sampler)),
            ("the plan's revision", quoted(&self.revision), quoted(&now.revision)),
            ("the tag", quoted(&self.tag), quoted(&now.tag)),
        ];
        let changed = fields.into_iter().filter(|(_, was, is)| was != is);
        changed.map(|(name, was, is)| format!("{name} was {was} and is now {is}")).collect()
    }
}

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Checkpoint, message)
}

impl Checkpoint {
    /// Far more than any checkpoint, so that weights given by mistake are not read whole.
    pub(crate) const MAX_BYTES: usize = 64 << 10;

    pub(crate) fn new(
        identity: Arc<Identity>,
        cursor: Cursor,
        step: u64,
        history: Option<String>,
    ) -> Self {
        Self { identity, cursor, step, history }
    }

    /// The number of steps taken, which is also the number of the next one.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The epoch of the last step taken.
    pub fn epoch(&self) -> u64 {
        self.cursor.epoch()
    }

    /// The revisions of `now` that this run has done without, if it began before they were made.
    pub(crate) fn predates<'a>(&self, now: &'a Identity) -> Option<&'a str> {
        (self.identity.revision.is_empty() && !now.revision.is_empty()).then_some(&now.revision)
    }

    pub(crate) fn has_other_data(&self, now: &Identity) -> bool {
        self.identity.fingerprint != now.fingerprint
    }

    /// The rows of a full step over all ranks, if they are known, and the tail. `None` unless the run
    /// had a fixed batch size.
    pub(crate) fn fixed_batches(&self) -> Option<(Option<u64>, Tail)> {
        let FixedSize { size, tail } = FixedSize::of_settings(&self.identity.sampler)?;
        let (offset, steps) = (self.cursor.offset(), self.cursor.epoch_step());
        let rows = match size {
            BatchSize::Global(rows) => Some(rows as u64),
            // An earlier release did not store them, but the steps so far show them if all were full.
            BatchSize::PerRank(own) => self.identity.rows.or_else(|| {
                offset
                    .checked_div(steps)
                    .filter(|rows| rows * steps == offset && rows.is_multiple_of(own as u64))
            }),
        };
        Some((rows, tail))
    }

    /// The same place in a run that had `sampler` all along.
    pub(crate) fn rebatched(&self, sampler: &dyn Sampler) -> Self {
        let identity =
            Identity { sampler: bounded(&sampler.settings()), ..Identity::clone(&self.identity) };
        Self { identity: identity.into(), ..self.clone() }
    }

    /// The cursor and step number to go on from, if the run is still the same one.
    pub(crate) fn place_for(&self, now: &Identity) -> Result<(Cursor, u64)> {
        let differences = self.identity.differences(now);
        if differences.is_empty() {
            return Ok((self.cursor, self.step));
        }
        let is_fixed = |identity: &Identity| FixedSize::of_settings(&identity.sampler).is_some();
        let is_rebatched =
            self.identity.sampler != now.sampler && is_fixed(&self.identity) && is_fixed(now);
        let remedy = match is_rebatched && differences.len() == 1 && self.history.is_none() {
            true => "`Batches::allow_changes` goes on from the same sample, in other batches",
            false => "restore the data and settings that it was saved with, or start without it",
        };
        Err(refusal(format!("the checkpoint belongs to another run: {}", differences.join("; ")))
            .help(remedy))
    }

    /// Fails unless a mixture's weights, whose hash is `now`, were the same up to this step.
    pub(crate) fn check_history(&self, now: Option<u64>) -> Result<()> {
        if self.history == now.map(|hash| format!("{hash:016x}")) {
            return Ok(());
        }
        let step = self.step;
        Err(refusal(format!("the checkpoint belongs to another run: the schedule had other weights before step {step}"))
            .help(format!("keep the schedule as it was, and add changes from step {step} on")))
    }

    fn version(&self) -> u64 {
        match self.history.is_some() || self.identity.tokenizer.is_some() {
            true => 3,
            false => 1 + u64::from(!self.identity.revision.is_empty()),
        }
    }

    fn stored(&self) -> Stored {
        Stored {
            forebay_checkpoint: self.version(),
            history: self.history.clone(),
            step: self.step,
            epoch: self.cursor.epoch(),
            epoch_step: self.cursor.epoch_step(),
            offset: self.cursor.offset(),
            identity: Identity::clone(&self.identity),
        }
    }

    /// Reads the version first, because a newer format may have other fields.
    fn from_value(value: Value) -> Result<Self> {
        match value.get("forebay_checkpoint").and_then(Value::as_u64) {
            Some(1..=VERSION) => {}
            Some(newer) if newer > VERSION => {
                return Err(refusal(format!(
                    "the checkpoint has format version {newer}, and this forebay reads up to {VERSION}"
                ))
                .help("upgrade forebay"));
            }
            _ => return Err(refusal("it is not a forebay checkpoint: it has no format version")),
        }
        let Stored { step, epoch, epoch_step, offset, history, identity, .. } =
            serde_json::from_value(value)
                .map_err(|error| refusal(format!("the checkpoint is damaged: {error}")))?;
        if step.max(offset) > MAX_COUNT {
            return Err(refusal("the checkpoint is damaged: a counter is over the limit of 2^62"));
        }
        if epoch_step > step
            || epoch_step > offset
            || epoch > step
            || (epoch_step == 0 && offset > 0)
        {
            return Err(refusal("the checkpoint is damaged: its counters contradict each other"));
        }
        Ok(Self::new(Arc::new(identity), Cursor::new(epoch, epoch_step, offset), step, history))
    }
}

/// One line of JSON.
impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(&self.stored()).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Checkpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > Self::MAX_BYTES {
            return Err(refusal("it is not a forebay checkpoint: it is over the limit of 64 KiB"));
        }
        let value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let fault = if error.is_eof() { "truncated" } else { "not JSON" };
            refusal(format!("the checkpoint is {fault}: {error}"))
        })?;
        Self::from_value(value)
    }
}

// Binary formats get the JSON text: they cannot skip fields, so a struct could never change.
impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => self.stored().serialize(serializer),
            false => serializer.serialize_str(&self.to_string()),
        }
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's flattened and tagged types claim to be human-readable whatever the format.
        let value = match deserializer.is_human_readable() {
            true => Value::deserialize(deserializer)?,
            false => Value::String(String::deserialize(deserializer)?),
        };
        match value {
            Value::String(text) => text.parse(),
            value => Self::from_value(value),
        }
        .map_err(de::Error::custom)
    }
}
