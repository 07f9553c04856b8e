//! With the feature `cuda`, these run on the first GPU.

#[macro_use]
#[path = "../../tests/batches.rs"]
mod batches;

use batches::{Framework, Values, first};
use candle_core::{DType, Device, Tensor};
use forebay::{Dataset, ErrorKind, Stack};
use forebay_candle::{Candle, cuda};

impl Framework for Candle {
    fn open() -> Self {
        Self::new(&if cfg!(feature = "cuda") { cuda(0).unwrap() } else { Device::Cpu })
    }

    fn values(tensor: &Tensor) -> Values {
        let flat = tensor.to_device(&Device::Cpu).unwrap().flatten_all().unwrap();
        (tensor.dims().to_vec(), flat.to_dtype(DType::F64).unwrap().to_vec1().unwrap())
    }
}

shared_tests!(Candle);

#[test]
fn types_are_kept_and_only_i8_is_widened() {
    let rows = Dataset::from_vec(vec![(-1i8, 1u8, i64::MAX, forebay::bf16::ONE)]).batch(1);
    let batch =
        first(rows.collate((Stack, Stack, Stack, Stack)).prefetch_to(Candle::open(), 1)).unwrap();
    let types = [&batch.0, &batch.1, &batch.2, &batch.3].map(Tensor::dtype);
    assert_eq!(types, [DType::I16, DType::U8, DType::I64, DType::BF16]);
    assert_eq!(batch.2.to_vec1::<i64>().unwrap(), [i64::MAX]);
}

#[test]
fn a_missing_gpu_is_an_error_with_a_remedy() {
    let error = cuda(99).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
    assert!(
        error.to_string().contains("GPU 99") && error.to_string().contains("help: "),
        "{error}"
    );
}
