//! tch as a back end.

use super::backend::{Backend, Connection, HandOver, IntoBackend};
use super::to_device::ToDevice;
use super::torch::{Copies, kind_of};
use super::unnormalized::Unnormalized;
use super::upload::{Torch, Upload};
use crate::error::Result;
use crate::named::AnyArray;
use tch::{Device, Kind, Tensor};

impl IntoBackend for Device {
    type Backend = Torch;

    fn connect(self, depth: usize) -> Result<Connection<Torch>> {
        let copies = Copies::new(self, depth)?;
        Ok(Connection {
            allocator: copies.allocator(),
            backend: Torch { copies },
            is_congested: |torch| torch.copies.is_congested(),
        })
    }
}

impl Backend for Torch {
    type Tensor = Tensor;

    fn tensor(&mut self, array: AnyArray) -> Result<Tensor> {
        macro_rules! each {
            ($($variant:ident)*) => {
                match array {
                    $(AnyArray::$variant(array) => self.copies.array(array)),*
                }
            };
        }
        each!(U8 I8 I16 I32 I64 F16 Bf16 F32 F64)
    }

    fn normalize(&mut self, images: Unnormalized) -> Result<Tensor> {
        let Unnormalized { levels, scale, bias, element_type } = images;
        let (levels, scale, bias) = (levels, scale, bias).to_device(&mut Upload(&mut *self))?;
        let values = levels.f_to_kind(Kind::Float)?.f_mul_(&scale)?.f_add_(&bias)?;
        Ok(self.copies.keep(values.f_to_kind(kind_of(element_type))?))
    }

    fn batch<T>(&mut self, copies: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Copies::on_side_stream(self, |torch| &mut torch.copies, copies)
    }

    fn hand_over(&mut self) -> Option<HandOver> {
        Some(Box::new(self.copies.hand_over()?))
    }
}

impl Upload<'_> {
    /// Where the batch is going.
    pub fn device(&self) -> Device {
        self.0.copies.device
    }

    /// Adds a tensor that you have computed from uploaded ones to the batch.
    ///
    /// Such work runs on the copy stream, ahead of time. Without this call the tensor's memory
    /// could be reused while a training step still reads it.
    pub fn keep(&mut self, tensor: Tensor) -> Tensor {
        self.0.copies.keep(tensor)
    }
}

impl ToDevice for Tensor {
    type Output = Tensor;

    fn to_device(self, upload: &mut Upload) -> Result<Tensor> {
        upload.0.copies.tensor(self)
    }
}
