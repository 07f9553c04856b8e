//! How much of the copy to a GPU `prefetch_to` hides behind compute:
//! `cargo bench --features tch --bench overlap`, with a libtorch that has CUDA.

use forebay::tch::{Cuda, Device, Kind, Tensor};
use forebay::{Array, Batches, Collate, Dataset, Result, Row, Rows, Slots};
use std::time::Instant;

const GPU: Device = Device::Cuda(0);
const STEPS: usize = 200;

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

fn batches() -> Batches<Array<f32>> {
    Dataset::from_fn(256, Ok).repeat().batch(256).collate(Blank)
}

/// Prints the time of a step with `products` matrix products, after some steps to warm up.
fn measure(
    name: &str,
    products: usize,
    mut inputs: impl Iterator<Item = Result<Tensor>>,
) -> Result<()> {
    let mut run = |steps| {
        let began = Instant::now();
        for input in inputs.by_ref().take(steps) {
            let input = input?.view([4096, -1]);
            (0..products).for_each(|_| drop(input.matmul(&input.tr())));
        }
        Cuda::synchronize(0);
        Result::<f64>::Ok(began.elapsed().as_secs_f64() * 1e3 / steps as f64)
    };
    run(20)?;
    println!("{name}: {:.2} ms a step", run(STEPS)?);
    Ok(())
}

fn main() -> Result<()> {
    let prefetched =
        || batches().prefetch_to(GPU, 2).blocking().map(|batch| Ok(batch?.into_inner()));
    measure("copies alone", 0, prefetched())?;
    let resident = Tensor::zeros([256, 3, 224, 224], (Kind::Float, GPU));
    measure("compute alone", 2, std::iter::repeat_with(|| Ok(resident.shallow_clone())))?;
    let copied = batches().blocking().map(|batch| Ok(batch?.into_inner().into_tensor()?.to(GPU)));
    measure("a plain copy, then compute", 2, copied)?;
    measure("prefetch_to and compute", 2, prefetched())
}
