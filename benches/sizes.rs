//! Each source at a usual size and at ten times that:
//! `cargo bench --features parquet --bench sizes [SOURCE]`. It needs 15 GB of memory.

mod heap;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use forebay::detection::Coco;
use forebay::object_store::{
    self as store, ObjectStore, ObjectStoreExt, memory::InMemory, path::Path,
};
use forebay::scenes::{Scenes, Views};
use forebay::tokens::{Lengths, Packing, Sequence};
use forebay::{Dataset, ImageFolder, Location, Records};
use futures::stream::{self, BoxStream, StreamExt};
use std::fmt::Write;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// A bucket of any number of objects, of which all with one extension have the same content.
#[derive(Debug)]
struct Simulated {
    contents: InMemory,
    count: u64,
    name: fn(u64) -> String,
}

impl std::fmt::Display for Simulated {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("simulated")
    }
}

fn extension(name: &Path) -> Path {
    name.extension().unwrap_or("none").into()
}

#[async_trait::async_trait]
impl ObjectStore for Simulated {
    async fn get_opts(
        &self,
        name: &Path,
        options: store::GetOptions,
    ) -> store::Result<store::GetResult> {
        self.contents.get_opts(&extension(name), options).await
    }

    fn list(&self, _: Option<&Path>) -> BoxStream<'static, store::Result<store::ObjectMeta>> {
        let (name, contents, count) = (self.name, self.contents.clone(), self.count);
        let first =
            async move { contents.head(&extension(&name(0).into())).await.expect("it was put") };
        let like = move |first: store::ObjectMeta| {
            stream::iter(0..count)
                .map(move |n| Ok(store::ObjectMeta { location: name(n).into(), ..first.clone() }))
        };
        stream::once(first).flat_map(like).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> store::Result<store::ListResult> {
        self.contents.list_with_delimiter(prefix).await
    }

    async fn put_opts(
        &self,
        name: &Path,
        bytes: store::PutPayload,
        options: store::PutOptions,
    ) -> store::Result<store::PutResult> {
        self.contents.put_opts(name, bytes, options).await
    }

    async fn put_multipart_opts(
        &self,
        name: &Path,
        options: store::PutMultipartOptions,
    ) -> store::Result<Box<dyn store::MultipartUpload>> {
        self.contents.put_multipart_opts(name, options).await
    }

    fn delete_stream(
        &self,
        names: BoxStream<'static, store::Result<Path>>,
    ) -> BoxStream<'static, store::Result<Path>> {
        self.contents.delete_stream(names)
    }

    async fn copy_opts(
        &self,
        from: &Path,
        to: &Path,
        options: store::CopyOptions,
    ) -> store::Result<()> {
        self.contents.copy_opts(from, to, options).await
    }
}

const PICTURE: &[u8] = b"P5 2 2 255 abcd";
const IN_SHARD: usize = 1250;

fn photo(n: u64) -> String {
    format!("n{0:08}/n{0:08}_{n}.jpg", n % 1000)
}

/// Gives the location of any name in the bucket.
fn bucket(
    count: u64,
    name: fn(u64) -> String,
    (kind, content): (&str, Vec<u8>),
) -> Result<impl Fn(&str) -> Location + use<>> {
    let contents = InMemory::new();
    for (kind, content) in [("jpg", PICTURE.into()), (kind, content)] {
        futures::executor::block_on(contents.put(&kind.into(), content.into()))?;
    }
    let store = Arc::new(Simulated { contents, count, name });
    Ok(move |name: &str| Location::in_store(store.clone(), name))
}

