//! Generates batches of synthetic datasets, and says what they hold.
//!
//!     cargo run --release --features prior --example prior_bag -- \
//!         [--prior gp|mlp|scm|bag] [--batch B --rows T --features F] [--save DIR]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::prior::{Bag, Classification, Gp, Mlp, PriorLoader, Scm, Split};
use forebay::{Array, Error, Result};
use std::path::{Path, PathBuf};
use std::time::Instant;

const USAGE: &str =
    "prior_bag [--prior gp|mlp|scm|bag] [--batch B --rows T --features F] [--save DIR]";

fn main() -> Result<()> {
    let arguments = arguments::Arguments::parse(USAGE, &[0]);
    let size = |flag, usual| arguments.value(flag).unwrap_or(usual);
    let (batch, rows, features): (usize, _, _) =
        (size("--batch", 64), size("--rows", 200), size("--features", 10));
    let loader = match arguments.value::<String>("--prior").as_deref() {
        Some("gp") => PriorLoader::new(Gp::new()),
        Some("mlp") => PriorLoader::new(Mlp::new()),
        Some("scm") => PriorLoader::new(Classification::new(Scm::new())),
        Some("bag") | None => {
            // The default group of 64 would give each of these batches one prior.
            let group = (1..=8).rfind(|&size| batch.is_multiple_of(size)).unwrap_or(1);
            let (gp, scm) = (Classification::new(Gp::tabpfn()), Classification::new(Scm::new()));
            PriorLoader::new(
                Bag::with_logits(vec![Box::new(gp), Box::new(scm)], [2.0]).group_size(group),
            )
        }
        Some(other) => {
            return Err(Error::other(format!("there is no prior `{other}`\nusage: {USAGE}")));
        }
    };
    let split = Split::uniform(rows / 4..(rows * 3).div_ceil(4));
    let batches = loader
        .batch(batch)
        .rows(rows)
        .features(features)
        .split(split)
        .steps_per_epoch(5)
        .build()?;

    let began = Instant::now();
    for made in batches.blocking() {
        let made = made?;
        let mut names: Vec<_> = made.origins.iter().map(|origin| origin.name.as_str()).collect();
        names.sort_unstable();
        let counts: Vec<_> = names
            .chunk_by(|a, b| a == b)
            .map(|same| format!("{} of {}", same.len(), same[0]))
            .collect();
        println!(
            "step {}: x {:?}, {} rows of context; {}",
            made.step(),
            made.x.shape(),
            made.split.unwrap_or(0),
            counts.join(", ")
        );
        if let Some(folder) = arguments.value::<PathBuf>("--save") {
            std::fs::create_dir_all(&folder)?;
            return save(&made.x, &folder.join("x.npy"))
                .and_then(|()| save(&made.y, &folder.join("y.npy")));
        }
    }
    println!("{:.0} datasets a second", 5.0 * batch as f64 / began.elapsed().as_secs_f64());
    Ok(())
}

/// In NumPy's format, whose header is padded to a round length.
fn save(array: &Array<f32>, path: &Path) -> Result<()> {
    let shape: String = array.shape().iter().map(|side| format!("{side}, ")).collect();
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}")
    );
    let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat();
    bytes.extend(array.as_slice().iter().flat_map(|value| value.to_le_bytes()));
    Ok(std::fs::write(path, bytes)?)
}
