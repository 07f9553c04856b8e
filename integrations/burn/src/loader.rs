//! burn's `DataLoader` over forebay's batches.

use crate::backend::Burn;
use crate::slice::Slicer;
use burn::data::dataloader::{DataLoader, DataLoaderIterator, Progress};
use burn::data::dataset::DatasetError;
use burn::tensor::Device;
use forebay::{Batch, Batches, Blocking, Error, Result, ToDevice};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many batches are copied ahead.
const DEPTH: usize = 2;

type Convert<T, O> = dyn Fn(Batch<T>) -> Result<O> + Send + Sync;

/// Makes `batches` a data loader for burn's learner. `convert` turns each batch, whose tensors are on
/// the device already, into the model's input.
///
/// Each `iter()` gives the next epoch, from the starting point of `batches` on, however many
/// [`epochs`](Batches::epochs) were set. A `slice` for one of several devices gives that device's rows
/// of each batch, as a [`Rank`](forebay::Rank) does.
///
/// Fails if the batches could not start, if an epoch has no end, or if the device cannot be used.
pub fn data_loader<B: ToDevice<Burn>, O: 'static>(
    batches: Batches<B>,
    device: &Device,
    convert: impl Fn(Batch<B::Output>) -> Result<O> + Send + Sync + 'static,
) -> Result<Arc<dyn DataLoader<O>>> {
    let (epoch, _) = batches.clone().repeat().each_epoch()?.next().expect("it repeats for ever");
    Ok(Arc::new(Loader::new(batches, device, epoch, Arc::new(convert))?))
}

struct Loader<B: ToDevice<Burn>, O> {
    state: Mutex<State<B>>,
    device: Device,
    items: usize,
    convert: Arc<Convert<B::Output, O>>,
}

struct State<B: ToDevice<Burn>> {
    arrays: Batches<B>,
    /// The same on the device. Its epochs share one upload thread, and so one of burn's streams.
    tensors: Batches<B::Output>,
    next_epoch: u64,
    slicer: Slicer,
}

fn count<B: Send + 'static>(epoch: &Batches<B>) -> Result<usize> {
    let endless = || Error::config("an epoch has no end").help("give it a length with `resize`");
    Ok(epoch.samples_left()?.ok_or_else(endless)?.try_into()?)
}

impl<B: ToDevice<Burn>, O: 'static> Loader<B, O> {
    fn new(
        arrays: Batches<B>,
        device: &Device,
        next_epoch: u64,
        convert: Arc<Convert<B::Output, O>>,
    ) -> Result<Self> {
        let tensors = arrays.clone().prefetch_to(Burn::new(device), DEPTH);
        // After a resume, the first epoch may be only the rest of one.
        let items = count(&tensors.epoch(next_epoch + 1))?;
        let state = Mutex::new(State { arrays, tensors, next_epoch, slicer: Slicer::default() });
        Ok(Self { state, device: device.clone(), items, convert })
    }

    fn state(&self) -> MutexGuard<'_, State<B>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn derive(&self, device: &Device, range: Option<Range<usize>>) -> Arc<dyn DataLoader<O>> {
        let mut state = self.state();
        let own = state.arrays.own_rank();
        let rank = range.map_or(Ok(own), |range| state.slicer.rank(own, self.items, range));
        let arrays = rank.map(|rank| state.arrays.clone().rank(rank));
        match arrays
            .and_then(|arrays| Self::new(arrays, device, state.next_epoch, self.convert.clone()))
        {
            Ok(loader) => Arc::new(loader),
            Err(error) => Arc::new(Failed(Arc::new(error))),
        }
    }
}

impl<B: ToDevice<Burn>, O: 'static> DataLoader<O> for Loader<B, O> {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<O> + 'a> {
        let mut state = self.state();
        let epoch = state.tensors.epoch(state.next_epoch);
        state.next_epoch += 1;
        match count(&epoch) {
            Ok(total) => {
                let progress = Progress::new(0, total, None);
                Box::new(Epoch { batches: epoch.blocking(), convert: &*self.convert, progress })
            }
            Err(error) => Failed(Arc::new(error)).report(),
        }
    }

    fn num_items(&self) -> usize {
        self.items
    }

    fn to_device(&self, device: &Device) -> Arc<dyn DataLoader<O>> {
        self.derive(device, None)
    }

    fn slice(&self, start: usize, end: usize) -> Arc<dyn DataLoader<O>> {
        self.derive(&self.device, Some(start..end))
    }
}

struct Epoch<'a, T, O> {
    batches: Blocking<Batches<T>>,
    convert: &'a Convert<T, O>,
    progress: Progress,
}

impl<T: Send + 'static, O> Iterator for Epoch<'_, T, O> {
    type Item = Result<O, DatasetError>;

    fn next(&mut self) -> Option<Self::Item> {
        let input = self.batches.next()?.and_then(|batch| {
            self.progress.items_processed +=
                batch.padding().iter().filter(|&&padding| !padding).count();
            (self.convert)(batch)
        });
        Some(input.map_err(DatasetError::new))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.batches.size_hint()
    }
}

impl<T: Send + 'static, O> DataLoaderIterator<O> for Epoch<'_, T, O> {
    fn progress(&self) -> Progress {
        self.progress.clone()
    }
}

/// burn's `to_device` and `slice` cannot fail, so their error is the first item of each epoch.
#[derive(Clone)]
struct Failed(Arc<Error>);

struct Report<O>(Option<Result<O, DatasetError>>);

impl Failed {
    fn report<O: 'static>(&self) -> Box<dyn DataLoaderIterator<O>> {
        Box::new(Report(Some(Err(DatasetError::new(self.0.clone())))))
    }
}

impl<O: 'static> DataLoader<O> for Failed {
    fn iter<'a>(&'a self) -> Box<dyn DataLoaderIterator<O> + 'a> {
        self.report()
    }

    fn num_items(&self) -> usize {
        0
    }

    fn to_device(&self, _: &Device) -> Arc<dyn DataLoader<O>> {
        Arc::new(self.clone())
    }

    fn slice(&self, _: usize, _: usize) -> Arc<dyn DataLoader<O>> {
        Arc::new(self.clone())
    }
}

impl<O> Iterator for Report<O> {
    type Item = Result<O, DatasetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take()
    }
}

impl<O> DataLoaderIterator<O> for Report<O> {
    fn progress(&self) -> Progress {
        Progress::new(0, 0, None)
    }
}
