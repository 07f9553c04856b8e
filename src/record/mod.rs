//! Rows whose fields are known only when their file is read.

mod arrays;
#[cfg(feature = "arrow")]
pub(crate) mod arrow;
mod cells;
mod deserialize;
mod dtype;
mod field;
mod for_each;
mod json;
mod names;
mod npy;
mod raw_array;
mod tokens;
mod value;

pub(crate) use cells::TextCells;
pub use deserialize::Serde;
pub(crate) use dtype::{Dtype, Kind as DtypeKind, pickled};
pub use field::Field;
pub(crate) use field::sealed::Sealed as FieldSealed;
pub(crate) use for_each::ForEach;
pub(crate) use json::with_finite_numbers;
pub(crate) use names::{Names, first_step, is_wanted};
pub(crate) use npy::{NPY_MAGIC, NpyHeader, check_size};
pub(crate) use raw_array::{ArrayType, RawArray, Strided};
pub use tokens::Tokens;
pub(crate) use value::{Value, parse_json};

use crate::error::{Error, Result};
use names::Step;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// One sample of a shard, a table or a manifest. Turn it into a type of your own in a `par_map`.
///
/// ```no_run
/// use forebay::{EncodedImage, Records};
///
/// let pairs = Records::open("shards/train-{0000..1023}.tar").blocking()?.par_map(|record, _| {
///     let image: EncodedImage = record.get("jpg")?;
///     Ok((image, record.get::<String>("json.caption")?))
/// });
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct Record {
    /// `None` for a stored row that goes by its number.
    key: Option<String>,
    /// Its fields come first.
    #[cfg(feature = "arrow")]
    stored: Option<StoredRow>,
    names: Arc<Names>,
    /// The fields of a CSV row, which `values` follow. A stored row has none.
    cells: TextCells,
    values: Vec<Value>,
    /// The JSON object that it was read from, whose keys are still in their order.
    #[cfg(feature = "tokenizer")]
    json_text: Option<bytes::Bytes>,
}

/// Row `row` of `batch`, which is row `number` of its shard.
#[cfg(feature = "arrow")]
#[derive(Clone)]
pub(crate) struct StoredRow {
    pub shard: Arc<str>,
    pub number: u64,
    pub batch: Arc<arrow_array::RecordBatch>,
    pub row: usize,
    /// The columns whose integers are read as floats, because other shards have floats there.
    pub widened: Option<Arc<[String]>>,
}

pub(crate) fn missing<S: AsRef<str>>(name: &str, fields: impl Iterator<Item = S>) -> String {
    let fields: Vec<_> = fields.map(|field| format!("`{}`", field.as_ref())).collect();
    match fields.is_empty() {
        true => format!("there is no field `{name}`, nor any other"),
        false => format!("there is no field `{name}`; the fields are {}", fields.join(", ")),
    }
}

/// `value` as a `T`, if it can be one.
pub(crate) fn read<T: Field>(value: &Value) -> Option<T> {
    T::from_value(value)
}

impl Record {
    pub(crate) fn new(key: String, fields: Vec<(String, Value)>) -> Self {
        let (names, values) = fields.into_iter().unzip();
        Self::of_values(key, Names::new(names).into(), values)
    }

    pub(crate) fn of_values(key: String, names: Arc<Names>, values: Vec<Value>) -> Self {
        Self { values, ..Self::of_cells(key, names, TextCells::default()) }
    }

