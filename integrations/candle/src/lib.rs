#![doc = include_str!("../README.md")]

mod staging;

use candle_core::{DType, Device, DeviceLocation, Tensor};
use forebay::{AnyArray, Array, Backend, ElementType, Error, Result, Unnormalized};
use staging::Staging;

/// A device of candle, for [`prefetch_to`](forebay::Batches::prefetch_to).
#[derive(Debug)]
pub struct Candle {
    device: Device,
    /// Only CUDA has one.
    staging: Option<Staging>,
}

/// GPU number `index`. Unlike candle's `cuda_if_available`, it never gives the CPU instead.
pub fn cuda(index: usize) -> Result<Device> {
    Device::new_cuda(index).map_err(|cause| {
        let remedy = match candle_core::utils::cuda_is_available() {
            true => "see what `nvidia-smi -L` lists, and what `CUDA_VISIBLE_DEVICES` hides",
            false => {
                "turn on the feature `cuda` of forebay-candle or of candle-core, which needs nvcc"
            }
        };
        Error::device(format!("candle cannot use GPU {index}: {cause}")).help(remedy)
    })
}

impl Candle {
    /// Batches will be put on `device`. Pass the model's own: to candle, two handles that were opened
    /// separately are different devices.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), staging: None }
    }
}

fn dtype(element_type: ElementType) -> Result<DType> {
    Ok(match element_type {
        ElementType::U8 => DType::U8,
        ElementType::I16 => DType::I16,
        ElementType::I32 => DType::I32,
        ElementType::I64 => DType::I64,
        ElementType::F16 => DType::F16,
        ElementType::Bf16 => DType::BF16,
        ElementType::F32 => DType::F32,
        ElementType::F64 => DType::F64,
        other => return Err(Error::device(format!("candle has no type {other:?}"))),
    })
}

impl Backend for Candle {
    type Tensor = Tensor;

    fn check(&mut self) -> Result<()> {
        if let DeviceLocation::Cuda { gpu_id } = self.device.location() {
            self.staging = Some(Staging::new(gpu_id)?);
        }
        Ok(())
    }

    fn tensor(&mut self, array: AnyArray) -> Result<Tensor> {
        if let AnyArray::I8(bytes) = &array {
            let widened = bytes.as_slice().iter().map(|&value| i16::from(value)).collect();
            return self.tensor(Array::from_vec(bytes.shape(), widened)?.into());
        }
        let dtype = dtype(array.element_type())?;
        let copy =
            |bytes: &[u8]| Tensor::from_raw_buffer(bytes, dtype, array.shape(), &self.device);
        match &mut self.staging {
            Some(staging) if !array.as_bytes().is_empty() => {
                let tensor = copy(staging.hold(array.as_bytes())?);
                // The next array overwrites the staging buffer.
                self.device.synchronize().and(tensor)
            }
            _ => copy(array.as_bytes()),
        }
        .map_err(Error::device)
    }

    fn normalize(&mut self, images: Unnormalized) -> Result<Tensor> {
        let (levels, dtype) = (self.tensor(images.levels.into())?, dtype(images.element_type)?);
        let (scale, bias) = (self.tensor(images.scale.into())?, self.tensor(images.bias.into())?);
        let values = || {
            levels
                .to_dtype(DType::F32)?
                .broadcast_mul(&scale)?
                .broadcast_add(&bias)?
                .to_dtype(dtype)
        };
        values().map_err(Error::device)
    }

    /// candle's CUDA stream is per thread, so this thread's is a side stream, which the training
    /// thread's knows nothing of. Waiting for it here makes the tensors safe on any thread.
    fn batch<T>(&mut self, copies: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let batch = copies(self)?;
        self.device.synchronize().map_err(Error::device)?;
        Ok(batch)
    }
}
