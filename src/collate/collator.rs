//! The `Collate` trait, and its implementations for closures and tuples.

use crate::error::Result;
use crate::row::{Row, Rows};

/// Turns a rank's samples into a batch.
///
/// [`write`](Self::write) runs on many workers at once, and can put each sample straight into its
/// row of the batch's memory. A closure `Fn(Vec<T>) -> Result<B>` is a collator too, and a tuple
/// of collators takes tuples of samples.
///
/// ```
/// use forebay::{Array, Collate, Dataset, Result, Row, Rows, Slots};
///
/// struct OneHot(usize);
///
/// impl Collate<usize> for OneHot {
///     type Buffer = Slots<f32>;
///     type Part = ();
///     type Output = Array<f32>;
///
///     fn start(&self, rows: &Rows) -> Result<Slots<f32>> {
///         rows.slots(&[self.0])
///     }
///
///     fn write(&self, buffer: &Slots<f32>, class: usize, row: &mut Row) -> Result<()> {
///         buffer.write(row.slot(), |values| values[class] = 1.0);
///         Ok(())
///     }
///
///     fn finish(&self, buffer: Slots<f32>, _: Vec<()>, _: &Rows) -> Result<Array<f32>> {
///         Ok(buffer.finish())
///     }
/// }
///
/// let batch = Dataset::from_vec(vec![2, 0]).batch(2).collate(OneHot(3)).blocking().next();
/// assert_eq!(batch.unwrap()?.as_slice(), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[doc(alias = "collate_fn", alias = "Batcher")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot collate samples of type `{T}`",
    label = "this collator takes other samples",
    note = "`Stack` takes numbers, strings, and vectors or arrays of one shape; `PadBatch` pads those of different lengths",
    note = "a tuple needs a tuple of as many collators, such as `(Stack, Stack)`; a struct needs `struct_batch!`; a `Record` needs `NamedBatch`",
    note = "`ImageBatch` takes pictures, which `Records::open(..).images()` gives; `par_map` can turn any sample into one that a collator takes"
)]
pub trait Collate<T>: Send + Sync + 'static {
    /// The batch while it is being filled, shared by the workers.
    type Buffer: Send + Sync + 'static;

    /// What `write` keeps of a sample for `finish`; `()` if it all went into the buffer.
    type Part: Send + 'static;

    /// The finished batch.
    type Output: Send + 'static;

    /// Makes the buffer for one batch.
    fn start(&self, rows: &Rows) -> Result<Self::Buffer>;

    /// Adds one sample, at [`row.slot()`](Row::slot).
    ///
    /// After an [`Error::corrupt`](crate::Error::corrupt) it may be called again for the same
    /// slot, with a stand-in.
    fn write(&self, buffer: &Self::Buffer, sample: T, row: &mut Row) -> Result<Self::Part>;

    /// Completes the batch, on one worker. `parts` is in the order of the slots.
    fn finish(
        &self,
        buffer: Self::Buffer,
        parts: Vec<Self::Part>,
        rows: &Rows,
    ) -> Result<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T, B, F> Collate<T> for F
where
    T: Send + 'static,
    B: Send + 'static,
    F: Fn(Vec<T>) -> Result<B> + Send + Sync + 'static,
{
    type Buffer = ();
    type Part = T;
    type Output = B;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn write(&self, _: &(), sample: T, _: &mut Row) -> Result<T> {
        Ok(sample)
    }

    fn finish(&self, _: (), samples: Vec<T>, _: &Rows) -> Result<B> {
        self(samples)
    }
}

macro_rules! tuple {
    ($($T:ident $C:ident $i:tt),+) => {
        #[diagnostic::do_not_recommend]
        impl<$($T, $C: Collate<$T>),+> Collate<($($T,)+)> for ($($C,)+) {
            type Buffer = ($($C::Buffer,)+);
            type Part = ($($C::Part,)+);
            type Output = ($($C::Output,)+);

            fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
                Ok(($(self.$i.start(rows)?,)+))
            }

            fn write(&self, buffer: &Self::Buffer, sample: ($($T,)+), row: &mut Row) -> Result<Self::Part> {
                Ok(($(self.$i.write(&buffer.$i, sample.$i, &mut row.fork($i))?,)+))
            }

            fn finish(&self, buffer: Self::Buffer, parts: Vec<Self::Part>, rows: &Rows) -> Result<Self::Output> {
                let columns: ($(Vec<$C::Part>,)+) = parts.into_iter().collect();
                Ok(($(self.$i.finish(buffer.$i, columns.$i, rows)?,)+))
            }
        }
    };
}

tuple!(T0 C0 0, T1 C1 1);
tuple!(T0 C0 0, T1 C1 1, T2 C2 2);
tuple!(T0 C0 0, T1 C1 1, T2 C2 2, T3 C3 3);
tuple!(T0 C0 0, T1 C1 1, T2 C2 2, T3 C3 3, T4 C4 4);
tuple!(T0 C0 0, T1 C1 1, T2 C2 2, T3 C3 3, T4 C4 4, T5 C5 5);
