//! How much of the copy to a GPU `prefetch_to` hides behind compute:
//! `cargo bench --features tch --bench overlap`, with a libtorch that has CUDA. After `-- --cpu`
//! it rehearses a few small steps on the CPU.

use forebay::tch::{Cuda, Device, Kind, Tensor};
use forebay::{Array, Batches, Collate, Dataset, Result, Row, Rows, Slots};
use std::time::Instant;

/// ImageNet-sized batches of zeros, so that the copy is all that costs.
struct Blank;

impl Collate<u64> for Blank {
    type Buffer = Slots<f32>;
    type Part = ();
    type Output = Array<f32>;

    fn start(&self, rows: &Rows) -> Result<Slots<f32>> {
        rows.slots(&[3, 224, 224])
    }

    fn write(&self, buffer: &Slots<f32>, _: u64, row: &mut Row) -> Result<()> {
        buffer.write(row.slot(), |_| Ok(()))
    }

    fn finish(&self, buffer: Slots<f32>, _: Vec<()>, _: &Rows) -> Result<Array<f32>> {
        Ok(buffer.finish())
    }
}

fn batches(size: usize) -> Batches<Array<f32>> {
    Dataset::from_fn(256, Ok).repeat().batch(size).collate(Blank)
}

type Inputs = Box<dyn Iterator<Item = Result<Tensor>>>;

struct Job {
    device: Device,
    batch_size: usize,
    steps: usize,
}

impl Job {
    /// The milliseconds of a step with `products` matrix products, after some steps to warm up.
    fn measure(&self, products: usize, mut inputs: Inputs) -> Result<f64> {
        let mut run = |steps| {
            let began = Instant::now();
            for input in inputs.by_ref().take(steps) {
                let input = input?.view([16 * self.batch_size as i64, -1]);
                (0..products).for_each(|_| drop(input.matmul(&input.tr())));
            }
            if self.device.is_cuda() {
                Cuda::synchronize(0);
            }
            Ok(began.elapsed().as_secs_f64() * 1e3 / steps as f64)
        };
        run(self.steps / 10).and_then(|_| run(self.steps))
    }

    fn prefetched(&self) -> Inputs {
        let batches = batches(self.batch_size).prefetch_to(self.device, 2).blocking();
        Box::new(batches.map(|batch| Ok(batch?.into_inner())))
    }

    fn resident(&self) -> Inputs {
        let batch =
            Tensor::zeros([self.batch_size as i64, 3, 224, 224], (Kind::Float, self.device));
        Box::new(std::iter::repeat_with(move || Ok(batch.shallow_clone())))
    }

    fn copied(&self) -> Inputs {
        let (batches, device) = (batches(self.batch_size).blocking(), self.device);
        Box::new(batches.map(move |batch| Ok(batch?.into_inner().into_tensor()?.to(device))))
    }
}

fn main() -> Result<()> {
    let job = match std::env::args().any(|argument| argument == "--cpu") {
        true => Job { device: Device::Cpu, batch_size: 8, steps: 20 },
        false => Job { device: Device::Cuda(0), batch_size: 256, steps: 200 },
    };
    let copies = job.measure(0, job.prefetched())?;
    println!("copies alone: {copies:.2} ms a step");
    // A step that is shorter than its batch's copy cannot hide it, whatever the loader.
    let products = (2.0 * copies / job.measure(1, job.resident())?).ceil().max(2.0) as usize;
    let resident = job.measure(products, job.resident())?;
    println!("{products} matrix products on resident data: {resident:.2} ms a step");
    println!(
        "a plain copy, then the products: {:.2} ms a step",
        job.measure(products, job.copied())?
    );
    let overlapped = job.measure(products, job.prefetched())?;
    println!("prefetch_to and the products: {overlapped:.2} ms a step");
    println!("overhead: {:.1}%", 100.0 * (overlapped / resident - 1.0));
    Ok(())
}
