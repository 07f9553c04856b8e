//! forebay's side of benches/peers/versus.py, which runs it in turn with the baselines.
//!
//!     cargo bench --bench ours -- SUITE [DATA]
//!
//! It prints a JSON object: the seconds that one item takes, for each case.

mod generator;
mod priors;
mod records;
mod tokens;
mod transforms;

use forebay::Result;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

type Times = BTreeMap<String, f64>;

/// The seconds for each item of a stream, after some to warm up.
fn pace<T>(mut items: impl Iterator<Item = Result<T>>, warm_up: usize) -> Result<f64> {
    items.by_ref().take(warm_up).try_for_each(|item| item.map(drop))?;
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed() < Duration::from_secs(2) {
        std::hint::black_box(items.next().expect("it is endless")?);
        count += 1;
    }
    Ok(began.elapsed().as_secs_f64() / f64::from(count))
}

fn main() -> Result<()> {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let data = Path::new(arguments.get(1).map_or("", String::as_str));
    let times = match arguments.first().map(String::as_str) {
        Some("transforms") => transforms::run(data)?,
        Some("generator") => generator::run(data)?,
        Some("tokens") => tokens::run(data)?,
        Some("records") => records::run(data)?,
        Some("priors") => priors::run()?,
        _ => {
            eprintln!("run this through benches/peers/versus.py");
            return Ok(());
        }
    };
    println!("{}", serde_json::json!(times));
    Ok(())
}
