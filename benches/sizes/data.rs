//! Writes each source's files.

use crate::Result;
use crate::bucket::{PICTURE, photo};
use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

const IN_SHARD: usize = 1250;

fn shard(format: &str) -> Result<Vec<u8>> {
    let column: ArrayRef = Arc::new(BinaryArray::from_iter_values([PICTURE; IN_SHARD]));
    let table = RecordBatch::try_from_iter([("image", column)])?;
    let mut groups = (0..IN_SHARD).step_by(125).map(|row| table.slice(row, 125));
    Ok(match format {
        "tar" => {
            let (mut tar, mut header) = (tar::Builder::new(vec![]), tar::Header::new_ustar());
            header.set_size(PICTURE.len() as u64);
            (0..IN_SHARD)
                .try_for_each(|n| tar.append_data(&mut header, format!("{n:08}.jpg"), PICTURE))?;
            tar.into_inner()?
        }
        "parquet" => {
            let mut writer = parquet::arrow::ArrowWriter::try_new(vec![], table.schema(), None)?;
            groups.try_for_each(|group| writer.write(&group).and_then(|()| writer.flush()))?;
            writer.into_inner()?
        }
        _ => {
            let mut writer = arrow_ipc::writer::StreamWriter::try_new(vec![], &table.schema())?;
            groups.try_for_each(|group| writer.write(&group))?;
            writer.into_inner()?
        }
    })
}

/// As in COCO's training set, an image has 7 objects with 30 corners each.
fn annotations(images: u64, json: &mut impl Write) -> Result {
    let (corners, comma) = (["123.45"; 60].join(","), |n| if n == 0 { "" } else { "," });
    write!(json, r#"{{"categories":[{{"id":1}}],"images":["#)?;
    (0..images)
        .try_for_each(|n| write!(json, r#"{}{{"id":{n},"file_name":"{}"}}"#, comma(n), photo(n)))?;
    write!(json, r#"],"annotations":["#)?;
    for n in 0..7 * images {
        let (comma, image) = (comma(n), n / 7);
        write!(
            json,
            r#"{comma}{{"id":{n},"image_id":{image},"category_id":1,"bbox":[0,0,1,1],"segmentation":[[{corners}]]}}"#
        )?;
    }
    Ok(write!(json, "]}}")?)
}

pub fn write(source: &str, samples: u64, folder: &Path) -> Result {
    let create =
        |extension| File::create(folder.join("list").with_extension(extension)).map(BufWriter::new);
    match source {
        "tar" | "parquet" | "arrow" => {
            let (content, path) =
                (shard(source)?, |n: u64| folder.join(format!("{n:05}.{source}")));
            // A file can have only so many links.
            for n in 0..samples / IN_SHARD as u64 {
                if n % 50_000 == 0 {
                    fs::write(path(n), &content)
                } else {
                    fs::hard_link(path(n - 1), path(n))
                }?;
            }
        }
        "csv" | "filter" => {
            let mut file = create("csv")?;
            (0..samples).try_for_each(|n| writeln!(file, "{},class{}", photo(n), n % 1000))?;
        }
        "jsonl" => {
            let mut file = create("jsonl")?;
            (0..samples).try_for_each(|n| {
                writeln!(file, r#"{{"path":"{}","label":{}}}"#, photo(n), n % 1000)
            })?;
        }
        "coco" => annotations(samples, &mut create("json")?)?,
        _ => {}
    }
    Ok(())
}
