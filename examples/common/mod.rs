//! Pictures for the examples to run on when they are given none.

use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{RngExt, SeedableRng};
use forebay::{Error, Location, Result};
use tempfile::TempDir;

/// The source that was given; or else generated pictures, which last as long as the folder.
pub fn source_or_patterns(
    given: Option<String>,
    each: usize,
) -> Result<(Location, Option<TempDir>)> {
    if let Some(source) = given {
        return Ok((source.into(), None));
    }
    let folder = patterns(each)?;
    Ok((folder.path().into(), Some(folder)))
}

/// Class folders of JPEGs: checks, columns, diagonals and rows, in random colours and sizes.
fn patterns(each: usize) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for class in ["checks", "columns", "diagonals", "rows"] {
        std::fs::create_dir(folder.path().join(class))?;
        for number in 0..each {
            let dark: [u8; 3] = std::array::from_fn(|_| rng.random_range(0..110));
            let light: [u8; 3] = std::array::from_fn(|_| rng.random_range(150..=255));
            let period = rng.random_range(5..12);
            let (width, height) = (rng.random_range(96..160), rng.random_range(96..160));
            let picture = image::RgbImage::from_fn(width, height, |x, y| {
                let band = match class {
                    "checks" => x / period + y / period,
                    "columns" => x / period,
                    "diagonals" => (x + y) / period,
                    _ => y / period,
                };
                image::Rgb(if band % 2 == 0 { dark } else { light })
            });
            picture
                .save(folder.path().join(format!("{class}/{number}.jpg")))
                .map_err(Error::other)?;
        }
    }
    Ok(folder)
}
