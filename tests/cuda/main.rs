//! `prefetch_to` on CUDA. It is a binary of its own because the simulated device takes over the
//! whole process.

mod gpu;

use forebay::tch::{Device, Kind, Tensor};
use forebay::{
    Array, Batches, Collate, Dataset, EncodedImage, ErrorKind, IMAGENET, ImageBatch, Layout,
    PipelineExt, Result, Row, Rows, Stack, ToDevice, Upload, bf16,
};
use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

const WIDTH: usize = 1 << 16;

/// Batches of two rows, which hold their own indices plus `offset`.
fn numbered(steps: u64, offset: u64) -> Batches<Array<i32>> {
    Dataset::from_fn(2 * steps, move |n| Ok(vec![(n + offset) as i32; WIDTH]))
        .batch(2)
        .collate(Stack)
}

/// A batch that calls `.1` on the copy stream, just before its copy is queued.
struct Hooked<F>(Array<i32>, F);

impl<F: FnOnce(&Array<i32>, Device) + Send + 'static> ToDevice for Hooked<F> {
    type Output = Tensor;

    fn to_device(self, upload: &mut Upload) -> Result<Tensor> {
        self.1(&self.0, upload.device());
        self.0.to_device(upload)
    }
}

fn hooked(
    batches: Batches<Array<i32>>,
    device: Device,
    hook: impl FnOnce(&Array<i32>, Device) + Clone + Send + Sync + 'static,
) -> impl Iterator<Item = Tensor> {
    let hooked = batches
        .try_pipeline()
        .par_map(move |batch, _| Ok(Hooked(batch.into_inner(), hook.clone())));
    hooked.prefetch_to(device, 2).blocking().map(Result::unwrap)
}

/// What a training step would read, on the consumer's stream and without waiting.
fn read(batch: &Tensor) -> Tensor {
    let mut copy = batch.empty_like();
    copy.copy_(batch);
    copy
}

fn corrupt(seen: &[Tensor], offset: i64) -> usize {
    let expected =
        |first| Tensor::arange_start(first, first + 2, (Kind::Int, Device::Cpu)).view([2, 1]);
    let steps = seen.iter().zip((offset..).step_by(2));
    steps
        .filter(|(seen, first)| {
            !seen.to(Device::Cpu).equal(&expected(*first).repeat([1, WIDTH as i64]))
        })
        .count()
}

#[test]
fn slow_copies_corrupt_nothing() {
    let (device, _turn) = gpu::take();
    let batches = hooked(numbered(20, 0), device, |_, device| gpu::keep_busy(device));
    let seen: Vec<_> = batches.map(|batch| read(&batch)).collect();
    assert_eq!((seen.len(), corrupt(&seen, 0)), (20, 0));
}

#[test]
fn slow_steps_corrupt_nothing() {
    let (device, _turn) = gpu::take();
    let step = |batch: Result<forebay::Batch<Tensor>>| {
        gpu::keep_busy(device);
        read(&batch.unwrap())
    };
    let seen: Vec<_> = numbered(20, 0).prefetch_to(device, 2).blocking().map(step).collect();
    assert_eq!((seen.len(), corrupt(&seen, 0), seen[0].device()), (20, 0, device));
}

#[test]
fn a_stream_dropped_mid_copy_harms_neither_its_batches_nor_the_next_stream() {
    let (device, _turn) = gpu::take();
    for round in 0..5 {
        let slow = hooked(numbered(20, round), device, |_, device| gpu::keep_busy(device));
        let kept: Vec<_> = slow.take(2).collect();
        let next = numbered(8, 1000).prefetch_to(device, 2).blocking();
        let next: Vec<_> = next.map(|batch| read(&batch.unwrap())).collect();
        assert_eq!((corrupt(&kept, round as i64), corrupt(&next, 1000)), (0, 0));
    }
}

