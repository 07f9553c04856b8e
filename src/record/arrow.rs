//! Arrow's arrays as values.

use super::value::Value;
use crate::error::{Error, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, GenericBinaryArray, OffsetSizeTrait, downcast_dictionary_array,
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType::{self, *};

/// Lets `Bytes` share a column's memory.
pub(super) struct Shared(pub arrow_buffer::Buffer);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn shared<O: OffsetSizeTrait>(array: &GenericBinaryArray<O>, row: usize) -> Value {
    let (start, len) = (array.value_offsets()[row].as_usize(), array.value_length(row).as_usize());
    Value::Bytes(bytes::Bytes::from_owner(Shared(array.values().slice_with_length(start, len))))
}

/// The stored number of a date, a time or a duration.
fn ticks<N: ArrowNativeType + Into<i128>>(array: &dyn Array, row: usize) -> Value {
    Value::Integer(array.to_data().buffer::<N>(0)[row].into())
}

pub(super) fn value(array: &ArrayRef, row: usize) -> Result<Value> {
    macro_rules! number {
        ($variant:ident, $type:ty) => {
            Value::$variant(array.as_primitive::<$type>().value(row).into())
        };
    }
    let copied = |bytes: &[u8]| Value::Bytes(bytes.to_vec().into());
    Ok(match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        Null => Value::Null,
        Boolean => Value::Bool(array.as_boolean().value(row)),
        Int8 => number!(Integer, Int8Type),
        Int16 => number!(Integer, Int16Type),
        Int32 => number!(Integer, Int32Type),
        Int64 => number!(Integer, Int64Type),
        UInt8 => number!(Integer, UInt8Type),
        UInt16 => number!(Integer, UInt16Type),
        UInt32 => number!(Integer, UInt32Type),
        UInt64 => number!(Integer, UInt64Type),
        Float16 => number!(Float, Float16Type),
        Float32 => number!(Float, Float32Type),
        Float64 => number!(Float, Float64Type),
        Date32 | Time32(_) => ticks::<i32>(array, row),
        Date64 | Time64(_) | Timestamp(..) | Duration(_) => ticks::<i64>(array, row),
        Decimal32(..) => Value::Text(array.as_primitive::<Decimal32Type>().value_as_string(row)),
        Decimal64(..) => Value::Text(array.as_primitive::<Decimal64Type>().value_as_string(row)),
        Decimal128(..) => Value::Text(array.as_primitive::<Decimal128Type>().value_as_string(row)),
        Decimal256(..) => Value::Text(array.as_primitive::<Decimal256Type>().value_as_string(row)),
        Utf8 => Value::Text(array.as_string::<i32>().value(row).into()),
        LargeUtf8 => Value::Text(array.as_string::<i64>().value(row).into()),
        Utf8View => Value::Text(array.as_string_view().value(row).into()),
        Binary => shared(array.as_binary::<i32>(), row),
        LargeBinary => shared(array.as_binary::<i64>(), row),
        BinaryView => copied(array.as_binary_view().value(row)),
        FixedSizeBinary(_) => copied(array.as_fixed_size_binary().value(row)),
        List(_) => Value::Column(array.as_list::<i32>().value(row), value),
        LargeList(_) => Value::Column(array.as_list::<i64>().value(row), value),
        FixedSizeList(..) => Value::Column(array.as_fixed_size_list().value(row), value),
        Map(..) => Value::Column(std::sync::Arc::new(array.as_map().value(row)), value),
        Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let members =
                members.map(|(field, column)| Ok((field.name().clone(), value(column, row)?)));
            Value::Struct(members.collect::<Result<_>>()?)
        }
        _ => {
            let array = array.as_ref();
            downcast_dictionary_array!(
                array => array.key(row).map_or(Ok(Value::Null), |key| value(array.values(), key))?,
                other => return Err(Error::config(format!("Arrow's type {other} is not supported"))),
            )
        }
    })
}

/// A name for a type that is the same for all that give the same values. Shard indexes store it.
pub(crate) fn type_name(kind: &DataType) -> String {
    match kind {
        Null => "null".into(),
        Boolean => "boolean".into(),
        Utf8 | LargeUtf8 | Utf8View => "text".into(),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "binary".into(),
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            format!("list of {}", type_name(item.data_type()))
        }
        Struct(fields) => {
            let fields =
                fields.iter().map(|f| format!("{}: {}", f.name(), type_name(f.data_type())));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        Dictionary(_, values) => type_name(values),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => {
            format!("time in {unit:?}s").to_lowercase()
        }
        Date32 => "date in days".into(),
        Date64 => "date in milliseconds".into(),
        _ if kind.is_integer() => "integer".into(),
        _ if kind.is_floating() => "float".into(),
        _ if kind.is_numeric() => "decimal".into(),
        _ => "unsupported".into(),
    }
}
