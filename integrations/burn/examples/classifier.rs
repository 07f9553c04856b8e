//! Trains a small classifier of 28×28 pictures in burn's learner, and goes on from its last finished
//! epoch if it is killed.
//!
//!     cargo run --release --example classifier -- FASHION_MNIST RUN_FOLDER [EPOCHS]

use burn::module::Module;
use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::{Linear, LinearConfig};
use burn::optim::AdamConfig;
use burn::tensor::activation::relu;
use burn::tensor::{Device, Int, Tensor};
use burn::train::metric::{AccuracyMetric, LossMetric};
use burn::train::{
    ClassificationOutput, InferenceStep, Learner, SupervisedTraining, TrainOutput, TrainStep,
};
use forebay::{Array, Batch, Records, Stack};
use forebay_burn::{AnyTensor, data_loader};
use std::path::Path;

struct Pictures {
    pixels: Tensor<2>,
    labels: Tensor<1, Int>,
}

fn pictures(batch: Batch<(AnyTensor, AnyTensor)>) -> forebay::Result<Pictures> {
    Ok(Pictures { pixels: batch.0.float()?, labels: batch.1.int()? })
}

#[derive(Module, Debug)]
struct Model {
    hidden: Linear,
    output: Linear,
}

impl Model {
    fn classify(&self, Pictures { pixels, labels }: Pictures) -> ClassificationOutput {
        let logits = self.output.forward(relu(self.hidden.forward(pixels)));
        let loss = CrossEntropyLossConfig::new().init(&logits.device());
        ClassificationOutput::new(loss.forward(logits.clone(), labels.clone()), logits, labels)
    }
}

impl TrainStep for Model {
    type Input = Pictures;
    type Output = ClassificationOutput;

    fn step(&self, pictures: Pictures) -> TrainOutput<ClassificationOutput> {
        let output = self.classify(pictures);
        TrainOutput::new(self, output.loss.backward(), output)
    }
}

impl InferenceStep for Model {
    type Input = Pictures;
    type Output = ClassificationOutput;

    fn step(&self, pictures: Pictures) -> ClassificationOutput {
        self.classify(pictures)
    }
}

/// The last epoch, counted from 1, of which burn has saved all three files.
fn last_saved(run: &Path, epochs: usize) -> Option<usize> {
    let is_saved = |epoch, part| run.join(format!("checkpoint/{part}-{epoch}.bpk")).exists();
    (1..=epochs)
        .rev()
        .find(|&epoch| ["model", "optim", "scheduler"].iter().all(|part| is_saved(epoch, part)))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, run, epochs) = match &arguments[..] {
        [folder, run] => (folder, Path::new(run), 5),
        [folder, run, epochs] => (folder, Path::new(run), epochs.parse()?),
        _ => return Err("usage: classifier FASHION_MNIST RUN_FOLDER [EPOCHS]".into()),
    };
    let split = |name| -> forebay::Result<_> {
        Ok(Records::open(folder).split(name).blocking()?.par_map(|record, _| {
            let levels: Array<u8> = record.get("image")?;
            let pixels: Vec<f32> =
                levels.as_slice().iter().map(|&level| f32::from(level) / 255.0).collect();
            Ok((pixels, record.get::<i64>("label")?))
        }))
    };
    let device = Device::default();
    let finished = last_saved(run, epochs);

    let train = split("train")?.shuffle(42).batch(128).collate((Stack, Stack));
    let train =
        data_loader(train.start_at_epoch(finished.unwrap_or(0) as u64), &device, |batch| {
            if batch.ends_epoch() {
                let (epoch, step, first) = (batch.epoch(), batch.step(), &batch.indices()[..4]);
                println!("epoch {epoch}: its last step, {step}, begins with the samples {first:?}");
            }
            pictures(batch)
        })?;
    let test = data_loader(split("test")?.batch(500).collate((Stack, Stack)), &device, pictures)?;

    device.seed(42);
    let linear =
        |inputs, outputs| LinearConfig::new(inputs, outputs).init(&device.clone().autodiff());
    let model = Model { hidden: linear(28 * 28, 128), output: linear(128, 10) };
    let mut training = SupervisedTraining::new(run, train, test.clone())
        .metrics((AccuracyMetric::new(), LossMetric::new()))
        .with_default_checkpointers()
        .num_epochs(epochs);
    if let Some(epoch) = finished {
        training = training.checkpoint(epoch);
    }
    let result = training.launch(Learner::new(model, AdamConfig::new().init(), 1e-3));
    if let Some(error) = result.error {
        return Err(error.into());
    }

    let (mut right, mut loss) = (0, 0.0);
    for pictures in test.iter() {
        let found = result.model.valid().classify(pictures?);
        right += found
            .output
            .argmax(1)
            .squeeze_dim::<1>(1)
            .equal(found.targets)
            .int()
            .sum()
            .into_scalar::<i64>();
        loss += found.loss.into_scalar::<f64>();
    }
    let accuracy = 100.0 * right as f64 / test.num_items() as f64;
    println!("test: accuracy {accuracy:.2}%, summed loss {loss:.6}");
    Ok(())
}
