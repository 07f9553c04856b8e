//! The files of tests/frozen, and runs of every kind over them. fuzz/ uses this too.

use super::counting::Counting;
use forebay::detection::Coco;
use forebay::generator::{ImageGenerator, Output};
use forebay::object_store::{ObjectStoreExt, memory::InMemory};
use forebay::prior::{Bag, Mlp, PriorLoader, Split};
use forebay::rand::Rng;
use forebay::scenes::{Scenes, Views};
use forebay::tokens::{Corpus, LengthGrouped, Lengths, Pack, Packing, TokenBudget, TokenFiles};
use forebay::{
    AspectBuckets, Batch, Batches, Block, BlockShuffle, Checkpoint, Dataset, DynamicBatches,
    ImageFolder, Location, Pool, Rank, Records, Resolution, Result, Row, Rows, Schedule, Source,
    Tail,
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub fn frozen(name: &str) -> PathBuf {
    let mut folders =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|root| root.join("tests/frozen"));
    folders.find(|folder| folder.is_dir()).unwrap().join(name)
}

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(frozen(name)).expect(name)
}

/// `name` within a store in memory that holds `files`.
pub fn in_memory(name: &str, files: &[(&str, &[u8])]) -> Location {
    let store = InMemory::new();
    for &(name, bytes) in files {
        forebay::futures::executor::block_on(store.put(&name.into(), bytes.to_vec().into()))
            .unwrap();
    }
    Location::in_store(Arc::new(store), name)
}

/// Each step's checkpoint, and what it holds in words.
pub type Steps = Box<dyn Iterator<Item = Result<(Checkpoint, String)>>>;
pub type Run = Box<dyn Fn(Option<Checkpoint>) -> Steps>;

fn run<B: Send + 'static>(
    batches: impl Fn() -> Batches<B> + 'static,
    content: fn(&Batch<B>) -> String,
) -> Run {
    Box::new(move |checkpoint| {
        Box::new(batches().epochs(3).threads(1).resume(checkpoint).blocking().map(move |batch| {
            let batch = batch?;
            let keys = batch
                .keys()
                .zip(batch.padding())
                .map(|(key, &padding)| key + if padding { "*" } else { "" });
            let keys = keys.collect::<Vec<_>>().join(" ");
            Ok((batch.checkpoint().clone(), format!("{keys} | {}", content(&batch))))
        }))
    })
}

/// With a draw from each row's generator, on which all augmentation depends.
fn drawing<T: Send + 'static>(
    dataset: Dataset<T>,
    batched: impl Fn(Dataset<u64>) -> Batches<Vec<u64>> + 'static,
) -> Run {
    let draws = dataset.par_map(|_, row| Ok(row.rng().next_u64() % 1000));
    run(move || batched(draws.clone()), |batch| format!("{:?}", **batch))
}

