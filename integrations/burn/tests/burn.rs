//! With the feature `cuda`, these run on the first GPU, and with `_wgpu` on wgpu's default device.

#[macro_use]
#[path = "../../tests/batches.rs"]
mod batches;

use batches::{Framework, Values, first};
use burn::data::dataloader::DataLoader;
use burn::data::dataloader::split::split_dataloader;
use burn::tensor::Device;
use forebay::{Array, Batches, Dataset, ErrorKind, Rank, Stack};
use forebay_burn::{AnyTensor, Burn, data_loader};
use std::sync::Arc;

fn device() -> Device {
    cfg_select! {
        feature = "cuda" => Device::cuda(0),
        feature = "_wgpu" => Device::wgpu(burn::tensor::DeviceKind::DefaultDevice),
        _ => Device::flex(),
    }
}

impl Framework for Burn {
    fn open() -> Self {
        Self::new(&device())
    }

    fn values(tensor: &AnyTensor) -> Values {
        macro_rules! by_rank {
            ($($rank:literal)*) => {
                match (tensor.shape().len(), tensor.is_float()) {
                    $(($rank, true) => tensor.float::<$rank>().unwrap().into_data(),
                      ($rank, false) => tensor.int::<$rank>().unwrap().into_data(),)*
                    _ => panic!("{tensor:?}"),
                }
            };
        }
        let data = by_rank!(1 2 3 4 5);
        (data.shape().to_vec(), data.iter::<f64>().collect())
    }

    fn has_bf16() -> bool {
        device().supports_dtype(burn::tensor::DType::BF16)
    }
}

shared_tests!(Burn);

#[test]
fn what_burn_cannot_hold_is_refused_by_name() {
    let large = Dataset::from_vec(vec![1i64, 1 << 31]).batch(2).collate(Stack);
    let error = first(large.prefetch_to(Burn::open(), 1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert!(
        error.to_string().contains("2147483648 does not fit the device's integer type, I32"),
        "{error}"
    );

    let deep = Dataset::from_vec(vec![Array::from_vec(&[1; 6], vec![0f32]).unwrap()])
        .batch(1)
        .collate(Stack);
    let error = first(deep.prefetch_to(Burn::open(), 1)).unwrap_err();
    assert!(error.to_string().contains("1 to 6 axes"), "{error}");

    let tensor = first(numbers(4).batch(4).collate(Stack).prefetch_to(Burn::open(), 1)).unwrap();
    assert!(tensor.float::<2>().unwrap_err().to_string().contains("ask for `int::<1>()`"));
}

#[test]
fn writing_to_a_tensor_leaves_later_batches_alone() {
    let rows = Dataset::from_fn(40, |index| Ok(vec![index as f32; 20_000])).batch(1).collate(Stack);
    for (index, batch) in rows.prefetch_to(Burn::open(), 2).blocking().enumerate() {
        let tensor = batch.unwrap().float::<2>().unwrap();
        assert_eq!((tensor + 1.0).max().into_scalar::<f32>(), index as f32 + 1.0);
    }
}

#[cfg(any(feature = "cuda", feature = "_wgpu"))]
#[test]
fn a_missing_gpu_is_an_error_with_a_remedy() {
    let missing = cfg_select! {
        feature = "cuda" => Device::cuda(99),
        _ => Device::wgpu(burn::tensor::DeviceKind::DiscreteGpu(99)),
    };
    let batches = numbers(4).batch(4).collate(Stack).prefetch_to(Burn::new(&missing), 1);
    let error = first(batches).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device, "{error}");
    assert!(error.to_string().contains("help: "), "{error}");
}

type Loader = Arc<dyn DataLoader<Vec<i64>>>;

fn numbers(count: i64) -> Dataset<i64> {
    Dataset::from_vec((0..count).collect())
}

fn loader(batches: Batches<Vec<i64>>) -> Loader {
    let convert =
        |batch: forebay::Batch<AnyTensor>| Ok(batch.int::<1>()?.into_data().iter().collect());
    data_loader(batches.collate(Stack), &device(), convert).unwrap()
}

fn epoch(loader: &Loader) -> Vec<Vec<i64>> {
    loader.iter().map(Result::unwrap).collect()
}

fn plain(batches: Batches<Vec<i64>>) -> Vec<Vec<i64>> {
    batches.blocking().map(|batch| batch.unwrap().into_inner()).collect()
}

#[test]
fn each_iteration_is_the_next_epoch_of_one_stream() {
    let batches = numbers(43).shuffle(7).batch(10);
    let (train, whole) = (loader(batches.clone()), plain(batches.clone().epochs(3)));
    assert_eq!([epoch(&train), epoch(&train.to_device(&device()))].concat(), whole[..8]);
    assert_ne!(whole[..4], whole[4..8]);
    assert_eq!(epoch(&loader(batches.clone().start_at_epoch(2))), whole[8..]);

    let fifth = batches.clone().repeat().blocking().nth(4).unwrap().unwrap();
    let resumed = loader(batches.resume(fifth.checkpoint().clone()));
    assert_eq!(resumed.num_items(), 40);
    assert_eq!((epoch(&resumed), epoch(&resumed)), (whole[5..8].to_vec(), whole[8..].to_vec()));
}

#[test]
fn validation_repeats_and_its_progress_completes_with_the_last_batch() {
    let validation = loader(numbers(25).batch(10));
    assert_eq!(validation.num_items(), 25);
    for _ in 0..3 {
        let (mut batches, mut seen) = (validation.iter(), Vec::new());
        while let Some(batch) = batches.next() {
            let progress = batches.progress();
            seen.push((batch.unwrap()[0], progress.items_processed, progress.is_completed()));
        }
        assert_eq!(seen, [(0, 10, false), (10, 20, false), (20, 25, true)]);
    }
}

#[test]
fn devices_of_all_processes_slice_the_global_batches() {
    for (world, devices) in [(1, 2), (1, 3), (1, 8), (1, 11), (1, 13), (2, 3)] {
        let batches = numbers(203).shuffle(7).batch(20);
        let process = |index| loader(batches.clone().rank(Rank::new(index, world).unwrap()));
        let parts: Vec<_> = (0..world)
            .flat_map(|index| split_dataloader(process(index), &vec![device(); devices]))
            .collect();
        for number in 0..2 {
            let slices: Vec<_> = parts.iter().map(epoch).collect();
            let joined =
                |step: usize| slices.iter().flat_map(|own| own[step].clone()).collect::<Vec<_>>();
            assert_eq!((0..10).map(joined).collect::<Vec<_>>(), plain(batches.epoch(number)));
        }
    }
}

#[test]
fn a_slice_that_is_no_clear_share_is_an_error() {
    let refusal = |items, start, end| {
        let slice = loader(numbers(items).batch(8)).slice(start, end).to_device(&device());
        slice.iter().next().unwrap().unwrap_err().to_string()
    };
    assert!(refusal(100, 3, 40).contains("not one of equal shares"));
    assert!(refusal(10, 0, 2).contains("too few"));
}
