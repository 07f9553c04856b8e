//! Tensors on the CPU. tests/cuda has the rest.

use crate::support::{all, assert_error, failure};
use forebay::tch::{Cuda, Device, Kind};
use forebay::{Array, Dataset, Element, ErrorKind, Stack, bf16, f16};

#[test]
fn every_element_becomes_a_tensor_without_a_copy() {
    fn check<E: Element>(three: E, kind: Kind) {
        let array = Array::from_vec(&[2, 1], vec![E::default(), three]).unwrap();
        let address = array.as_slice().as_ptr().addr();
        let tensor = array.into_tensor().unwrap();
        assert_eq!(
            (tensor.kind(), tensor.size(), tensor.data_ptr().addr()),
            (kind, vec![2, 1], address)
        );
        assert_eq!(tensor.double_value(&[1, 0]), 3.0);
    }
    check(3u8, Kind::Uint8);
    check(3i8, Kind::Int8);
    check(3i16, Kind::Int16);
    check(3i32, Kind::Int);
    check(3i64, Kind::Int64);
    check(f16::from_f32(3.0), Kind::Half);
    check(bf16::from_f32(3.0), Kind::BFloat16);
    check(3f32, Kind::Float);
    check(3f64, Kind::Double);
}

#[test]
fn a_view_keeps_its_batchs_memory_from_being_reused() {
    let batches = Dataset::from_fn(30, |n| Ok(vec![n as i64; 20_000])).batch(1).collate(Stack);
    let views = all(batches.prefetch_to(Device::Cpu, 2).blocking().map(|batch| Ok(batch?.get(0))));
    assert!(views.iter().map(|view| view.int64_value(&[19_999])).eq(0..30));
}

#[test]
fn a_missing_device_is_an_error_with_a_remedy() {
    let to = |device, depth| {
        failure(
            Dataset::from_vec(vec![1i64])
                .batch(1)
                .collate(Stack)
                .prefetch_to(device, depth)
                .blocking(),
        )
    };
    let first_missing = Device::Cuda(Cuda::device_count() as usize);
    assert_error(&to(first_missing, 2), ErrorKind::Device, &["cannot use CUDA device", "help: "]);
    assert_error(&to(Device::Vulkan, 2), ErrorKind::Device, &["cannot upload"]);
    assert_error(&to(Device::Cpu, 0), ErrorKind::Config, &["at least 1"]);
}