/// A run for each kind of sampler, order and source.
pub fn runs() -> Vec<(&'static str, Run)> {
    let (data, numbers) = (|name| frozen("data").join(name), |count| Dataset::from_fn(count, Ok));
    let records = |name| Records::open(data(name)).blocking().unwrap();
    let lengths = || Lengths::new((0..20).map(|n| 1 + n * 7 % 11));
    let blocks = BlockShuffle::new(7).lanes(2).window_bytes(4096);
    let (three, two) = (|rows: Dataset<u64>| rows.batch(3), |rows: Dataset<u64>| rows.batch(2));
    let (tall, wide) = (Resolution::new(8, 4), Resolution::new(4, 8));
    let dynamic =
        DynamicBatches::new().pool(Pool::new([tall, wide]).weights([3.0, 1.0])).pool([1u8, 2, 3]);
    let dynamic = dynamic.size_by_table(0, [2, 5]);
    let pictures = (0..20).map(|n| Resolution::new(10 + n, 30 - n));
    let buckets = AspectBuckets::new([tall, wide], pictures, 3).unwrap();
    let packs = |packing| {
        let sequences = records("table.parquet").sequences("ids");
        let packs = sequences.clone().pack(Lengths::of(&sequences).unwrap(), packing).shuffle(7);
        run(
            move || packs.clone().batch(2),
            |batch| {
                let segments = batch.iter().flat_map(|pack| pack.segments());
                format!("{:?}", segments.map(|segment| segment.tokens.to_vec()).collect::<Vec<_>>())
            },
        )
    };
    let scenes = Scenes::open(data("scene-*.json")).views(Views::new(2, 1)).blocking().unwrap();
    let priors = PriorLoader::new(
        Bag::with_probabilities(vec![Box::new(Bag::tabpfn()), Box::new(Mlp::new())], [0.7, 0.3])
            .group_size(1),
    )
    .rows_between(8..=16)
    .features(2)
    .batch(2);
    let priors = priors.dynamic_batch(1.0).split(Split::uniform(1..8)).steps_per_epoch(4).seed(7);
    let generator =
        ImageGenerator::open(data("photos")).recursive().output(Output::new(4)).batch(4).seed(7);
    let mixture = Dataset::mix([
        (numbers(5).shuffle(1), 0.7),
        (records("shard.tar").par_map(|_, _| Ok(0)), 0.3),
    ]);
    let joined = numbers(4).repeat_each(2).append(numbers(9).resize(5)).subset(1..12);
    vec![
        ("in order", drawing(numbers(10), three)),
        ("padded", drawing(numbers(10).shuffle(7).tag("v1"), |rows| rows.batch(4).tail(Tail::Pad))),
        (
            "per rank",
            drawing(numbers(2000).shuffle(7).rank(Rank::new(1, 2).unwrap()), |rows| {
                rows.batch_per_rank(2)
            }),
        ),
        ("dynamic", drawing(numbers(20).shuffle(7), move |rows| rows.sample(dynamic.clone()))),
        (
            "aspect buckets",
            drawing(numbers(20).shuffle(7), move |rows| rows.sample(buckets.clone())),
        ),
        (
            "length grouped",
            drawing(numbers(20).shuffle(7), move |rows| {
                rows.sample(LengthGrouped::new(lengths(), 3))
            }),
        ),
        (
            "token budget",
            drawing(numbers(20).shuffle(7), move |rows| {
                rows.sample(TokenBudget::new(lengths(), 24))
            }),
        ),
        ("split packs", packs(Packing::Split(8))),
        ("best-fit packs", packs(Packing::BestFit(12))),
        ("mixture", drawing(mixture.resize(10), three)),
        ("weighted", drawing(numbers(10).weighted((0..10).map(f64::from), 7), three)),
        ("balanced", drawing(numbers(9).balanced(&[5, 5, 5, 5, 5, 1, 1, 2, 5], 7), three)),
        ("holdout", drawing(numbers(20).holdout(0.4, 7).unwrap().0.shuffle(7), three)),
        ("joined", drawing(joined.shuffle(7), three)),
        ("pairs", drawing(numbers(9).shuffle(1).pair(numbers(9).shuffle(2)), three)),
        ("folder", drawing(ImageFolder::open(data("photos")).blocking().unwrap().shuffle(7), two)),
        (
            "tar blocks",
            drawing(records("shard.{tar,tar.gz}").shuffle_blocks(blocks), |rows| rows.batch(4)),
        ),
        ("parquet blocks", drawing(records("table.parquet").shuffle_blocks(blocks), two)),
        ("arrow blocks", drawing(records("table.arrow").shuffle_blocks(7), three)),
        ("csv", drawing(records("list.csv").shuffle(7), two)),
        ("json lines", drawing(records("list.jsonl").shuffle(7), two)),
        (
            "coco",
            drawing(
                Coco::open(data("photos"), data("coco.json")).blocking().unwrap().shuffle(7),
                |rows| rows.batch(1),
            ),
        ),
        (
            "scenes",
            run(
                move || scenes.clone().repeat_each(2).shuffle(7).batch(1),
                |batch| {
                    let frames = batch[0].inputs.iter().chain(&batch[0].targets);
                    format!("{:?}", frames.map(|frame| frame.index).collect::<Vec<_>>())
                },
            ),
        ),
        // Their values may differ in the last digits between processors.
        (
            "priors",
            run(
                move || priors.clone().build().unwrap(),
                |batch| {
                    let choices: Vec<_> =
                        batch.origins.iter().map(|origin| &origin.choices).collect();
                    format!("{:?} {:?} {choices:?}", batch.x.shape(), batch.split)
                },
            ),
        ),
        ("generator", run(move || generator.clone().blocking().unwrap(), |_| String::new())),
    ]
}

/// Forty blocks of ten samples, which claim to take 64 MiB each.
struct Heavy;

impl Source for Heavy {
    type Sample = u64;
    type Fetched = ();

    fn len(&self) -> u64 {
        400
    }

