//! Gives any bytes to each reader of the project's own, through the public API. An error is a good
//! answer, and a panic is not. fuzz/ uses this too.

use super::fixtures::{Run, corpus, in_memory, read, runs};
use forebay::detection::Coco;
use forebay::scenes::{Scenes, Views};
use forebay::tokens::{Documents, Packing, Tasks, TokenFiles, Vocabulary};
use forebay::{Array, Checkpoint, Dataset, ErrorKind, ImageFolder, Location, Records, Result};
use std::sync::LazyLock;

pub struct Reader {
    pub name: &'static str,
    pub read: fn(&[u8]) -> Result<()>,
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

fn files<const N: usize>(names: [&str; N]) -> Vec<Vec<u8>> {
    names.map(read).into()
}

fn lines(text: &[u8]) -> Vec<Vec<u8>> {
    text.trim_ascii().split(|&byte| byte == b'\n').map(Vec::from).collect()
}

pub const READERS: [Reader; 22] = [
    Reader {
        name: "vocabulary",
        read: vocabulary,
        seeds: || files(["data/vocabulary-2.pkl", "data/vocabulary-5.pkl", "data/tokenizer.json"]),
    },
    Reader {
        name: "tasks",
        read: |bytes| Tasks::load(in_memory("t", &[("t", bytes)])).map(drop),
        seeds: || files(["tasks-v1.json"]),
    },
    Reader { name: "checkpoint", read: checkpoint, seeds: || lines(&read("checkpoints-v1.jsonl")) },
    Reader {
        name: "pattern",
        read: pattern,
        seeds: || lines(b"t-{08..10}.csv\n{t-08,t-{09..10}}.c?v\n**/t-[0-9]*.{csv,}"),
    },
    Reader { name: "tar", read: tar, seeds: || files(["data/shard.tar", "data/shard.tar.gz"]) },
    Reader {
        name: "arrow",
        read: |bytes| records(in_memory("t.arrow", &[("t.arrow", bytes)])),
        seeds: || files(["data/table.arrow", "data/table.feather"]),
    },
    Reader {
        name: "manifest",
        read: manifest,
        seeds: || files(["data/list.csv", "data/list.jsonl"]),
    },
    Reader { name: "coco", read: coco, seeds: || files(["data/coco.json"]) },
    Reader { name: "scene", read: scene, seeds: || files(["data/scene-0.json"]) },
    Reader { name: "listing", read: listing, seeds: || files(["listing-v1"]) },
    Reader { name: "shard_index", read: shard_index, seeds: || files(["shards-v1"]) },
    Reader {
        name: "text",
        read: text,
        seeds: || files(["data/text/0.jsonl", "data/text/1.jsonl.gz"]),
    },
    Reader { name: "token_index", read: token_index, seeds: || files(["tokens-v1"]) },
    Reader {
        name: "token_file",
        read: |bytes| token_rows(&[("t.bin", bytes)]),
        seeds: || files(["data/ids.npy"]),
    },
    Reader {
        name: "megatron",
        read: |bytes| token_rows(&[("t.bin", &read("data/ids.bin")), ("t.idx", bytes)]),
        seeds: || files(["data/ids.idx"]),
    },
    Reader {
        name: "npy",
        read: |bytes| file("t.npy", bytes).and(as_member(bytes)),
        seeds: || {
            files(["data/arrays/fortran.npy", "data/arrays/structured.npy", "data/arrays/v3.npy"])
        },
    },
    Reader {
        name: "npz",
        read: |bytes| file("t.npz", bytes),
        seeds: || files(["data/arrays/plain.npz", "data/arrays/packed.npz"]),
    },
    Reader {
        name: "safetensors",
        read: |bytes| file("t.safetensors", bytes),
        seeds: || files(["data/arrays/tensors.safetensors"]),
    },
    Reader {
        name: "idx",
        read: |bytes| file("t-ubyte", bytes),
        seeds: || {
            vec![
                b"\0\0\x0b\x02\0\0\0\x02\0\0\0\x01abcd".into(),
                read("data/arrays/mnist/t10k-images-idx3-ubyte.gz"),
            ]
        },
    },
    Reader {
        name: "mds",
        read: |bytes| file("t.mds", bytes),
        seeds: || files(["data/arrays/mds/shard.00000.mds", "data/arrays/mds/shard.00002.mds"]),
    },
    Reader {
        name: "zip",
        read: |bytes| file("t.zip", bytes),
        seeds: || files(["data/arrays/files.zip", "data/arrays/streamed.zip"]),
    },
    Reader { name: "array_index", read: array_index, seeds: || files(["shards-v2-arrays"]) },
];

impl Reader {
    /// Whether the bytes were accepted.
    pub fn check(&self, bytes: &[u8]) -> bool {
        calm((self.read)(bytes)).is_ok()
    }
}

/// forebay turns a panic on its threads into an error.
fn calm(outcome: Result<()>) -> Result<()> {
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Panic, "{error}"))
}