#[test]
fn copies_run_ahead_by_the_depth_straight_from_the_collators_memory() {
    /// Reports where each batch was, once its copy has been queued.
    struct Watched(Array<i32>, mpsc::Sender<usize>);

    impl ToDevice for Watched {
        type Output = Tensor;

        fn to_device(self, upload: &mut Upload) -> Result<Tensor> {
            let address = self.0.as_slice().as_ptr().addr();
            self.0.to_device(upload).inspect(|_| _ = self.1.send(address))
        }
    }

    let ((device, _turn), (sender, copies)) = (gpu::take(), mpsc::channel());
    let rows = futures::stream::repeat([7; 1000]).pipeline().collate(2, Stack);
    let watched = rows.par_map(move |batch, _| Ok(Watched(batch, sender.clone())));
    let mut batches = watched.prefetch(8).prefetch_to(device, 3).blocking();
    drop(batches.next().unwrap().unwrap());
    for _ in 0..1 + 3 {
        let address = copies.recv_timeout(Duration::from_secs(60)).unwrap();
        assert!(gpu::was_pinned(address));
    }
    assert!(copies.recv_timeout(Duration::from_millis(100)).is_err());
}

#[test]
fn only_the_gpu_in_use_gets_a_context() {
    let (device, _turn) = gpu::take();
    // A new thread's current device is GPU 0.
    let consume = move || numbered(10, 0).prefetch_to(device, 2).blocking().flatten().count();
    assert_eq!(std::thread::spawn(consume).join().unwrap(), 10);
    for index in 0..forebay::tch::Cuda::device_count() {
        let is_in_use = device == Device::Cuda(index as usize);
        assert_eq!(gpu::gpu_has_context(index as i32), is_in_use, "GPU {index}");
    }
}

#[test]
fn fresh_pinned_memory_is_zeroed_before_a_collator_gets_it() {
    /// Reports what was in its buffer before any row was written.
    struct Peek;

    impl Collate<u64> for Peek {
        type Buffer = Array<u8>;
        type Part = ();
        type Output = Array<u8>;

        fn start(&self, rows: &Rows) -> Result<Array<u8>> {
            // No other test needs a block this large, so none is there to be reused.
            let _slots = rows.slots::<u8>(&[20 << 20])?;
            Ok(vec![gpu::simulated_newest_pinned_byte()].into())
        }

        fn write(&self, _: &Array<u8>, _: u64, _: &mut Row) -> Result<()> {
            Ok(())
        }

        fn finish(&self, seen: Array<u8>, _: Vec<()>, _: &Rows) -> Result<Array<u8>> {
            assert_eq!(seen.as_slice(), [0]);
            Ok(seen)
        }
    }

    let (device, _turn) = gpu::take();
    if *gpu::IS_REAL {
        return eprintln!("skipped: only the simulated device fills fresh memory with a pattern");
    }
    let batches = Dataset::from_fn(1, Ok).batch(1).collate(Peek).prefetch_to(device, 1);
    batches.blocking().next().unwrap().unwrap();
}

#[test]
#[ignore = "a long run, for the GPU bundle"]
fn no_batch_of_100_000_is_corrupt() {
    const STEPS: u64 = 100_000;
    const HELD: usize = 500;
    let (device, _turn) = gpu::take();
    let rows = Dataset::from_fn(2 * STEPS, |n| Ok(vec![n as i32; 4096]));
    let batches = rows.batch(2).collate(Stack).prefetch_to(device, 2).blocking();
    let (mut seen, mut checked, mut corrupt) = (Vec::new(), 0, 0);
    for batch in batches {
        // The host runs ahead of a busy GPU, which is when a wrong protocol reuses memory.
        if seen.is_empty() {
            gpu::keep_busy(device);
        }
        seen.push(read(&batch.unwrap()));
        if seen.len() == HELD {
            for batch in seen.drain(..) {
                let due = Tensor::from_slice(&[2 * checked, 2 * checked + 1]).view([2, 1]);
                corrupt += u32::from(!batch.to(Device::Cpu).equal(&due.repeat([1, 4096])));
                checked += 1i32;
            }
        }
    }
    println!("{corrupt} corrupt batches in {checked}");
    assert_eq!((checked as u64, corrupt), (STEPS, 0));
}

