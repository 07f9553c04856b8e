//! The types that an array can hold.

use half::{bf16, f16};

pub(crate) mod sealed {
    pub trait Sealed: bytemuck::Pod {
        const NAME: &str;
        #[cfg(feature = "tch")]
        const KIND: tch::Kind;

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

// Every bit pattern must be a value of each type here, because batch memory is reused.
macro_rules! elements {
    ($($($type:ty => $kind:ident),+: $from_integer:expr, $from_float:expr;)*) => {$($(
        impl sealed::Sealed for $type {
            const NAME: &str = stringify!($type);
            #[cfg(feature = "tch")]
            const KIND: tch::Kind = tch::Kind::$kind;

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
    u8 => Uint8, i8 => Int8, i16 => Int16, i32 => Int, i64 => Int64:
        |x: i128| x.try_into().ok(), |x: f64| Self::from_integer(x as i128).filter(|_| x.fract() == 0.0);
    f16 => Half, bf16 => BFloat16: |x: i128| Self::from_float(x as f64), |x| Some(Self::from_f64(x));
    f32 => Float, f64 => Double: |x: i128| Some(x as Self), |x: f64| Some(x as Self);
}