fn drain<T: Send + 'static>(dataset: Dataset<T>) -> Result<()> {
    calm(dataset.threads(1).blocking().take(20).try_for_each(|sample| sample.map(drop)))
}

fn records(location: Location) -> Result<()> {
    let records = Records::open(location).blocking()?.par_map(|record, _| record.to_json());
    drain(records.clone()).and(drain(records.shuffle_blocks(1)))
}

fn file(name: &str, bytes: &[u8]) -> Result<()> {
    records(in_memory(name, &[(name, bytes)]))
}

/// A `.npy` file as one field of a sample. Any error there is a good answer.
fn as_member(bytes: &[u8]) -> Result<()> {
    let samples = Records::open(in_memory("", &[("t.npy", bytes)])).format("files").blocking()?;
    drain(samples.par_map(|record, _| Ok(record.get::<Array<f32>>("npy").is_ok())))
}

/// The files that tests/frozen/shards-v2-arrays indexes.
pub const INDEXED_ARRAYS: [&str; 6] = [
    "fortran.npy",
    "packed.npz",
    "tensors.safetensors",
    "files.zip",
    "t10k-images-idx3-ubyte.gz",
    "shard.00000.mds",
];

pub fn indexed_array(name: &str) -> Vec<u8> {
    let folder =
        [("t10k", "mnist/"), ("shard", "mds/")].into_iter().find(|own| name.starts_with(own.0));
    read(&format!("data/arrays/{}{name}", folder.map_or("", |own| own.1)))
}

fn array_index(bytes: &[u8]) -> Result<()> {
    let index = sealed(bytes);
    let each = INDEXED_ARRAYS.map(|name| {
        records(in_memory(name, &[(name, &indexed_array(name)), (".forebay/shards", &index)]))
    });
    each.map(calm).into_iter().collect()
}

/// The photos lie in `folder`, beside `more`.
fn with_photos(name: &str, folder: &str, more: (&str, &[u8])) -> Location {
    const NAMES: [&str; 6] =
        ["cat/0.png", "cat/1.png", "cat/2.png", "dog/3.png", "dog/4.png", "dog/5.jpg"];
    static PHOTOS: LazyLock<[Vec<u8>; 6]> =
        LazyLock::new(|| NAMES.map(|name| read(&format!("data/photos/{name}"))));
    let names = NAMES.map(|name| format!("{folder}{name}"));
    let photos = names.iter().map(String::as_str).zip(PHOTOS.iter().map(Vec::as_slice));
    in_memory(name, &photos.chain([more]).collect::<Vec<_>>())
}

/// Mends the checksum, which would otherwise keep every change from the parser.
fn sealed(bytes: &[u8]) -> Vec<u8> {
    let content = &bytes[..bytes.len().saturating_sub(8)];
    [content, &xxhash_rust::xxh3::xxh3_64(content).to_le_bytes()].concat()
}

fn vocabulary(bytes: &[u8]) -> Result<()> {
    let vocabulary = Vocabulary::from_bytes(bytes)?;
    assert!(vocabulary.iter().all(|(token, id)| id >= 0 && vocabulary.id(token) == Some(id)));
    Ok(())
}