fn report<T: Send + 'static>(
    name: &str,
    open: impl FnOnce() -> forebay::Result<Dataset<T>>,
) -> Result {
    let began = Instant::now();
    let (dataset, bytes) = heap::measure(open);
    let (opening, dataset, [kept, peak]) =
        (began.elapsed(), dataset?, bytes.map(|bytes| bytes / 1_000_000));
    let (samples, began) = (dataset.samples(), Instant::now());
    let late = dataset.shuffle_blocks(1).batch(256).start_at_step(samples / 256 * 99 / 100);
    late.blocking().next().ok_or("there is no batch")??;
    println!(
        "{name}, {samples} samples: opens in {opening:.1?}, keeps {kept} MB, {peak} MB at the peak; a batch at 99% in {:.0?}",
        began.elapsed()
    );
    Ok(())
}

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
fn annotations(images: u64) -> Result<Vec<u8>> {
    let (mut json, corners) =
        (String::from(r#"{"categories":[{"id":1}],"images":["#), ["123.45"; 60].join(","));
    (0..images).try_for_each(|n| write!(json, r#"{{"id":{n},"file_name":"{}"}},"#, photo(n)))?;
    json.replace_range(json.len() - 1.., r#"],"annotations":["#);
    for n in 0..7 * images {
        write!(
            json,
            r#"{{"id":{n},"image_id":{},"category_id":1,"bbox":[0,0,1,1],"segmentation":[[{corners}]]}},"#,
            n / 7
        )?;
    }
    json.replace_range(json.len() - 1.., "]}");
    Ok(json.into())
}

fn measure(source: &str, times: u64) -> Result {
    let (photos, shards) = (1_280_000 * times, 1024 * times);
    let records = |location: Location| report(source, || Records::open(location).blocking());
    let sharded = |name| records(bucket(shards, name, (source, shard(source)?))?(""));
    let listed = |rows: String| {
        records(bucket(photos, photo, (source, rows.into()))?(&format!("list.{source}")))
    };
    match source {
        "folder" => {
            let at = bucket(photos, photo, ("jpg", PICTURE.into()))?;
            report(source, || ImageFolder::open(at("")).blocking())
        }
        "tar" => sharded(|n| format!("{n:05}.tar")),
        "parquet" => sharded(|n| format!("{n:05}.parquet")),
        "arrow" => sharded(|n| format!("{n:05}.arrow")),
        "csv" => listed((0..photos).map(|n| format!("{},{}\n", photo(n), n % 1000)).collect()),
        "jsonl" => listed(
            (0..photos)
                .map(|n| format!("{{\"path\":\"{}\",\"label\":{}}}\n", photo(n), n % 1000))
                .collect(),
        ),
        "coco" => {
            let at = bucket(118_000 * times, photo, ("json", annotations(118_000 * times)?))?;
            report(source, || Coco::open(at(""), at("objects.json")).masks().blocking())
        }
        "scenes" => {
            let frame = r#"{"file_path":"0.jpg","fx":1,"fy":1,"cx":1,"cy":1,"w2c":[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]}"#;
            let scene = format!(r#"{{"frames":[{}]}}"#, [frame; 100].join(","));
            let at =
                bucket(70_000 * times, |n| format!("{n:08}/cameras.json"), ("json", scene.into()))?;
            report(source, || Scenes::open(at("")).views(Views::new(6, 2)).blocking())
        }
        _ => report(source, || {
            let (count, length) = (10_000_000 * times, |n| 100 + (n * 7919 % 1900) as u32);
            let sequences =
                Dataset::from_fn(count, move |n| Ok(Sequence::new(vec![1u16; length(n) as usize])));
            Ok(sequences.pack(Lengths::new((0..count).map(length)), Packing::BestFit(4096)))
        }),
    }
}

fn main() -> Result {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let [source, times] = &arguments[..] {
        return measure(source, times.parse()?);
    }
    // A process each, because a dataset is freed in the background.
    for source in ["folder", "tar", "parquet", "arrow", "csv", "jsonl", "coco", "scenes", "packs"] {
        for times in
            ["1", "10"].into_iter().filter(|_| arguments.iter().all(|chosen| chosen == source))
        {
            let status = Command::new(std::env::current_exe()?).args([source, times]).status()?;
            status.success().then_some(()).ok_or(source)?;
        }
    }
    Ok(())
}
