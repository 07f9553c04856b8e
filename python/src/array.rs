//! Arrays whose type is known only at run time, and their memory as NumPy sees it.

use forebay::{AnyArray, Array, Element, ElementType, Error, Result, bf16, f16};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyTuple};

/// Each type with NumPy's name and code. NumPy lacks bfloat16, and holds its bits as `uint16`.
pub const TYPES: [(ElementType, &str, &str); 9] = [
    (ElementType::U8, "uint8", "|u1"),
    (ElementType::I8, "int8", "|i1"),
    (ElementType::I16, "int16", "=i2"),
    (ElementType::I32, "int32", "=i4"),
    (ElementType::I64, "int64", "=i8"),
    (ElementType::F16, "float16", "=f2"),
    (ElementType::Bf16, "bfloat16", "=u2"),
    (ElementType::F32, "float32", "=f4"),
    (ElementType::F64, "float64", "=f8"),
];

fn names(element_type: ElementType) -> (&'static str, &'static str) {
    let known = TYPES.iter().find(|known| known.0 == element_type).expect("each type is listed");
    (known.1, known.2)
}

pub fn type_name(element_type: ElementType) -> &'static str {
    names(element_type).0
}

/// Evaluates `$body` with `$E` as the type that `$element_type` names.
macro_rules! with_type {
    ($element_type:expr, $E:ident => $body:expr) => {
        with_type!($element_type, $E => $body; U8 u8, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 forebay::f16, Bf16 forebay::bf16, F32 f32, F64 f64; other => unreachable!("{other:?} is not listed"))
    };
    ($element_type:expr, $E:ident => $body:expr; $($variant:ident $type:ty),+; $other:pat => $otherwise:expr) => {
        match $element_type {
            $(forebay::ElementType::$variant => {
                type $E = $type;
                $body
            })+
            $other => $otherwise,
        }
    };
}

pub(crate) use with_type;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i128),
    Float(f64),
}

/// An element type that converts to the others.
pub trait Numeric: Element {
    fn number(self) -> Number;
    /// A float type takes the nearest value, and an integer type only one that it holds.
    fn of(number: Number) -> Option<Self>;
    fn unwrap(array: AnyArray) -> Result<Array<Self>, AnyArray>;
}

macro_rules! numeric {
    ($($($variant:ident $type:ty),+: $kind:ident, $of:expr;)*) => {$($(
        impl Numeric for $type {
            fn number(self) -> Number {
                Number::$kind(self.into())
            }

            fn of(number: Number) -> Option<Self> {
                $of(number)
            }

            fn unwrap(array: AnyArray) -> Result<Array<Self>, AnyArray> {
                if let AnyArray::$variant(array) = array { Ok(array) } else { Err(array) }
            }
        }
    )+)*};
}

numeric! {
    U8 u8, I8 i8, I16 i16, I32 i32, I64 i64: Int, |number: Number| number.integer()?.try_into().ok();
    F16 f16, Bf16 bf16: Float, |number: Number| Some(Self::from_f64(number.float()));
    F32 f32, F64 f64: Float, |number: Number| Some(number.float() as Self);
}

impl Number {
    fn integer(self) -> Option<i128> {
        match self {
            Self::Int(integer) => Some(integer),
            Self::Float(float) => (float.fract() == 0.0).then_some(float as i128),
        }
    }

    fn float(self) -> f64 {
        match self {
            Self::Int(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

pub fn numbers(array: AnyArray) -> Vec<Number> {
    with_type!(array.element_type(), E => {
        E::unwrap(array).expect("that is its type").as_slice().iter().map(|value| value.number()).collect()
    })
}

pub fn from_numbers<E: Numeric>(shape: &[usize], numbers: Vec<Number>) -> Result<Array<E>> {
    let misfit = |number: Number| {
        Error::config(format!("{} does not fit {}", number.float(), std::any::type_name::<E>()))
    };
    let values = numbers.into_iter().map(|number| E::of(number).ok_or_else(|| misfit(number)));
    Array::from_vec(shape, values.collect::<Result<_>>()?)
}

/// `array` as one of `E`, which is a copy only if it has another type.
pub fn cast<E: Numeric>(array: AnyArray) -> Result<Array<E>> {
    E::unwrap(array).or_else(|other| {
        let shape = other.shape().to_vec();
        from_numbers(&shape, numbers(other))
    })
}

/// Owns an array for NumPy. Its memory goes back to the stream when the last view of it is gone, so an
/// array that is held is never overwritten.
#[pyclass(frozen, module = "forebay._native")]
pub struct Buffer {
    array: AnyArray,
    /// Taken while the array could be borrowed for writing. Only Python touches the values afterwards.
    address: usize,
}

#[pymethods]
impl Buffer {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", PyTuple::new(py, self.array.shape())?)?;
        interface.set_item("typestr", names(self.array.element_type()).1)?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}

/// A NumPy array over the same memory.
pub fn to_numpy(py: Python<'_>, mut array: AnyArray) -> PyResult<Bound<'_, PyAny>> {
    let (address, element_type) =
        (array.as_mut_bytes().as_mut_ptr().expose_provenance(), array.element_type());
    py.import("forebay._arrays")?
        .call_method1("view", (Buffer { array, address }, type_name(element_type)))
}

/// A copy of a contiguous NumPy array, whose values are of the type with this `name`.
pub fn from_numpy(array: &Bound<PyAny>, name: &str) -> PyResult<AnyArray> {
    let (shape, buffer): (Vec<usize>, _) =
        (array.getattr("shape")?.extract()?, array.call_method1("reshape", (-1,))?);
    let buffer = PyUntypedBuffer::get(&buffer)?;
    let known = TYPES.iter().find(|known| known.1 == name).filter(|_| buffer.is_c_contiguous());
    let element_type =
        known.ok_or_else(|| PyTypeError::new_err(format!("an array cannot hold {name}")))?.0;
    let bytes = match buffer.len_bytes() {
        0 => &[][..],
        // SAFETY: a contiguous buffer has this many bytes, and keeps them while it is held.
        len => unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast::<u8>(), len) },
    };
    with_type!(element_type, E => Array::<E>::from_vec(&shape, bytemuck::pod_collect_to_vec(bytes)).map(AnyArray::from))
        .map_err(|error| PyTypeError::new_err(error.to_string()))
}

/// Turns a DLPack capsule of `uint16` into one of bfloat16.
#[pyfunction]
pub fn mark_as_bfloat16(capsule: &Bound<PyCapsule>) -> PyResult<()> {
    /// The start of dlpack.h's `DLManagedTensor`.
    #[repr(C)]
    struct Tensor {
        data: *mut u8,
        device: [i32; 2],
        axes: i32,
        type_code: u8,
    }
    const BFLOAT: u8 = 4;

    let tensor = capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>();
    // SAFETY: a capsule of that name holds such a struct, which no consumer has taken yet.
    unsafe { (*tensor.as_ptr()).type_code = BFLOAT };
    Ok(())
}