/// The input is a line of checkpoints-v1.jsonl, so that the checkpoint meets its own sampler.
fn checkpoint(bytes: &[u8]) -> Result<()> {
    thread_local!(static RUNS: Vec<(&'static str, Run)> = runs());
    let text = String::from_utf8_lossy(bytes);
    let (name, rest) = text.split_once("\"checkpoint\":").unwrap_or(("", &text));
    let checkpoint: Checkpoint = rest.split(",\"following\"").next().unwrap().parse()?;
    assert_eq!(checkpoint.to_string().parse::<Checkpoint>()?, checkpoint);
    RUNS.with(|runs| {
        let run = runs.iter().find(|run| name.contains(run.0)).unwrap_or(&runs[0]);
        run.1(Some(checkpoint)).take(2).try_for_each(|step| step.map(drop))
    })
}

fn pattern(bytes: &[u8]) -> Result<()> {
    let files = ["t-08.csv", "t-09.csv", "t-10.csv"].map(|name| (name, &b"a,b\n1,2"[..]));
    Records::open(in_memory(&String::from_utf8_lossy(bytes), &files)).blocking().map(drop)
}

fn tar(bytes: &[u8]) -> Result<()> {
    let mut bytes = bytes.to_vec();
    for header in
        bytes.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..].starts_with(b"ustar"))
    {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().map(|&byte| u32::from(byte)).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    let name = if bytes.starts_with(&[0x1f]) { "t.tar.gz" } else { "t.tar" };
    records(in_memory(name, &[(name, &bytes)]))
}

fn manifest(bytes: &[u8]) -> Result<()> {
    let name = if bytes.starts_with(b"{") { "t.jsonl" } else { "t.csv" };
    records(with_photos(name, "photos/", (name, bytes)))
}

fn coco(bytes: &[u8]) -> Result<()> {
    let [images, file] =
        ["photos", "t.json"].map(|name| with_photos(name, "photos/", ("t.json", bytes)));
    let coco = Coco::open(images, file);
    coco.clone().masks().blocking().and_then(drain).and(coco.keypoints().blocking().and_then(drain))
}

fn scene(bytes: &[u8]) -> Result<()> {
    drain(
        Scenes::open(with_photos("", "photos/", ("t.json", bytes)))
            .views(Views::new(3, 2))
            .blocking()?,
    )
}

fn listing(bytes: &[u8]) -> Result<()> {
    drain(ImageFolder::open(with_photos("", "", (".forebay/listing", &sealed(bytes)))).blocking()?)
}

fn shard_index(bytes: &[u8]) -> Result<()> {
    let index = sealed(bytes);
    let each = ["shard.tar", "shard.tar.gz", "table.arrow"].map(|name| {
        records(in_memory(
            name,
            &[(name, &read(&format!("data/{name}"))), (".forebay/shards", &index)],
        ))
    });
    each.map(calm).into_iter().collect()
}

/// Whatever has been indexed must then be read, since nothing has changed.
fn text(bytes: &[u8]) -> Result<()> {
    let text = |name| corpus(in_memory(name, &[(name, bytes)])).keep_remainder();
    let paragraphs = text("t.txt").documents(Documents::Paragraphs).skip_bad_documents();
    let fitted = text("t.jsonl").packing(Packing::BestFit(900)).skip_bad_documents();
    let [.., strict] = [paragraphs, fitted, text("t.jsonl")]
        .map(|text| calm(text.threads(1).blocking().map(|rows| drain(rows.shuffle(1)).unwrap())));
    strict
}

/// The frozen text, and a published index of it.
pub fn with_token_index(index: Option<&[u8]>) -> Location {
    let shards = ["0.jsonl", "1.jsonl.gz", "2.jsonl.gz"]
        .map(|name| (name, read(&format!("data/text/{name}"))));
    let shards = shards.iter().map(|(name, bytes)| (*name, &bytes[..]));
    in_memory(
        "",
        &Vec::from_iter(
            shards.chain(index.map(|index| (".forebay/tokens/dabbc065d236abc2", index))),
        ),
    )
}

fn token_index(bytes: &[u8]) -> Result<()> {
    let rows = corpus(with_token_index(Some(&sealed(bytes)))).threads(1).blocking()?;
    drain(rows.clone()).and(drain(rows.shuffle(1)))
}

fn token_rows(files: &[(&str, &[u8])]) -> Result<()> {
    let files = TokenFiles::open(in_memory("t.bin", files), 7).keep_remainder();
    drain(files.clone().blocking()?).and(drain(files.end_token(0).blocking()?.shuffle_blocks(1)))
}
