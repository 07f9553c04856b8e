//! Rows whose fields are known only when their file is read.

#[cfg(feature = "arrow")]
pub(crate) mod arrow;
mod field;
mod for_each;
mod json;
mod names;
mod tokens;
mod value;

pub use field::Field;
pub(crate) use for_each::ForEach;
pub(crate) use json::with_finite_numbers;
pub(crate) use names::{Names, first_step, is_wanted};
pub use tokens::Tokens;
pub(crate) use value::{Value, parse_json};

use crate::error::{Error, Result};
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
        Self::with_names(key, Names::new(names).into(), values)
    }

    pub(crate) fn with_names(key: String, names: Arc<Names>, values: Vec<Value>) -> Self {
        Self {
            key: Some(key),
            #[cfg(feature = "arrow")]
            stored: None,
            names,
            values,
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
            names.remove(place);
            self.values.remove(place);
        }
        names.push(name.to_owned());
        self.values.push(value);
    }

    fn first_step<'p>(&self, path: &'p str) -> Option<(usize, Option<&'p str>)> {
        self.names.first_step(path, self.fields().len(), |place| self.name(place))
    }

    fn stored_len(&self) -> usize {
        #[cfg(feature = "arrow")]
        if let Some(stored) = &self.stored {
            return stored.batch.num_columns();
        }
        0
    }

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
        (0..self.stored_len() + self.values.len()).map(|place| self.name(place))
    }

    /// The field `name`, as any [`Field`] type. Dots lead into a struct or into JSON, as in
    /// `image.bytes` or `json.width`.
    ///
    /// A field that is missing, null or of another type is an error of kind
    /// [`Corrupt`](crate::ErrorKind::Corrupt), which lists the fields that exist. An `Option` takes
    /// a missing or null field as `None`.
    pub fn get<T: Field>(&self, name: &str) -> Result<T> {
        // This spares the message, which would list every field.
        if let Some(absent) = T::absent().filter(|_| self.first_step(name).is_none()) {
            return Ok(absent);
        }
        let value = match self.find(name)? {
            Ok(value) => value,
            Err(absent) => return T::absent().ok_or_else(|| Error::corrupt(absent)),
        };
        T::from_value(&value).ok_or_else(|| {
            Error::corrupt(format!(
                "the field `{name}` is {}, not {}",
                value.describe(),
                T::describe()
            ))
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
        Ok(Cow::Borrowed(&self.values[place - self.stored_len()]))
    }

    /// The value, or else a message that says what there is instead.
    pub(crate) fn find(&self, path: &str) -> Result<Result<Cow<'_, Value>, String>> {
        let Some((place, mut rest)) = self.first_step(path) else {
            return Ok(Err(missing(path, self.fields())));
        };
        let mut value = self.value(place)?;
        while let Some(inner) = rest {
            let outer = &path[..path.len() - inner.len() - 1];
            let mut fields = match value.into_owned().into_struct() {
                Ok(fields) => fields,
                Err(Value::Null) => return Ok(Ok(Cow::Owned(Value::Null))),
                Err(other) => {
                    let what = other.describe();
                    return Err(Error::corrupt(format!(
                        "the field `{outer}` is {what}, not a struct or a JSON object"
                    )));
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
