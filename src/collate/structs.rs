//! Collating a struct of the user's, field by field.

use super::collator::Collate;
use crate::error::Result;
use crate::row::{Row, Rows};

/// Makes a collator from one for each field of a struct, which gives a struct with the same fields.
///
/// ```
/// use forebay::{Array, Dataset, PadBatch, Padded, Stack, struct_batch};
///
/// #[derive(Clone)]
/// struct Clip { audio: Vec<f32>, speaker: i64 }
/// struct Clips { audio: Padded, speaker: Array<i64> }
///
/// let clips = vec![Clip { audio: vec![0.5; 3], speaker: 7 }, Clip { audio: vec![0.5], speaker: 2 }];
/// let collator = struct_batch!(Clip => Clips { audio: PadBatch::new(), speaker: Stack });
/// let batch = Dataset::from_vec(clips).batch(2).collate(collator).blocking().next().unwrap()?;
/// assert_eq!((batch.audio.values.shape(), batch.speaker.as_slice()), (&[2, 3][..], &[7, 2][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
///
/// Each field has a random generator of its own. To put the batch on a device, implement `ToDevice`
/// for it.
#[macro_export]
macro_rules! struct_batch {
    ($sample:ty => $($batch:ident)::+ { $($field:ident: $collator:expr),+ $(,)? }) => {
        $crate::__private::by_fields(
            |sample: $sample| $crate::struct_batch!(@nest $(sample.$field),+),
            $crate::struct_batch!(@nest $($crate::__private::FieldOf(stringify!($field), $collator)),+),
            |$crate::struct_batch!(@pattern $($field),+)| $($batch)::+ { $($field),+ },
        )
    };
    (@nest $last:expr) => { $last };
    (@nest $first:expr, $($rest:expr),+) => { ($first, $crate::struct_batch!(@nest $($rest),+)) };
    (@pattern $last:ident) => { $last };
    (@pattern $first:ident, $($rest:ident),+) => { ($first, $crate::struct_batch!(@pattern $($rest),+)) };
}

/// A collator whose errors name its field.
#[derive(Clone, Debug)]
pub struct FieldOf<C>(pub &'static str, pub C);

/// Names a field in an error.
pub(crate) fn in_field<T>(name: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| error.context(format!("for `{name}`")))
}

impl<T, C: Collate<T>> Collate<T> for FieldOf<C> {
    type Buffer = C::Buffer;
    type Part = C::Part;
    type Output = C::Output;

    fn start(&self, rows: &Rows) -> Result<C::Buffer> {
        in_field(self.0, self.1.start(rows))
    }

    fn write(&self, buffer: &C::Buffer, sample: T, row: &mut Row) -> Result<C::Part> {
        in_field(self.0, self.1.write(buffer, sample, row))
    }

    fn finish(&self, buffer: C::Buffer, parts: Vec<C::Part>, rows: &Rows) -> Result<C::Output> {
        in_field(self.0, self.1.finish(buffer, parts, rows))
    }
}

/// Takes samples apart for a collator, and puts its output together.
#[derive(Debug)]
pub struct ByFields<T, U, C: Collate<U>, B> {
    split: fn(T) -> U,
    collator: C,
    join: fn(C::Output) -> B,
}

/// What [`struct_batch`] expands to.
pub fn by_fields<T, U, C: Collate<U>, B>(
    split: fn(T) -> U,
    collator: C,
    join: fn(C::Output) -> B,
) -> ByFields<T, U, C, B> {
    ByFields { split, collator, join }
}

impl<T, U, C: Collate<U> + Clone, B> Clone for ByFields<T, U, C, B> {
    fn clone(&self) -> Self {
        Self { collator: self.collator.clone(), ..*self }
    }
}

impl<T: 'static, U: 'static, C: Collate<U>, B: Send + 'static> Collate<T> for ByFields<T, U, C, B> {
    type Buffer = C::Buffer;
    type Part = C::Part;
    type Output = B;

    fn start(&self, rows: &Rows) -> Result<C::Buffer> {
        self.collator.start(rows)
    }

    fn write(&self, buffer: &C::Buffer, sample: T, row: &mut Row) -> Result<C::Part> {
        self.collator.write(buffer, (self.split)(sample), row)
    }

    fn finish(&self, buffer: C::Buffer, parts: Vec<C::Part>, rows: &Rows) -> Result<B> {
        self.collator.finish(buffer, parts, rows).map(self.join)
    }
}