#[test]
fn any_batch_shape_arrives() {
    let (device, _turn) = gpu::take();
    let collate = |rows: Vec<i64>| {
        let labels = BTreeMap::from([("task", Array::from(rows.clone()))]);
        Ok((
            labels,
            vec![Some(Tensor::from_slice(&rows)), None],
            Array::<f32>::from(vec![]),
            "name",
        ))
    };
    let mut batches =
        Dataset::from_vec(vec![3, 4]).batch(2).collate(collate).prefetch_to(device, 1).blocking();
    let (labels, list, empty, name) = batches.next().unwrap().unwrap().into_inner();
    for tensor in [&labels["task"], list[0].as_ref().unwrap()] {
        assert_eq!(tensor.device(), device);
        assert!(tensor.to(Device::Cpu).equal(&Tensor::from_slice(&[3i64, 4])));
    }
    assert_eq!((list[1].is_none(), empty.size(), name), (true, vec![0], "name"));
}

#[test]
fn normalising_on_the_device_gives_the_hosts_values() {
    fn check<P: forebay::Pixel>(collator: ImageBatch<P>, device: Device) {
        let file = [b"P6 16 16 255 ".to_vec(), (0..768).map(|n| (n * 7) as u8).collect()].concat();
        let batches = || Dataset::from_vec(vec![EncodedImage::new(file.clone()); 24]).batch(2);
        let on_device = batches().collate(collator.clone().normalize_on_device(IMAGENET));
        let seen = on_device.prefetch_to(device, 2).blocking().map(|batch| {
            gpu::keep_busy(device);
            read(&batch.unwrap())
        });
        let on_host = batches().collate(collator.normalize(IMAGENET)).prefetch_to(Device::Cpu, 1);
        let pairs = seen.collect::<Vec<_>>().into_iter().zip(on_host.blocking());
        assert_eq!(
            pairs.filter(|(seen, host)| seen.to(Device::Cpu).equal(host.as_ref().unwrap())).count(),
            12
        );
    }
    let (device, _turn) = gpu::take();
    check(ImageBatch::train(9), device);
    check(ImageBatch::train(9).layout(Layout::Nhwc).dtype::<bf16>(), device);
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let _turn = gpu::take();
    let error =
        numbered(1, 0).prefetch_to(Device::Cuda(99), 2).blocking().next().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert!(error.to_string().contains("device 99") && error.to_string().contains("rank.local()"));
}

#[test]
fn token_batches_arrive_with_their_label_maps() {
    use forebay::tokens::{Lengths, Packing, Sequence, Tasks, TokenBatch};

    let (device, _turn) = gpu::take();
    let cells = Dataset::from_fn(2, |n| {
        Ok(Sequence::new(vec![7; n as usize]).label("kind", n).label("age", 0.5))
    });
    let collator = TokenBatch::with_pad_id(0).tasks(Tasks::new().integer("kind").float("age"));
    let batch = cells
        .clone()
        .batch(2)
        .collate(collator)
        .prefetch_to(device, 2)
        .blocking()
        .next()
        .unwrap()
        .unwrap();
    let packs = cells
        .pack(Lengths::new([0, 1]), Packing::Split(3))
        .batch(1)
        .collate(TokenBatch::with_pad_id(0));
    let packed = packs.prefetch_to(device, 2).blocking().next().unwrap().unwrap();
    for (tensor, kind, due) in [
        (&batch.input_ids, Kind::Int64, &[0.0, 7.0][..]),
        (&batch.labels["kind"], Kind::Int64, &[0.0, 1.0]),
        (&batch.labels["age"], Kind::Float, &[0.5, 0.5]),
        (&packed.cumulative_lengths, Kind::Int, &[0.0, 1.0, 3.0]),
    ] {
        assert_eq!((tensor.device(), tensor.kind()), (device, kind));
        assert_eq!(Vec::<f64>::try_from(tensor.to(Device::Cpu).view(-1)).unwrap(), due);
    }
}

#[test]
fn prior_batches_arrive_rows_first() {
    use forebay::prior::{Mlp, PriorLoader};

    let (device, _turn) = gpu::take();
    let batches = || PriorLoader::new(Mlp::new()).rows(5).batch(2).features(3).build().unwrap();
    let host = batches().blocking().next().unwrap().unwrap().into_inner();
    let moved = batches().prefetch_to(device, 2).blocking().next().unwrap().unwrap();
    assert_eq!(
        (moved.x.device(), moved.x.size(), &moved.origins),
        (device, vec![5, 2, 3], &host.origins)
    );
    assert!(moved.x.to(Device::Cpu).equal(&host.x.into_tensor().unwrap()));
}
