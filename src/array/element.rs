//! The types that an array can hold.

use half::{bf16, f16};

pub(crate) mod sealed {
    pub trait Sealed: bytemuck::Pod {
        const NAME: &str;
        const TYPE: super::ElementType;

        /// A float type takes the nearest value. An integer type takes only one that it can hold.
        fn from_integer(integer: i128) -> Option<Self>;
        /// As `from_integer`.
        fn from_float(float: f64) -> Option<Self>;
    }
}

/// A number that an [`Array`](crate::Array) can hold: `u8`, `i8`, `i16`, `i32`, `i64`,
/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + std::fmt::Debug + Send + Sync + 'static
{
}

/// An [`Element`] type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the name of its type")]
pub enum ElementType {
    U8,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

// Every bit pattern must be a value of each type here, because batch memory is reused.
macro_rules! elements {
    ($($($type:ty => $kind:ident),+: $from_integer:expr, $from_float:expr;)*) => {$($(
        impl sealed::Sealed for $type {
            const NAME: &str = stringify!($type);
            const TYPE: ElementType = ElementType::$kind;

            #[inline]
            fn from_integer(integer: i128) -> Option<Self> {
                $from_integer(integer)
            }

            #[inline]
            fn from_float(float: f64) -> Option<Self> {
                $from_float(float)
            }
        }
        impl Element for $type {}
    )+)*};
}

elements! {
    u8 => U8, i8 => I8, i16 => I16, i32 => I32, i64 => I64:
        |x: i128| x.try_into().ok(), |x: f64| Self::from_integer(x as i128).filter(|_| x.fract() == 0.0);
    f16 => F16, bf16 => Bf16: |x: i128| Self::from_float(x as f64), |x| Some(Self::from_f64(x));
    f32 => F32, f64 => F64: |x: i128| Some(x as Self), |x: f64| Some(x as Self);
}
