//! Trains a small prior-fitted network on the GP prior, and compares it with the exact posterior.
//!
//!     scripts/with-libtorch cargo run --release --features tch,prior --example train_pfn

use forebay::Result;
use forebay::prior::{Gp, PriorLoader, Split, Tables};
use forebay::tch::nn::{self, Module, OptimizerConfig};
use forebay::tch::{self, Device, Kind, Tensor};

const WIDTH: i64 = 64;
const HEADS: i64 = 4;
const WAVES: i64 = 12;
const STEPS: u64 = 1500;
/// The prior's variance, lengthscale and noise.
const KERNEL: [f64; 3] = [0.1, 0.1, 0.1];

/// Every row attends to the context, and to nothing else.
struct Block {
    norm: nn::LayerNorm,
    attention: [nn::Linear; 4],
    mlp: nn::Sequential,
}

impl Block {
    fn new(path: &nn::Path) -> Self {
        let linear = |name: &str, from, to| nn::linear(path / name, from, to, Default::default());
        let norm = |name: &str| nn::layer_norm(path / name, vec![WIDTH], Default::default());
        let mlp = nn::seq()
            .add(norm("second"))
            .add(linear("up", WIDTH, 2 * WIDTH))
            .add_fn(|x| x.gelu("none"));
        let attention = ["query", "key", "value", "out"].map(|name| linear(name, WIDTH, WIDTH));
        Self { norm: norm("first"), attention, mlp: mlp.add(linear("down", 2 * WIDTH, WIDTH)) }
    }

    fn forward(&self, rows: &Tensor, split: i64) -> Tensor {
        let ([query, key, value, out], normed) = (&self.attention, self.norm.forward(rows));
        let (context, heads) =
            (normed.narrow(1, 0, split), |x: Tensor| x.unflatten(2, [HEADS, -1]).transpose(1, 2));
        let scores =
            heads(query.forward(&normed)).matmul(&heads(key.forward(&context)).transpose(2, 3));
        let seen = (scores / ((WIDTH / HEADS) as f64).sqrt())
            .softmax(-1, Kind::Float)
            .matmul(&heads(value.forward(&context)));
        let rows = rows + out.forward(&seen.transpose(1, 2).flatten(2, 3));
        self.mlp.forward(&rows) + rows
    }
}

/// One step's datasets, with the batch axis first.
struct Task {
    x: Tensor,
    /// For the context.
    y: Tensor,
    /// For the queries.
    target: Tensor,
    split: i64,
    queries: i64,
}

impl Task {
    fn new(batch: &Tables<Tensor>) -> Self {
        let split = batch.split.expect("the loader draws one") as i64;
        let (queries, column) =
            (batch.x.size()[0] - split, |y: &Tensor| y.transpose(0, 1).unsqueeze(2));
        let (y, target) = (
            column(&batch.y).narrow(1, 0, split),
            column(&batch.target_y).narrow(1, split, queries),
        );
        Self { x: batch.x.transpose(0, 1), y, target, split, queries }
    }

    fn error(&self, guess: &Tensor) -> Tensor {
        (guess - &self.target).square().mean(Kind::Float)
    }

    fn posterior_mean(&self) -> Tensor {
        let ([variance, lengthscale, noise], context) = (KERNEL, self.x.narrow(1, 0, self.split));
        let kernel =
            (((&self.x - context.transpose(1, 2)) / lengthscale).square() / -2.0).exp() * variance;
        let noisy = kernel.narrow(1, 0, self.split)
            + Tensor::eye(self.split, (Kind::Float, self.x.device())) * noise;
        kernel
            .narrow(1, self.split, self.queries)
            .matmul(&Tensor::linalg_solve(&noisy, &self.y, true))
    }
}

fn main() -> Result<()> {
    tch::manual_seed(0);
    let device = Device::cuda_if_available();
    let variables = nn::VarStore::new(device);
    let root = variables.root();
    let embed = nn::linear(&root / "embed", 2 * WAVES + 2, WIDTH, Default::default());
    let (blocks, head) = (
        [0, 1].map(|n| Block::new(&(&root / n))),
        nn::linear(&root / "head", WIDTH, 1, Default::default()),
    );
    let predict = |task: &Task| {
        // Waves of x make it easy to attend to what is near.
        let angles = &task.x * Tensor::arange_start(1, WAVES + 1, (Kind::Float, device)) * 2.0;
        let known = Tensor::cat(&[&task.y * 3.0, task.y.ones_like()], 2).constant_pad_nd([
            0,
            0,
            0,
            task.queries,
        ]);
        let rows = embed.forward(&Tensor::cat(&[angles.sin(), angles.cos(), known], 2));
        let rows = blocks.iter().fold(rows, |rows, block| block.forward(&rows, task.split));
        head.forward(&rows.narrow(1, task.split, task.queries)) / 3.0
    };

    let prior =
        Gp::new().variance(KERNEL[0]).lengthscale(KERNEL[1]).noise(KERNEL[2]).noiseless_targets();
    let loader =
        PriorLoader::new(prior).rows(60).features(1).batch(32).split(Split::uniform(10..50));
    let mut optimizer = nn::Adam::default().build(&variables, 0.0)?;
    for batch in loader.clone().steps_per_epoch(STEPS).build()?.prefetch_to(device, 2).blocking() {
        let batch = batch?;
        let (task, done) = (Task::new(&batch), (batch.step() + 1) as f64 / STEPS as f64);
        let error = task.error(&predict(&task));
        optimizer.set_lr(3e-3 * (20.0 * done).min(1.0 - done));
        optimizer.backward_step_clip_norm(&error, 1.0);
        if batch.step() % 250 == 0 {
            println!("step {}: squared error {:.4}", batch.step(), error.double_value(&[]));
        }
    }

    let mut errors = [0.0; 3];
    for batch in loader.seed(1).steps_per_epoch(100).build()?.prefetch_to(device, 2).blocking() {
        let task = Task::new(&*batch?);
        let guesses =
            [task.target.zeros_like(), tch::no_grad(|| predict(&task)), task.posterior_mean()];
        errors
            .iter_mut()
            .zip(guesses)
            .for_each(|(mean, guess)| *mean += task.error(&guess).double_value(&[]) / 100.0);
    }
    let [prior_mean, network, posterior] = errors;
    println!(
        "squared error on new datasets: prior mean {prior_mean:.4}, network {network:.4}, exact posterior {posterior:.4}"
    );
    println!(
        "the network closes {:.0}% of the gap",
        100.0 * (prior_mean - network) / (prior_mean - posterior)
    );
    Ok(())
}
