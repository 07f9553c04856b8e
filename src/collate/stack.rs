//! Stacking samples of one shape.

use super::collator::Collate;
use crate::array::{Array, Element, Slots};
use crate::error::{Error, Result};
use crate::parallel;
use crate::row::{Row, Rows};

/// Stacks numbers, `[E; N]`s, vectors, [`Array`]s, images, videos or masks along a new first axis.
///
/// The samples of a batch must have one shape. Tensors have no `u32` or `usize`, so those become
/// `i64`, and a `bool` becomes `u8`. Strings stay a vector of strings.
///
/// ```
/// use forebay::{Dataset, Stack};
///
/// let pairs = Dataset::from_vec(vec![(vec![0.5f32, 1.5], 0i64), (vec![2.5, 3.5], 1)]);
/// let (x, y) = pairs.batch(2).collate((Stack, Stack)).blocking().next().unwrap()?.into_inner();
/// assert_eq!((x.shape(), y.as_slice()), (&[2, 2][..], &[0, 1][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Stack;

fn stack<'a, E: Element>(
    rows: &Rows,
    shape: &[usize],
    each: impl Iterator<Item = &'a [E]> + Send,
) -> Result<Array<E>> {
    rows.unwritten(shape).map(|array| filled(array, each))
}

/// `array` with the values of `each`, one after another, which are as many as it holds.
pub(super) fn filled<'a, E: Element>(
    mut array: Array<E>,
    each: impl Iterator<Item = &'a [E]> + Send,
) -> Array<E> {
    let mut rest = array.as_mut_slice();
    let threads = parallel::threads_for(size_of_val(rest));
    let copies = each.map(|values| {
        (rest.split_off_mut(..values.len()).expect("the shapes were checked"), values)
    });
    parallel::for_each(threads, copies, |(out, values)| out.copy_from_slice(values));
    array
}

/// The shape of the first sample, if all the others have it too.
pub(super) fn common_shape<S: AsRef<[usize]> + PartialEq>(
    rows: &Rows,
    mut shapes: impl Iterator<Item = S>,
) -> Result<S> {
    let first = shapes.next().expect("a batch has a row");
    match shapes.enumerate().find(|(_, shape)| *shape != first) {
        None => Ok(first),
        Some((before, shape)) => {
            let (shape, first, other) = (shape.as_ref(), first.as_ref(), rows.name(0));
            let error =
                Error::config(format!("its shape is {shape:?}, but that of {other} is {first:?}"));
            Err(rows.blame(before + 1, "stack", error))
        }
    }
}

/// Implements `Collate` for samples that are kept until their shapes can be compared.
macro_rules! stack_at_finish {
    ($(impl[$($generics:tt)*] $sample:ty => $element:ty, |$samples:ident, $rows:ident| $finish:expr;)*) => {$(
        impl<$($generics)*> Collate<$sample> for Stack {
            type Buffer = ();
            type Part = $sample;
            type Output = Array<$element>;

            fn start(&self, _: &Rows) -> Result<()> {
                Ok(())
            }

            #[inline]
            fn write(&self, _: &(), sample: $sample, _: &mut Row) -> Result<$sample> {
                Ok(sample)
            }

            fn finish(&self, _: (), $samples: Vec<$sample>, $rows: &Rows) -> Result<Self::Output> {
                $finish
            }
        }
    )*};
}

stack_at_finish! {
    impl[E: Element] E => E, |samples, rows| stack(rows, &[], [&samples[..]].into_iter());
    impl[E: Element] Vec<E> => E, |samples, rows| {
        let shape = common_shape(rows, samples.iter().map(|sample| [sample.len()]))?;
        stack(rows, &shape, samples.iter().map(Vec::as_slice))
    };
    impl[E: Element] Array<E> => E, |samples, rows| {
        let shape = common_shape(rows, samples.iter().map(Array::shape))?;
        stack(rows, shape, samples.iter().map(Array::as_slice))
    };
}

/// Implements `Collate` for samples that are first turned into another kind.
macro_rules! stack_as {
    ($($sample:ty => $part:ty, $convert:expr;)*) => {$(
        impl Collate<$sample> for Stack {
            type Buffer = ();
            type Part = $part;
            type Output = <Self as Collate<$part>>::Output;

            fn start(&self, _: &Rows) -> Result<()> {
                Ok(())
            }

            #[inline]
            fn write(&self, _: &(), sample: $sample, _: &mut Row) -> Result<$part> {
                let convert: fn($sample) -> Result<$part> = $convert;
                convert(sample)
            }

            fn finish(&self, _: (), parts: Vec<$part>, rows: &Rows) -> Result<Self::Output> {
                Collate::<$part>::finish(self, (), parts, rows)
            }
        }
    )*};
}

stack_as! {
    bool => u8, |truth| Ok(truth.into());
    u32 => i64, |number| Ok(number.into());
    usize => i64, |number| number.try_into().map_err(|_| Error::config(format!("{number} does not fit i64")));
    Vec<u32> => Vec<i64>, |numbers| Ok(numbers.into_iter().map(i64::from).collect());
}

impl Collate<String> for Stack {
    type Buffer = ();
    type Part = String;
    type Output = Vec<String>;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), text: String, _: &mut Row) -> Result<String> {
        Ok(text)
    }

    fn finish(&self, _: (), texts: Vec<String>, _: &Rows) -> Result<Vec<String>> {
        Ok(texts)
    }
}

impl<E: Element, const N: usize> Collate<[E; N]> for Stack {
    type Buffer = Slots<E>;
    type Part = ();
    type Output = Array<E>;

    fn start(&self, rows: &Rows) -> Result<Slots<E>> {
        rows.slots(&[N])
    }

    fn write(&self, buffer: &Slots<E>, sample: [E; N], row: &mut Row) -> Result<()> {
        buffer.overwrite(row.slot(), |values| values.copy_from_slice(&sample));
        Ok(())
    }

    fn finish(&self, buffer: Slots<E>, _: Vec<()>, _: &Rows) -> Result<Array<E>> {
        Ok(buffer.finish())
    }
}