    fn blocks(&self) -> Vec<Block> {
        vec![Block::new(10, 64 << 20); 40]
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<u64> {
        Ok(row.index())
    }
}

/// A run for each order that differs between checkpoints of version 1 and of version 2.
pub fn revised_runs() -> Vec<(&'static str, Run)> {
    let (numbers, three) =
        (|count| Dataset::from_fn(count, Ok), |rows: Dataset<u64>| rows.batch(3));
    let appended = || numbers(12).shuffle(1).append(numbers(8).shuffle(2));
    let classes: Vec<_> = (0..20).map(|n| n % 5 == 0).collect();
    let lengths = || Lengths::new((0..20).map(|n| 1 + n * 7 % 11));
    let buckets = |count| {
        let pictures = (0..count).map(|n| Resolution::new(10 + n % 20, 30 - n % 20));
        let buckets = [Resolution::new(8, 4), Resolution::new(4, 8)];
        let sampler = AspectBuckets::new(buckets, pictures, 3).unwrap();
        move |rows: Dataset<u64>| rows.sample(sampler.clone())
    };
    let budget = move |rows: Dataset<u64>| rows.sample(TokenBudget::new(lengths(), 24));
    let grouped = move |rows: Dataset<u64>| rows.sample(LengthGrouped::new(lengths(), 3));
    let heavy = || [1, 2, 3].map(|seed| Dataset::new(Heavy).shuffle_blocks(seed));
    vec![
        ("weighted", drawing(appended().weighted((0..20).map(f64::from), 7), three)),
        ("balanced", drawing(appended().balanced(&classes, 7), three)),
        ("subset", drawing(appended().subset((0..20).step_by(2)), three)),
        ("token budget", drawing(numbers(20).balanced(&classes, 7), budget)),
        ("length grouped", drawing(appended(), grouped)),
        ("buckets", drawing(numbers(20).balanced(&classes, 7), buckets(20))),
        ("buckets in blocks", drawing(Dataset::new(Heavy).shuffle_blocks(7), buckets(400))),
        ("held out", drawing(numbers(20).shuffle(7).holdout(0.5, 7).unwrap().1, three)),
        ("mixed windows", drawing(Dataset::mix(heavy().map(|part| (part, 1.0))).resize(99), three)),
        ("concatenated windows", drawing(Dataset::concatenate(heavy()), three)),
    ]
}

pub fn corpus(location: impl Into<Location>) -> Corpus {
    Records::open(location).text(Counting::default()).end_token(0).packing(Packing::Split(900))
}

/// Runs on raw text, on files of tokens, and under a schedule.
pub fn text_runs() -> Vec<(&'static str, Run)> {
    let text = || corpus(frozen("data/text"));
    let hooked = text().rewrite("v1", 7, |document| {
        document.ids.truncate(1 + document.rng.next_u32() as usize % 2000);
        document.ids[0] = document.epoch_rng.next_u32();
        Ok(())
    });
    let [rows, fitted, hooked] =
        [text(), text().begin_token(1).packing(Packing::BestFit(900)), hooked]
            .map(|text| text.blocking().unwrap());
    let ids = TokenFiles::open(frozen("data/ids.bin"), 4).blocking().unwrap();
    // Each segment's first id, and its length.
    let content = |batch: &Batch<Vec<Pack>>| {
        let segments = batch.iter().flat_map(|pack| pack.segments());
        format!(
            "{:?}",
            Vec::from_iter(segments.map(|one| (one.tokens.to_vec()[0], one.tokens.len())))
        )
    };
    let batched = |rows: Dataset<Pack>| run(move || rows.clone().batch(3), content);
    let blocks = BlockShuffle::new(7).lanes(3).window_bytes(400_000);
    let parts = [rows.clone().shuffle(1), fitted.clone(), ids.clone().shuffle(2)];
    let schedule = Schedule::new([3.0, 1.0, 0.0]).ramp(1..5, [1.0, 1.0, 3.0]);
    vec![
        ("text in order", batched(rows.clone())),
        ("text", batched(rows.clone().shuffle(7))),
        ("text in lanes", batched(rows.shuffle_blocks(blocks))),
        ("text by best fit", batched(fitted.shuffle_blocks(blocks))),
        ("text with a hook", batched(hooked.shuffle_blocks(blocks))),
        ("files of tokens", batched(ids.shuffle_blocks(7))),
        ("schedule", run(move || Batches::mix(parts.clone(), &schedule, 4), content)),
    ]
}

/// Runs over arrays, archives and groups of files, with repeats, and with a stated total of rows.
pub fn array_runs() -> Vec<(&'static str, Run)> {
    let open = |name| Records::open(frozen("data/arrays").join(name));
    let in_blocks = |records: Records| {
        drawing(records.blocking().unwrap().shuffle_blocks(BlockShuffle::new(7).lanes(2)), |rows| {
            rows.batch(2)
        })
    };
    let numbers = || Dataset::from_fn(2000, Ok).shuffle(7);
    vec![
        ("npy", in_blocks(open("columns").split("train"))),
        ("npz", in_blocks(open("packed.npz"))),
        ("safetensors", in_blocks(open("tensors.safetensors"))),
        ("idx", in_blocks(open("mnist").split("test"))),
        ("mds", in_blocks(open("mds-gz"))),
        ("zip", in_blocks(open("files.zip"))),
        ("files", in_blocks(Records::open(frozen("data/photos")).format("files"))),
        (
            "repeated",
            drawing(numbers(), |rows| rows.sample(forebay::RepeatedAugmentation::new(4, 3))),
        ),
        (
            "stated rows",
            drawing(numbers().rank(Rank::new(1, 2).unwrap()), |rows| rows.batch_per_rank(3)),
        ),
    ]
}
