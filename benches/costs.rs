//! What the machinery itself costs: `cargo bench --bench costs [overhead|scale|planning|listing]`.

mod heap;

use forebay::{
    Batches, Checkpoint, Cursor, Dataset, DynamicBatches, Epoch, ImageFolder, Result, Sampler,
    Stack, Step,
};

use std::hint::black_box;

use std::time::Instant;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Seconds until `steps` batches have come.
fn seconds<B: Send + 'static>(batches: Batches<B>, steps: usize) -> f64 {
    let (began, mut batches) = (Instant::now(), batches.blocking());
    (0..steps).for_each(|_| drop(black_box(batches.next().unwrap().unwrap())));
    began.elapsed().as_secs_f64()
}

fn overhead() {
    const STEPS: usize = 20_000;
    let numbers: Dataset<i64> = (0..1_000_000).collect();
    let batches = || numbers.clone().shuffle(1).repeat().threads(2);
    let report = |name: &str, run: &dyn Fn() -> f64| {
        let nanos = median((0..5).map(|_| run()).collect()) * 1e9 / (STEPS * 256) as f64;
        println!("{name}: {nanos:.0} ns a sample");
    };
    report("shuffle, batch", &|| seconds(batches().batch(256), STEPS));
    report("shuffle, map, batch, stack", &|| {
        seconds(batches().par_map(|n, _| Ok(n + 1)).batch(256).collate(Stack), STEPS)
    });
}

fn scale() -> Result<()> {
    let batches = |samples| Dataset::from_fn(samples, Ok).shuffle(1).batch(10).threads(2);
    let near_the_end = |samples: u64| -> Result<Checkpoint> {
        let before = batches(samples).start_at_step(samples / 10 * 99 / 100 - 1);
        Ok(before.blocking().next().expect("the step exists")?.checkpoint().clone())
    };
    let sizes = [1000, 1_000_000_000];
    let late = [near_the_end(sizes[0])?, near_the_end(sizes[1])?].map(Some);
    for (name, starts) in [("first batch", [None, None]), ("resume at 99%", late)] {
        let time =
            |which: usize| seconds(batches(sizes[which]).resume(starts[which].clone()), 1) * 1e6;
        let (small, large) = (0..501).map(|_| (time(0), time(1))).unzip();
        let (small, large) = (median(small), median(large));
        println!(
            "{name}: {small:.0} µs of a thousand, {large:.0} µs of a billion ({:.2} times)",
            large / small
        );
    }
    Ok(())
}

/// Each figure is a whole stream's, whose samples cost nothing: an upper bound on its planning.
fn planning() -> Result<()> {
    for samples in [1_000_000, 1_000_000_000] {
        let data = |seed| Dataset::from_fn(samples, Ok).shuffle(seed);
        let dynamic = DynamicBatches::new()
            .pool([0u8, 1, 2, 3])
            .pool([0u16, 1])
            .size_by_table(0, [4, 2, 1, 1]);
        let report = |name: &str, make: &dyn Fn() -> Batches<Vec<u64>>| {
            let run = || {
                let (began, batches) = (Instant::now(), make().repeat().threads(1).blocking());
                let rows: usize = batches.take(2000).map(|batch| batch.unwrap().len()).sum();
                began.elapsed().as_secs_f64() * 1e9 / rows as f64
            };
            let (nanos, (_, [_, peak])) =
                (median((0..5).map(|_| run()).collect()), heap::measure(run));
            println!("{samples} samples, {name}: {nanos:.0} ns a sample, {} kB", peak / 1000);
        };
        let large =
            DynamicBatches::new().pool([0u8, 1, 2, 3]).size_by_table(0, [512, 256, 128, 128]);
        report("dynamic batches of 128 to 512", &|| data(1).sample(large.clone()));
        report("nested algebra", &|| {
            data(1).resize(samples / 2).append(data(2).repeat_each(2)).shuffle(3).batch(256)
        });
        report("a mixture of 10", &|| {
            Dataset::mix((1..=10).map(|n| (data(n), n as f64))).batch(256)
        });
        report("a mixture of 1,000", &|| {
            Dataset::mix((1..=1000).map(|n| (data(n), n as f64))).batch(256)
        });
        if samples == 1_000_000 {
            let weighted = data(1).weighted((0..samples).map(|n| (n % 9) as f64), 1);
            report("weighted", &|| weighted.clone().batch(256));
        }
        data(1).sample(Walked(dynamic)).steps_per_epoch()?;
    }
    Ok(())
}

/// Times a sampler alone, where a stream's cost for each step would hide it.
struct Walked(DynamicBatches);

impl Sampler for Walked {
    fn settings(&self) -> String {
        self.0.settings()
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        self.0.step(epoch, cursor)
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        // Two samples is the mean size of a step.
        let (began, steps) = (Instant::now(), 400_000);
        for step in 0..steps {
            black_box((
                self.step(epoch, Cursor::new(0, step, 2 * step))?,
                epoch.index(2 * step),
                epoch.index(2 * step + 1),
            ));
        }
        let nanos = began.elapsed().as_nanos() / u128::from(2 * steps);
        println!(
            "{} samples, the sampler alone at sizes 4, 2, 1, 1: {nanos} ns a sample",
            epoch.samples()
        );
        self.0.steps(epoch, cursor)
    }
}

fn listing() -> Result<()> {
    let (folder, mut made) = (tempfile::tempdir()?, 0);
    for files in [100_000, 1_000_000] {
        for number in std::mem::replace(&mut made, files)..files {
            let name = format!("n{0:08}/n{0:08}_{number}.JPEG", number % 1000);
            let path = folder.path().join(&name);
            std::fs::create_dir_all(path.parent().expect("it has a class"))?;
            std::fs::File::create(path)?;
        }
        let began = Instant::now();
        let dataset = ImageFolder::open(folder.path()).blocking()?;
        println!("listing {} files: {:.1?}", dataset.samples(), began.elapsed());
    }
    Ok(())
}

fn main() -> Result<()> {
    let chosen = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wanted = |name| chosen.as_deref().is_none_or(|chosen| chosen == name);
    if wanted("overhead") {
        overhead();
    }
    if wanted("scale") {
        scale()?;
    }
    if wanted("planning") {
        planning()?;
    }
    if wanted("listing") {
        listing()?;
    }
    Ok(())
}
