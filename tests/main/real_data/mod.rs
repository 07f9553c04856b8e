//! Real files against the real Python tools. `FOREBAY_TEST_DATA` names the files, and
//! `FOREBAY_TEST_PYTHON` a Python with tests/python/requirements.txt if `python3` is not one.

mod coco;
mod jpeg;
#[cfg(feature = "cli")]
mod layouts;
mod pixels;
mod recipes;
#[cfg(feature = "cli")]
mod shards;
mod tokens;

use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("FOREBAY_TEST_DATA").expect("FOREBAY_TEST_DATA is set")).join(name)
}

/// Runs a script of tests/python, and returns the folder that it has filled.
pub fn python(script: &str, job: &str, source: &Path) -> TempDir {
    let python = std::env::var_os("FOREBAY_TEST_PYTHON").unwrap_or("python3".into());
    let (mut command, out) = (std::process::Command::new(python), tempfile::tempdir().unwrap());
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python").join(script));
    assert!(command.arg(job).args([source, out.path()]).status().unwrap().success());
    out
}
