//! What a callback is told about its row, and the values that a sampler draws for a step.

use crate::args::{Arg, Args, Function, invalid};
use crate::error::{Outcome, unknown};
use crate::value::{Object, Value};
use forebay::bytes::Bytes;
use forebay::rand::Rng;
use forebay::scenes::Views;
use forebay::{Pool, Resolution, Result, Row, SampleRng};
use pyo3::prelude::*;

/// A value of Python pool number `N`. forebay finds a step's values by their types.
pub struct Drawn<const N: usize>(pub Object);

/// The values that the sampler has drawn for the step of a row or a batch.
macro_rules! params {
    ($from:expr) => {{
        use $crate::value::Value;
        let mut found: Vec<Value> = Vec::new();
        found.extend($from.params::<forebay::Resolution>().map(|&size| size.into()));
        found.extend($from.params::<forebay::scenes::Views>().map(|&views| views.into()));
        params!($from, found, 0 1 2 3 4 5 6 7);
        Value::List(found)
    }};
    ($from:expr, $found:ident, $($number:literal)*) => {
        $($found.extend($from.params::<$crate::row::Drawn<$number>>().map(|drawn| Value::Foreign(drawn.0.clone())));)*
    };
}

pub(crate) use params;

/// Pool number `number`, whose values are all of the class with this name.
pub fn pool(number: usize, class: &str, values: &Bound<PyAny>) -> PyResult<Pool> {
    macro_rules! drawn {
        ($($number:literal)*) => {
            match (class, number) {
                ("Resolution", _) => Pool::new(Vec::<Resolution>::parse(values)?),
                ("Views", _) => Pool::new(Vec::<Views>::parse(values)?),
                $((_, $number) => Pool::new(Vec::parse(values)?.into_iter().map(Drawn::<$number>)),)*
                _ => return Err(invalid("argument `pools`: there can be at most 8")),
            }
        };
    }
    Ok(drawn!(0 1 2 3 4 5 6 7))
}

/// What seeds a generator of NumPy's.
pub fn seed(rng: &mut SampleRng) -> Value {
    Bytes::from_iter((0..4).flat_map(|_| rng.next_u64().to_le_bytes())).into()
}

impl From<&mut Row> for Value {
    fn from(row: &mut Row) -> Self {
        Self::native("Row", row.clone())
    }
}

/// The argument `function`, which gets a sample or an index, and the row too if `with_row` is set.
pub struct RowFunction {
    pub function: Function,
    has_row: bool,
}

impl RowFunction {
    pub fn new(args: &Args) -> PyResult<Self> {
        Ok(Self { function: args.get("function")?, has_row: args.is_on("with_row")? })
    }

    pub fn arguments(&self, first: impl Into<Value>, row: &mut Row) -> Vec<Value> {
        [first.into()].into_iter().chain(self.has_row.then(|| row.into())).collect()
    }

    pub fn map(&self, first: impl Into<Value>, row: &mut Row) -> Result<Value> {
        self.function.map(self.arguments(first, row))
    }
}

pub fn row(name: &str, args: &Args) -> Outcome<Value> {
    let mut row: Row = args.own()?;
    Ok(match name {
        "index" => row.index().into(),
        "position" => row.position().into(),
        "epoch" => row.epoch().into(),
        "seed" => seed(row.rng()),
        "params" => params!(row),
        _ => return unknown(name),
    })
}
