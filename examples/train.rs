//! Trains a small network on class folders, on the GPU if there is one.
//!
//!     scripts/with-libtorch cargo run --release --features tch --example train [SOURCE]

mod common;

use forebay::tch::nn::{self, ModuleT, OptimizerConfig};
use forebay::tch::{self, Device};
use forebay::{Error, IMAGENET, ImageBatch, ImageFolder, Result};
use futures::TryStreamExt;

const SIDE: usize = 48;

fn network(root: &nn::Path, classes: i64) -> impl ModuleT + use<> {
    let halving = nn::ConvConfig { stride: 2, padding: 1, bias: false, ..Default::default() };
    let mut layers = nn::seq_t();
    for (inputs, outputs) in [(3, 16), (16, 32), (32, 64)] {
        layers = layers
            .add(nn::conv2d(root / "conv" / outputs, inputs, outputs, 3, halving))
            .add(nn::batch_norm2d(root / "norm" / outputs, outputs, Default::default()))
            .add_fn(|x| x.relu());
    }
    let pooled = layers.add_fn(|x| x.adaptive_avg_pool2d([1, 1]).flat_view());
    pooled.add(nn::linear(root / "head", 64, classes, Default::default()))
}

#[tokio::main]
async fn main() -> Result<()> {
    let (source, _generated) = common::source_or_patterns(std::env::args().nth(1), 128)?;
    let photos = ImageFolder::open(source).await?;
    if photos.classes().len() < 2 {
        return Err(Error::other("training needs a subfolder for each of two or more classes"));
    }

    tch::manual_seed(0);
    let device = Device::cuda_if_available();
    let variables = nn::VarStore::new(device);
    let network = network(&variables.root(), photos.classes().len() as i64);
    let mut optimizer = nn::Adam::default().build(&variables, 3e-3)?;

    let mut batches = photos
        .shuffle(42)
        .epochs(8)
        .batch(32)
        .collate(ImageBatch::train(SIDE).normalize_on_device(IMAGENET))
        .prefetch_to(device, 2);
    let (steps, stats) = (batches.steps_per_epoch()? as f64, batches.stats());

    // The sums stay on the device: reading a value would make each step wait for the GPU.
    let mut sums = tch::Tensor::zeros([2], (tch::Kind::Float, device));
    while let Some(batch) = batches.try_next().await? {
        let logits = network.forward_t(&batch.images, true);
        let loss = logits.cross_entropy_for_logits(&batch.labels);
        optimizer.backward_step(&loss);

        sums += tch::Tensor::stack(&[loss.detach(), logits.accuracy_for_logits(&batch.labels)], 0);
        if batch.ends_epoch() {
            let [loss, accuracy] = [0, 1].map(|i| sums.double_value(&[i]) / steps);
            println!("epoch {}: loss {loss:.3}, accuracy {:.1}%", batch.epoch(), 100.0 * accuracy);
            sums = sums.zeros_like();
        }
    }
    println!("\n{}", stats.summary());
    Ok(())
}
