//! Fits a linear model to the numeric columns of a CSV file, or with that feature of a Parquet file.
//!
//!     cargo run --release --example tabular [TABLE] [--target COLUMN] [--ignore A,B]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::{Array, Records, Result, Stack};

const USAGE: &str = "tabular [TABLE] [--target COLUMN] [--ignore A,B]";

fn main() -> Result<()> {
    let (arguments, generated) =
        (arguments::Arguments::parse(USAGE, &[0, 1]), tempfile::tempdir()?);
    let table = arguments
        .plain
        .first()
        .map_or_else(|| houses(generated.path()), |given| Ok(given.clone()))?;
    let target = arguments.value("--target").unwrap_or_else(|| "price".to_owned());
    let ignored = arguments.value::<String>("--ignore");
    let others = ignored.iter().flat_map(|names| names.split(',')).chain([&*target]);

    let rows = Records::open(table).features_except(others).blocking()?;
    let rows = rows
        .par_map(move |row, _| Ok((row.get::<Array<f32>>("features")?, row.get::<f32>(&target)?)));
    let size = rows.samples().min(64) as usize;
    let batches = rows.shuffle(42).epochs(10).batch(size).collate((Stack, Stack));

    // The normalised least-mean-squares rule needs no scaling of the columns. Blanks count as 0.
    let (mut weights, mut bias, mut errors) = (Vec::new(), 0.0, Vec::new());
    for batch in batches.blocking() {
        let batch = batch?;
        let (features, targets) = &*batch;
        weights.resize(features.shape()[1], 0.0);
        for (row, target) in targets.as_slice().iter().enumerate() {
            let x = features.row(row).iter().map(|&x| if x.is_nan() { 0.0 } else { x });
            let error =
                target - bias - x.clone().zip(&weights).map(|(x, weight)| x * weight).sum::<f32>();
            let step = 0.2 * error / (1.0 + x.clone().map(|x| x * x).sum::<f32>());
            weights.iter_mut().zip(x).for_each(|(weight, x)| *weight += step * x);
            bias += step;
            errors.push(error.abs());
        }
        if batch.ends_epoch() {
            let mean = errors.iter().sum::<f32>() / errors.len() as f32;
            println!(
                "epoch {}: features {:?}, mean error {mean:.2}",
                batch.epoch(),
                features.shape()
            );
            errors.clear();
        }
    }
    Ok(())
}

/// Writes a table whose prices follow from its other columns.
fn houses(folder: &std::path::Path) -> Result<String> {
    let row = |n: u32| {
        let (rooms, floors, age) = (1 + n % 7, 1 + n % 3, n % 11);
        format!("{rooms},{floors},{age},{}\n", 100 + 40 * rooms + 15 * floors - 3 * age)
    };
    let path = folder.join("houses.csv");
    std::fs::write(
        &path,
        "rooms,floors,age,price\n".to_owned() + &String::from_iter((0..640).map(row)),
    )?;
    Ok(path.display().to_string())
}
