//! The collator whose fields are chosen at run time.

use super::arrays::NamedArrays;
use super::flatten::{IntoNamed, sealed::Sealed};
use crate::collate::{Collate, in_field};
use crate::error::Result;
use crate::record::{Field, Record};
use crate::row::{Row, Rows};
use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

type AnyBuffer = Box<dyn Any + Send + Sync>;
type AnyPart = Box<dyn Any + Send>;

/// Gives each named field a collator of its own, and makes [`NamedArrays`].
///
/// All the fields are written in the sample's one job, so pictures still take the fused path. Each
/// field has a random generator that follows from its name. For a struct in place of a map, see
/// [`struct_batch!`](crate::struct_batch).
///
/// ```no_run
/// use forebay::{EncodedImage, ImageBatch, NamedBatch, Records, Stack};
///
/// let collator = NamedBatch::new()
///     .field::<EncodedImage>("jpg", ImageBatch::train(224))
///     .field::<String>("txt", Stack)
///     .computed("is_wide", |record, _| Ok(record.get::<u32>("json.width")? > 512), Stack);
/// for batch in Records::open("shards").blocking()?.batch(64).collate(collator).blocking() {
///     let batch = batch?;
///     println!("{:?} {:?}", batch.array::<f32>("jpg")?.shape(), batch.text("txt")?);
/// }
/// # Ok::<(), forebay::Error>(())
/// ```
#[must_use]
pub struct NamedBatch<T = Record> {
    /// Each with its name, and the hash of that.
    fields: Vec<(String, u64, Arc<dyn AnyField<T>>)>,
}

impl<T: 'static> NamedBatch<T> {
    /// Has no fields so far.
    pub fn new() -> Self {
        Self { fields: vec![] }
    }

    /// Adds the field `name`, for which `collator` takes what `compute` makes of each sample.
    pub fn computed<U: 'static>(
        mut self,
        name: impl Into<String>,
        compute: impl Fn(&T, &mut Row) -> Result<U> + Send + Sync + 'static,
        collator: impl Collate<U, Output: IntoNamed>,
    ) -> Self {
        let (name, field) = (name.into(), Computed { compute, collator, value: PhantomData });
        let hash = xxhash_rust::xxh3::xxh3_64(name.as_bytes());
        self.fields.push((name, hash, Arc::new(field)));
        self
    }
}

impl NamedBatch {
    /// Adds each record's field `name`, which [is read](Record::get) as an `F`.
    pub fn field<F: Field + 'static>(
        self,
        name: impl Into<String>,
        collator: impl Collate<F, Output: IntoNamed>,
    ) -> Self {
        let name = name.into();
        self.computed(name.clone(), move |record, _| record.get(&name), collator)
    }
}

impl<T: 'static> Collate<T> for NamedBatch<T> {
    type Buffer = Vec<AnyBuffer>;
    type Part = Vec<AnyPart>;
    type Output = NamedArrays;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        self.fields.iter().map(|(name, _, field)| in_field(name, field.start(rows))).collect()
    }

    fn write(&self, buffers: &Self::Buffer, sample: T, row: &mut Row) -> Result<Self::Part> {
        let mut parts = Vec::with_capacity(buffers.len());
        for ((name, hash, field), buffer) in self.fields.iter().zip(buffers) {
            parts.push(in_field(name, field.write(buffer, &sample, &mut row.fork(*hash)))?);
        }
        Ok(parts)
    }

    fn finish(
        &self,
        buffers: Self::Buffer,
        parts: Vec<Self::Part>,
        rows: &Rows,
    ) -> Result<NamedArrays> {
        let mut batch = NamedArrays { arrays: Default::default(), texts: Default::default() };
        let mut parts: Vec<_> = parts.into_iter().map(Vec::into_iter).collect();
        for ((name, _, field), buffer) in self.fields.iter().zip(buffers) {
            let own = parts.iter_mut().filter_map(Iterator::next).collect();
            in_field(name, field.finish(buffer, own, rows, (name, &mut batch)))?;
        }
        Ok(batch)
    }
}

/// A field's [`Collate`], without its types.
trait AnyField<T>: Send + Sync {
    fn start(&self, rows: &Rows) -> Result<AnyBuffer>;
    fn write(&self, buffer: &AnyBuffer, sample: &T, row: &mut Row) -> Result<AnyPart>;
    fn finish(
        &self,
        buffer: AnyBuffer,
        parts: Vec<AnyPart>,
        rows: &Rows,
        out: (&str, &mut NamedArrays),
    ) -> Result<()>;
}

struct Computed<F, C, U> {
    compute: F,
    collator: C,
    value: PhantomData<fn() -> U>,
}

const OWN: &str = "a field gets back what it has made";

impl<T, U, F, C> AnyField<T> for Computed<F, C, U>
where
    F: Fn(&T, &mut Row) -> Result<U> + Send + Sync,
    C: Collate<U, Output: IntoNamed>,
{
    fn start(&self, rows: &Rows) -> Result<AnyBuffer> {
        Ok(Box::new(self.collator.start(rows)?))
    }

    fn write(&self, buffer: &AnyBuffer, sample: &T, row: &mut Row) -> Result<AnyPart> {
        let value = (self.compute)(sample, row)?;
        Ok(Box::new(self.collator.write(buffer.downcast_ref().expect(OWN), value, row)?))
    }

    fn finish(
        &self,
        buffer: AnyBuffer,
        parts: Vec<AnyPart>,
        rows: &Rows,
        (name, batch): (&str, &mut NamedArrays),
    ) -> Result<()> {
        let parts = parts.into_iter().map(|part| *part.downcast().expect(OWN)).collect();
        self.collator
            .finish(*buffer.downcast().expect(OWN), parts, rows)?
            .add_to(name.into(), batch)
    }
}

impl<T: 'static> Default for NamedBatch<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for NamedBatch<T> {
    fn clone(&self) -> Self {
        Self { fields: self.fields.clone() }
    }
}

impl<T> fmt::Debug for NamedBatch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NamedBatch")
            .field(&Vec::from_iter(self.fields.iter().map(|field| &field.0)))
            .finish()
    }
}