    pub(crate) fn of_cells(key: String, names: Arc<Names>, cells: TextCells) -> Self {
        Self {
            key: Some(key),
            #[cfg(feature = "arrow")]
            stored: None,
            names,
            cells,
            values: Vec::new(),
            #[cfg(feature = "tokenizer")]
            json_text: None,
        }
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn of_row(row: StoredRow) -> Self {
        Self { key: None, stored: Some(row), ..Self::new(String::new(), vec![]) }
    }

    #[cfg(feature = "tokenizer")]
    pub(crate) fn with_json_text(self, json_text: Option<bytes::Bytes>) -> Self {
        Self { json_text, ..self }
    }

    #[cfg(feature = "tokenizer")]
    pub(crate) fn json_text(&self) -> Option<&str> {
        str::from_utf8(self.json_text.as_ref()?).ok()
    }

    pub(crate) fn set_key(&mut self, key: String) {
        self.key = Some(key);
    }

    /// Adds a last field, which replaces any of that name.
    pub(crate) fn push(&mut self, name: &str, value: Value) {
        let names = Arc::make_mut(&mut self.names).list_mut();
        while let Some(place) = names.iter().position(|own| own == name) {
            let cells = std::mem::take(&mut self.cells);
            let texts = (0..).map_while(|place| cells.get(place));
            self.values.splice(..0, texts.map(|text| Value::Text(text.into())));
            names.remove(place);
            self.values.remove(place);
        }
        names.push(name.to_owned());
        self.values.push(value);
    }

    #[inline]
    fn first_step<'p>(&self, path: &'p str) -> Option<Step<'p>> {
        self.names.first_step(path, self.fields().len(), |place| self.name(place))
    }

    #[inline]
    fn stored_len(&self) -> usize {
        #[cfg(feature = "arrow")]
        if let Some(stored) = &self.stored {
            return stored.batch.num_columns();
        }
        0
    }

    #[inline]
    fn name(&self, place: usize) -> &str {
        #[cfg(feature = "arrow")]
        if let Some(stored) = self.stored.as_ref().filter(|_| place < self.stored_len()) {
            return stored.batch.schema_ref().field(place).name();
        }
        &self.names.list()[place - self.stored_len()]
    }

    /// A tar sample's name without its extensions, a listed file's path, or else `shard#row`.
    pub fn key(&self) -> String {
        #[cfg(feature = "arrow")]
        if let (None, Some(StoredRow { shard, number, .. })) = (&self.key, &self.stored) {
            return format!("{shard}#{number}");
        }
        self.key.clone().unwrap_or_default()
    }

    /// The names of the fields, in their file's order.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.stored_len() + self.names.list().len()).map(|place| self.name(place))
    }

    /// The field `name`, as any [`Field`] type. Dots lead into a struct, a list or JSON, as in
    /// `image.bytes`, `json.width` or `messages.0.role`.
    ///
    /// A field that is missing, null or of another type is an error of kind
    /// [`Corrupt`](crate::ErrorKind::Corrupt), which lists the fields that exist. An `Option` takes
    /// a missing or null field as `None`.
    pub fn get<T: Field>(&self, name: &str) -> Result<T> {
        let step = self.first_step(name);
        let quick = match step {
            // This spares the message, which would list every field.
            None => T::absent(),
            Some((place, None)) => self.cells.get(place).and_then(T::from_text),
            Some(_) => None,
        };
        if let Some(value) = quick {
            return Ok(value);
        }
        let value = match self.find_from(name, step)? {
            Ok(value) => value,
            Err(absent) => return T::absent().ok_or_else(|| Error::corrupt(absent)),
        };
        T::from_value(&value).ok_or_else(|| {
            let (is, wanted) = (value.describe(), T::describe());
            let cause = T::explain(&value).map_or(String::new(), |cause| format!(": {cause}"));
            Error::corrupt(format!("the field `{name}` is {is}, not {wanted}{cause}"))
        })
    }

    /// Fails unless `path` begins with a field. That is a wrong setting, and not one bad sample.
    pub(crate) fn check_column(&self, path: &str) -> Result<()> {
        self.first_step(path).map(drop).ok_or_else(|| Error::config(missing(path, self.fields())))
    }

    /// As `check_column`, and then the value, unless the field lacks what `path` names within it.
    pub(crate) fn in_column(&self, path: &str) -> Result<Option<Cow<'_, Value>>> {
        self.find(path)?.map(Some).or_else(|_| self.check_column(path).map(|()| None))
    }

    /// The fields as one line of JSON, with `{"bytes":LENGTH}` for each binary value.
    pub fn to_json(&self) -> Result<String> {
        let field =
            |(place, name): (usize, &str)| Ok((name.to_owned(), self.value(place)?.into_owned()));
        let fields = self.fields().enumerate().map(field).collect::<Result<_>>()?;
        serde_json::to_string(&Value::Struct(fields)).map_err(Error::other)
    }

    pub(crate) fn value(&self, place: usize) -> Result<Cow<'_, Value>> {
        #[cfg(feature = "arrow")]
        if let Some(StoredRow { batch, row, widened, .. }) =
            self.stored.as_ref().filter(|_| place < self.stored_len())
        {
            let is_widened = |names: &[String]| names.iter().any(|name| name == self.name(place));
            let value = arrow::value(batch.column(place), *row).map(|value| match value {
                Value::Integer(integer) if widened.as_deref().is_some_and(is_widened) => {
                    Cow::Owned(Value::Float(integer as f64))
                }
                value => Cow::Owned(value),
            });
            return value
                .map_err(|error| error.context(format!("the field `{}`", self.name(place))));
        }
        Ok(match self.cells.get(place) {
            Some(text) => Cow::Owned(Value::Text(text.into())),
            None => Cow::Borrowed(&self.values[place - self.stored_len() - self.cells.len()]),
        })
    }

    /// The value, or else a message that says what there is instead.
    pub(crate) fn find(&self, path: &str) -> Result<Result<Cow<'_, Value>, String>> {
        self.find_from(path, self.first_step(path))
    }

    fn find_from(&self, path: &str, step: Option<Step>) -> Result<Result<Cow<'_, Value>, String>> {
        let Some((place, mut rest)) = step else {
            return Ok(Err(missing(path, self.fields())));
        };
        let mut value = self.value(place)?;
        while let Some(inner) = rest {
            let outer = &path[..path.len() - inner.len() - 1];
            let (first, deeper) =
                inner.split_once('.').map_or((inner, None), |(a, b)| (a, Some(b)));
            if let Some((place, items)) =
                first.parse().ok().and_then(|n: usize| Some((n, value.items()?)))
            {
                let Some(item) = items.get(place).cloned() else {
                    let count = items.len();
                    return Ok(Err(format!(
                        "there is no field `{path}`: `{outer}` has {count} items"
                    )));
                };
                (value, rest) = (Cow::Owned(item), deeper);
                continue;
            }
            let mut fields = match value.into_owned().into_struct() {
                Ok(fields) => fields,
                Err(Value::Null) => return Ok(Ok(Cow::Owned(Value::Null))),
                Err(other) => {
                    let what = other.describe();
                    let error = Error::corrupt(format!(
                        "the field `{outer}` is {what}, not a struct or a JSON object"
                    ));
                    return Err(match other.items() {
                        Some(_) => {
                            error.help(format!("a number chooses an item: `{outer}.0.{inner}`"))
                        }
                        None => error,
                    });
                }
            };
            let names = || fields.iter().map(|field| field.0.as_str());
            let Some((place, deeper)) = first_step(inner, names()) else {
                return Ok(Err(missing(path, names().map(|name| format!("{outer}.{name}")))));
            };
            (value, rest) = (Cow::Owned(fields.swap_remove(place).1), deeper);
        }
        Ok(Ok(value))
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.to_json().unwrap_or_else(|error| error.to_string());
        write!(f, "Record({} {fields})", self.key())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_read_as_separate_texts_do_and_can_be_replaced() {
        let texts =
            "7|+7|-0|007| 3 |3.0|1e3|256|-1|16777217|4294967296|NaN||é|True|[1,2]|{\"a\":1}";
        let texts: Vec<_> = texts.split('|').collect();
        let names: Vec<_> = (0..texts.len()).map(|place| format!("c{place}")).collect();
        let cells = TextCells::new(texts.iter().map(|text| text.as_bytes())).unwrap();
        let values = texts.iter().map(|&text| Value::Text(text.into()));
        let mut records = [
            Record::of_cells(String::new(), Names::new(names.clone()).into(), cells),
            Record::new(String::new(), names.iter().cloned().zip(values).collect()),
        ];
        let read = |own: &Record, name: &str| {
            let integers = (own.get::<u8>(name), own.get::<Option<i64>>(name));
            let floats = (own.get::<f32>(name), own.get::<f64>(name));
            let others = (own.get::<String>(name), own.get::<bool>(name), own.get::<Vec<u8>>(name));
            format!("{integers:?} {floats:?} {others:?} {own:?}")
        };
        for added in ["new", "c3"] {
            for name in names.iter().map(String::as_str).chain(["C1", "c16.a", "new"]) {
                assert_eq!(read(&records[0], name), read(&records[1], name));
            }
            records.iter_mut().for_each(|record| record.push(added, Value::Integer(9)));
        }
        let numbers = ["c3", "c4", "new"].map(|name| records[0].get::<u8>(name).unwrap());
        assert_eq!(numbers, [9, 3, 9]);
    }
}
