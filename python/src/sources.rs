//! The sources of datasets.

use crate::args::{Args, Function, choices, natives, with};
use crate::coroutines::awaited;
use crate::dataset::AnyDataset;
use crate::error::{Outcome, unknown};
use crate::interpreter::blocking;
use crate::row::RowFunction;
use crate::samples::FromValue;
use crate::value::Value;
use forebay::detection::Coco;
use forebay::generator::{Channels, Degradation, ImageGenerator, Output};
use forebay::scenes::Scenes;
use forebay::{Dataset, EncodedImage, ImageFolder, Location, Records, Result, Row, Rows, Source};
use futures::executor::block_on;
use pyo3::prelude::*;

natives!(Output);

choices! {
    Channels { "bgr" => Bgr, "rgb" => Rgb, "gray" => Gray, "triple_gray" => TripleGray }
    Degradation {
        "motion_blur" => MotionBlur, "gaussian_blur" => GaussianBlur, "shrink" => Shrink, "pixelate" => Pixelate,
        "jpeg" => Jpeg, "sharpen" => Sharpen
    }
}

/// The samples that a Python function makes of their indices.
struct Indexed {
    len: u64,
    function: RowFunction,
}

impl Source for Indexed {
    type Sample = Value;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.len
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<Value> {
        self.function.map(row.index(), row)
    }
}

/// The argument `location`, with the settings of `Records` among the others.
pub fn records(args: &Args) -> PyResult<Records> {
    type Names = Vec<String>;
    let records = with!(args, Records::open(args.get::<Location>("location")?); format as String, include_hidden?,
        config as String, split as String, all_splits?, hive_partitioning, columns as Names, features as Names,
        features_except as Names, skip_unpaired?, keep_unpaired?, filter_tag as String, page_blocks?, header, delimiter,
        quoting, path_column as String, file_columns as Names, path_suffix as String, plain_table?, root as Location,
        allow_outside_root?, max_inflated_bytes);
    let files = args.get::<Option<Vec<(String, String)>>>("files")?.unwrap_or_default();
    let records =
        files.into_iter().fold(records, |records, (field, pattern)| records.files(field, pattern));
    Ok(match args.get::<Option<(Names, Function)>>("filter")? {
        Some((fields, keep)) => records.filter(fields, move |record| {
            keep.call(vec![record.clone().into()], |kept| Ok(kept.is_truthy()?))
        }),
        None => records,
    })
}

fn generator(args: &Args) -> Outcome<ImageGenerator> {
    let generator = match args.get::<AnyDataset>("source") {
        Ok(AnyDataset::Images(pictures)) => {
            ImageGenerator::over(pictures.par_map(|picture, _| Ok(picture.image)))
        }
        Ok(other) => ImageGenerator::over(
            other.values().par_map(|file, _| EncodedImage::from_value(file.opened()?)),
        ),
        Err(_) => ImageGenerator::open(args.get::<Location>("source")?),
    };
    let generator =
        args.get::<Vec<Output>>("outputs")?.into_iter().fold(generator, ImageGenerator::output);
    Ok(
        with!(args, generator; batch, batch_per_rank, seed, rotation, scale, translate(x, y), flip, decode_options, recursive?, allow_empty?),
    )
}

pub fn source(name: &str, args: &Args) -> Outcome<Value> {
    macro_rules! open {
        ($builder:expr) => {{
            let builder = $builder;
            blocking(args.py(), move || builder.blocking())?
        }};
    }
    let location = |name| args.get::<Location>(name);
    Ok(match name {
        "awaited" => {
            let function: Function = args.get("function")?;
            let fetch = move |index: u64| awaited(&function, vec![index.into()]);
            Dataset::from_async_fn(args.get("length")?, fetch).into()
        }
        "indexed" => {
            Dataset::new(Indexed { len: args.get("length")?, function: RowFunction::new(args)? }).into()
        }
        "folder" => open!(with!(args, ImageFolder::open(location("location")?); unlabeled?)).into(),
        "records" => open!(records(args)?).into(),
        "images" => open!(with!(args, records(args)?.images(); image_field as String, label_field as String, labels_from_folders?,
            labels_as_names?, labels_as_numbers?, classes as Vec<String>, unlabeled?))
        .into(),
        "describe" => {
            let records = records(args)?;
            blocking(args.py(), move || Ok(serde_json::to_string(&block_on(records.describe())?)?))?.into()
        }
        "coco" => open!(with!(args, Coco::open(location("images")?, location("annotations")?); masks?, keypoints?,
            keypoints_with_flip_pairs?, skip_empty?, decode_options))
        .into(),
        "scenes" => {
            let scenes = with!(args, Scenes::open(location("location")?); views, selection);
            open!(scenes.scene_scale(args.get::<Option<f64>>("scene_scale")?)).into()
        }
        "Output" => {
            let output = with!(args, Output::new(args.get("side")?); warp?, affine?, unflipped?, channels, layout, range, seed_shift,
                warp_seed_shift, color_shift);
            Value::handle(args.get::<Vec<Degradation>>("degrade")?.into_iter().fold(output, Output::degrade))
        }
        "generator" => Value::handle(open!(generator(args)?).map_batches(|views| Ok(Value::from(views)))),
        _ => return unknown(name),
    })
}
