//! burn as a back end of `prefetch_to`.

use crate::tensor::AnyTensor;
use burn::tensor::{AllocationProperty, Bytes, DType, Device, FloatDType, TensorData};
use forebay::{AnyArray, Array, Backend, ElementType, Error, Result, Unnormalized};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A device of burn, for [`prefetch_to`](forebay::Batches::prefetch_to).
#[derive(Clone, Debug)]
pub struct Burn {
    device: Device,
}

fn dtype(element_type: ElementType) -> Result<DType> {
    Ok(match element_type {
        ElementType::U8 => DType::U8,
        ElementType::I8 => DType::I8,
        ElementType::I16 => DType::I16,
        ElementType::I32 => DType::I32,
        ElementType::I64 => DType::I64,
        ElementType::F16 => DType::F16,
        ElementType::Bf16 => DType::BF16,
        ElementType::F32 => DType::F32,
        ElementType::F64 => DType::F64,
        other => return Err(Error::device(format!("burn has no type {other:?}"))),
    })
}

/// The array's own memory, which burn copies only if it must write to it.
fn shared(array: AnyArray) -> Result<TensorData> {
    struct Owner(AnyArray);

    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }

    let (shape, dtype) = (array.shape().to_vec(), dtype(array.element_type())?);
    let bytes = forebay::bytes::Bytes::from_owner(Owner(array));
    Ok(TensorData::from_bytes(Bytes::from_shared(bytes, AllocationProperty::Other), shape, dtype))
}

/// A value of `array` that `dtype` cannot hold. burn's own conversion would wrap it around, or panic.
fn overflowing(array: &AnyArray, dtype: DType) -> Option<i64> {
    fn first<E: forebay::Element + Into<i64>>(array: &Array<E>, dtype: DType) -> Option<i64> {
        let bits = 8 * dtype.size();
        let range =
            if dtype.is_uint() { 0..1i128 << bits } else { -(1 << (bits - 1))..1 << (bits - 1) };
        array
            .as_slice()
            .iter()
            .map(|&value| value.into())
            .find(|&value| !range.contains(&value.into()))
    }
    match array {
        AnyArray::U8(array) => first(array, dtype),
        AnyArray::I8(array) => first(array, dtype),
        AnyArray::I16(array) => first(array, dtype),
        AnyArray::I32(array) => first(array, dtype),
        AnyArray::I64(array) => first(array, dtype),
        _ => None,
    }
}

impl Burn {
    /// Batches will be put on `device`.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone() }
    }

    /// The type that values of this type get on the device.
    fn target(&self, element_type: ElementType) -> Result<DType> {
        match dtype(element_type)? {
            // burn's operations refuse to mix types, and the model's integers have this one.
            own if !own.is_float() => Ok(self.device.settings().int_dtype.into()),
            own if self.device.supports_dtype(own) => Ok(own),
            DType::F16 | DType::BF16 => Ok(DType::F32),
            own => Err(Error::device(format!("{:?} has no type {own:?}", self.device))
                .help("collate the values as `f32`")),
        }
    }

    fn copy(&self, array: AnyArray, dtype: DType) -> Result<AnyTensor> {
        if let Some(value) = overflowing(&array, dtype) {
            return Err(Error::device(format!("{value} does not fit the device's integer type, {dtype:?}"))
                .help("give the device a wider one before you use it, with `device.configure(IntDType::I64)`"));
        }
        let mut data = shared(array)?.try_cast(dtype).map_err(Error::device)?;
        self.device.staging(std::iter::once(&mut data));
        AnyTensor::new(data, &self.device)
    }
}

impl Backend for Burn {
    type Tensor = AnyTensor;

    /// burn opens a device when it is first used, and panics if it cannot.
    fn check(&mut self) -> Result<()> {
        let probe = || self.batch(|burn| burn.tensor(Array::from(vec![0f32]).into())).map(drop);
        catch_unwind(AssertUnwindSafe(probe)).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            Err(Error::device(format!(
                "burn cannot use {:?}: {}",
                self.device,
                cause.unwrap_or("it panicked")
            ))
            .help(
                "install the device's driver; `Device::enumerate` lists the devices that burn sees",
            ))
        })
    }

    fn tensor(&mut self, array: AnyArray) -> Result<AnyTensor> {
        let dtype = self.target(array.element_type())?;
        self.copy(array, dtype)
    }

    fn normalize(&mut self, images: Unnormalized) -> Result<AnyTensor> {
        let sent = if self.device.supports_dtype(DType::U8) { DType::U8 } else { DType::I32 };
        let levels = self.copy(images.levels.into(), sent)?.int::<4>()?;
        let per_channel = |values: Array<f32>| {
            let shape = [&[1; 4][values.shape().len()..], values.shape()].concat();
            self.copy(Array::from_vec(&shape, values.into_vec())?.into(), DType::F32)?.float::<4>()
        };
        let values =
            levels.cast(FloatDType::F32) * per_channel(images.scale)? + per_channel(images.bias)?;
        Ok(AnyTensor::of_floats(values.cast(FloatDType::from(self.target(images.element_type)?))))
    }

    /// burn gives each thread a stream of its own, so this thread's is a side stream. Waiting for it
    /// here runs what burn has only queued, and brings its errors to the batch that they belong to.
    fn batch<T>(&mut self, copies: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let batch = copies(self)?;
        self.device.sync().map_err(Error::device)?;
        Ok(batch)
    }
}
