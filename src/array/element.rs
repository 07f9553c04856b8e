//! The types that an array can hold.

use half::{bf16, f16};

pub(crate) mod sealed {
    pub trait Sealed: bytemuck::Zeroable {
        #[cfg(feature = "tch")]
        const KIND: tch::Kind;
    }
}

/// A number that an [`Array`](crate::Array) can hold: `u8`, `i8`, `i16`, `i32`, `i64`,
/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + std::fmt::Debug + Send + Sync + 'static
{
}

// Every bit pattern must be a value of each type here, because batch memory is reused.
macro_rules! elements {
    ($($type:ty => $kind:ident),*) => {$(
        impl sealed::Sealed for $type {
            #[cfg(feature = "tch")]
            const KIND: tch::Kind = tch::Kind::$kind;
        }
        impl Element for $type {}
    )*};
}

elements!(
    u8 => Uint8, i8 => Int8, i16 => Int16, i32 => Int, i64 => Int64,
    f16 => Half, bf16 => BFloat16, f32 => Float, f64 => Double
);
