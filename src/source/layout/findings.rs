//! What opening a dataset has decided, for `describe`, for warnings and for checkpoints.

use crate::dataset::Provenance;
use crate::store::{Location, Object};
use serde::{Deserialize, Serialize};

/// Some files of a location, in a [`Description`](crate::Description).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileGroup {
    /// Why they are taken or passed over.
    pub reason: String,
    /// How many there are.
    pub count: u64,
    /// The names of the first hundred.
    pub names: Vec<String>,
}

impl FileGroup {
    pub(in crate::source) fn of<'a>(reason: &str, files: impl Iterator<Item = Object<'a>>) -> Self {
        let mut group = Self { reason: reason.into(), ..Self::default() };
        files.for_each(|file| group.add(file));
        group
    }

    fn add(&mut self, file: Object) {
        self.count += 1;
        if self.names.len() < 100 {
            self.names.push(file.key().into_owned());
        }
    }
}

/// Two reasons for passing over a file, which may yet be a document of a corpus.
pub(in crate::source) const TEXT_BESIDE_DATA: &str = "text beside the data";
pub(in crate::source) const UNKNOWN_FORMAT: &str = "not records in a known format";
/// Two more, for files that may yet belong to a picture or to a manifest's row.
pub(in crate::source) const NOT_A_PICTURE: &str = "not a picture";
pub(in crate::source) const ARRAYS_BESIDE_DATA: &str = "arrays beside the data";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::source) struct Findings {
    pub taken: FileGroup,
    /// Each with a remedy if the user should hear of it.
    pub passed_over: Vec<(FileGroup, Option<String>)>,
    pub configs: Vec<String>,
    pub config: Option<String>,
    pub splits: Vec<String>,
    pub split: Option<String>,
    pub provenance: Provenance,
    warnings: Vec<String>,
}

impl Findings {
    /// Notes a file that nobody would take for data, or that the user has not chosen.
    pub fn pass_over(&mut self, file: Object, reason: &str) {
        self.note(file, reason, None);
    }

    /// Notes a file that may be data, and warns of it.
    pub fn leave_out(&mut self, file: Object, reason: &str, remedy: &'static str) {
        self.note(file, reason, Some(remedy));
    }

    fn note(&mut self, file: Object, reason: &str, remedy: Option<&'static str>) {
        match self.passed_over.iter_mut().find(|group| group.0.reason == reason) {
            Some(group) => group.0.add(file),
            None => self
                .passed_over
                .push((FileGroup::of(reason, [file].into_iter()), remedy.map(str::to_owned))),
        }
    }

    /// Warns after all of the files that were passed over for `reason`.
    pub fn mind(&mut self, reason: &str, remedy: &str) {
        let groups = self.passed_over.iter_mut().filter(|group| group.0.reason == reason);
        groups.for_each(|group| group.1 = Some(remedy.into()));
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.warnings.push(message.into());
    }

    /// Takes back a warning that has turned out not to apply.
    pub fn retract(&mut self, message: &str) {
        self.warnings.retain(|warning| warning != message);
    }

    /// Notes a reading that the first release did not have, and which setting gives the old one.
    /// It is named when a checkpoint is refused.
    pub fn correct(&mut self, cause: impl Into<String>) {
        let (cause, corrections) = (cause.into(), &mut self.provenance.corrections);
        if !corrections.contains(&cause) && corrections.len() < 8 {
            corrections.push(cause);
        }
    }

    /// As `correct`, where the source's fingerprint does not show the change. Stored checkpoints
    /// depend on `key`.
    pub fn correct_unseen(&mut self, key: &str, cause: impl Into<String>) {
        self.provenance.salt =
            xxhash_rust::xxh3::xxh3_64_with_seed(key.as_bytes(), self.provenance.salt);
        self.correct(cause);
    }

    pub fn warnings(&self) -> Vec<String> {
        let left_out =
            self.passed_over.iter().filter_map(|(FileGroup { reason, count, names }, remedy)| {
                let more =
                    if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
                Some(format!("leaving out {}{more} ({reason}); {}", names[0], remedy.as_ref()?))
            });
        left_out.chain(self.warnings.iter().cloned()).collect()
    }

    /// Prints the warnings, and gives what the dataset must carry.
    pub fn announce(self, location: &Location) -> Provenance {
        self.warnings()
            .iter()
            .for_each(|warning| crate::warning::warn(format!("{location}: {warning}")));
        self.provenance
    }
}
