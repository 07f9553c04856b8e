//! What `prefetch_to` needs of a framework.

use super::unnormalized::Unnormalized;
use crate::array::Allocator;
use crate::error::Result;
use crate::named::AnyArray;
use std::sync::Arc;

/// What remains to be done for a batch on the thread that receives it.
pub type HandOver = Box<dyn FnOnce() -> Result<()> + Send>;

/// One device of a tensor framework, for [`prefetch_to`](crate::Batches::prefetch_to).
///
/// The crates `forebay-candle` and `forebay-burn` implement it. All methods but `check` run on one
/// thread of forebay's, batch after batch, in the order in which those become ready.
///
/// ```
/// use forebay::{AnyArray, Backend, Dataset, Error, Result, Stack, Unnormalized};
///
/// /// A framework whose tensors are nothing but bytes.
/// struct Raw;
///
/// impl Backend for Raw {
///     type Tensor = Vec<u8>;
///
///     fn tensor(&mut self, array: AnyArray) -> Result<Vec<u8>> {
///         Ok(array.as_bytes().to_vec())
///     }
///
///     fn normalize(&mut self, _: Unnormalized) -> Result<Vec<u8>> {
///         Err(Error::device("this device cannot compute"))
///     }
/// }
///
/// let batches = Dataset::from_vec(vec![7u8, 8]).batch(2).collate(Stack).prefetch_to(Raw, 2);
/// assert_eq!(*batches.blocking().next().unwrap()?, [7, 8]);
/// # Ok::<(), forebay::Error>(())
/// ```
pub trait Backend: Send + 'static {
    /// A tensor of any shape and element type.
    type Tensor: Send + 'static;

    /// Fails if the device cannot be used. `prefetch_to` calls it at once.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    /// Starts the copy of one array.
    fn tensor(&mut self, array: AnyArray) -> Result<Self::Tensor>;

    /// Starts the copy of `images`, and their normalisation on the device.
    fn normalize(&mut self, images: Unnormalized) -> Result<Self::Tensor>;

    /// Surrounds the `copies` of one batch, which it must call. Here a back end can enter a side stream,
    /// and afterwards wait for it or record an event.
    fn batch<T>(&mut self, copies: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        copies(self)
    }

    /// What the consumer's thread must do before it uses the last batch, such as to make its stream
    /// wait for that event. It runs just before the batch is delivered.
    fn hand_over(&mut self) -> Option<HandOver> {
        None
    }
}

/// Where `prefetch_to` can put batches: any [`Backend`], or a device of tch.
#[diagnostic::on_unimplemented(
    message = "`prefetch_to` cannot put batches on a `{Self}`",
    note = "for candle, pass `forebay_candle::Candle::new(&device)`; for burn, `forebay_burn::Burn::new(&device)`",
    note = "a `tch::Device` needs forebay's feature `tch`"
)]
pub trait IntoBackend {
    /// What makes the tensors.
    type Backend: Backend;

    #[doc(hidden)]
    fn connect(self, depth: usize) -> Result<Connection<Self::Backend>>;
}

/// Other crates cannot name this, so they cannot implement [`IntoBackend`] but through [`Backend`].
#[expect(missing_debug_implementations)]
pub struct Connection<K> {
    pub(super) backend: K,
    /// The memory that the collator should write into.
    pub(super) allocator: Option<Arc<dyn Allocator>>,
    /// Whether so many copies are under way that the next must wait.
    pub(super) is_congested: fn(&mut K) -> Result<bool>,
}

#[diagnostic::do_not_recommend]
impl<K: Backend> IntoBackend for K {
    type Backend = K;

    fn connect(mut self, _: usize) -> Result<Connection<K>> {
        self.check()?;
        Ok(Connection { backend: self, allocator: None, is_congested: |_| Ok(false) })
    }
}
