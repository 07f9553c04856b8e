//! Runs the `forebay` command in a clean environment.

use super::assert_mentions;
use serde::Deserialize;
use std::ffi::OsStr;
use std::process::Command;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_forebay");

/// A home and working folder of a test's own.
pub struct Shell {
    pub home: TempDir,
    variables: Vec<(String, String)>,
}

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub epoch: u64,
    pub step: u64,
    pub keys: Vec<String>,
    pub hashes: Vec<String>,
    pub labels: Option<Vec<i64>>,
}

pub fn parse_lines(text: &str) -> Vec<Line> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The one-rank lines that the ranks' lines add up to.
pub fn join(ranks: &[Vec<Line>]) -> Vec<Line> {
    let mut joined = ranks[0].clone();
    for rank in &ranks[1..] {
        assert_eq!(rank.len(), joined.len(), "the step counts differ");
        for (whole, part) in joined.iter_mut().zip(rank.clone()) {
            assert_eq!((whole.epoch, whole.step), (part.epoch, part.step));
            whole.keys.extend(part.keys);
            whole.hashes.extend(part.hashes);
            whole.labels.iter_mut().zip(part.labels).for_each(|(all, own)| all.extend(own));
        }
    }
    joined
}

impl Shell {
    /// Until a test sets them, every address that a cloud's client might ask is a closed port.
    pub fn new() -> Self {
        let closed = [
            "AWS_ENDPOINT_URL",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            "AZURE_MSI_ENDPOINT",
            "IDENTITY_ENDPOINT",
        ];
        let shell = Self { home: tempfile::tempdir().unwrap(), variables: vec![] };
        let shell = closed.iter().fold(shell, |shell, name| shell.set(name, "http://127.0.0.1:1"));
        shell.set("GCE_METADATA_HOST", "127.0.0.1:1").set("GCE_METADATA_IP", "127.0.0.1:1")
    }

    pub fn for_bucket(endpoint: &str) -> Self {
        let shell = Self::new().set("AWS_ENDPOINT_URL", endpoint);
        shell
            .set("AWS_ACCESS_KEY_ID", super::bucket::KEY)
            .set("AWS_SECRET_ACCESS_KEY", super::bucket::SECRET)
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let kept =
            std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH");
        command.env_clear().envs(kept).env("HOME", self.home.path()).current_dir(self.home.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// `words` is the subcommand and its flags.
    pub fn command(&self, words: &str, source: impl AsRef<OsStr>) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(words.split_whitespace()).arg(source);
        command
    }

    pub fn run(&self, words: &str, source: impl AsRef<OsStr>) -> Outcome {
        let output = self.command(words, source).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().expect("no signal ended it"), out, err }
    }

    #[track_caller]
    pub fn trace(&self, flags: &str, source: impl AsRef<OsStr>) -> Vec<Line> {
        parse_lines(&self.run(&format!("trace {flags}"), source).succeeds())
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn fails(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{}", self.err);
        assert_mentions(&self.err, phrases);
        assert!(!self.err.contains("panicked"), "{}", self.err);
    }
}
