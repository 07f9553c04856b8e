//! `prefetch_to`: the stage that copies batches while the consumer is still on earlier ones.

use super::cuda_library;
use super::shim::{Event, PinnedAllocator, Stream};
use super::to_device::ToDevice;
use super::upload::Upload;
use crate::dataset::{Batches, FinalStage, Pipeline};
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::{Settings, StepPermit};
use crate::stats::Activity;
use crate::sync::lock;
use futures::FutureExt;
use futures::channel::oneshot;
use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tch::Device;

impl<B: ToDevice> Batches<B> {
    /// Delivers each batch as tensors on `device`, with `depth` batches copied ahead.
    ///
    /// On CUDA the collator writes into pinned memory and the copies run on a side stream. When a
    /// batch is delivered, the polling thread's current CUDA stream is made to wait for its copy;
    /// the thread itself does not. On the CPU nothing is copied, and other devices get a plain copy.
    ///
    /// If the device cannot be used, the stream yields an error with the remedy. It never falls
    /// back to the CPU.
    ///
    /// ```
    /// use forebay::tch::Device;
    /// use forebay::{Dataset, Stack};
    ///
    /// let batches = Dataset::from_vec(vec![[0.5f32; 3]; 8]).batch(4).collate(Stack);
    /// for batch in batches.prefetch_to(Device::cuda_if_available(), 2).blocking() {
    ///     assert_eq!(batch?.size(), [4, 3]);
    /// }
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn prefetch_to(self, device: Device, depth: usize) -> Batches<B::Output> {
        self.then_last("prefetch_to", |settings| connect(settings, device, depth))
    }
}

impl<T: ToDevice> Pipeline<T> {
    /// As [`Batches::prefetch_to`].
    pub fn prefetch_to(self, device: Device, depth: usize) -> Pipeline<T::Output> {
        self.then_last("prefetch_to", |settings| connect(settings, device, depth))
    }
}

/// The state of a stream's upload thread. Tensor operations stay off the workers, each of which
/// would start an OpenMP team of its own.
struct Uploader {
    device: Device,
    pinned: Option<Arc<PinnedAllocator>>,
    depth: usize,
    under_way: VecDeque<Arc<Event>>,
}

impl Uploader {
    fn upload<B: ToDevice>(
        &mut self,
        batch: B,
        permit: &StepPermit,
        abandoned: impl Fn() -> bool,
    ) -> Result<B::Output> {
        let _busy = permit.run.meter().enter(Activity::Upload);
        let mut upload = Upload::new(self.device, self.pinned.as_deref());
        let Some(pinned) = &self.pinned else { return batch.to_device(&mut upload) };
        // A consumer never waits for a copy, so without this one that outruns the bus would have
        // ever more pinned memory in flight. Synchronising on the event would spin on a core.
        if self.under_way.len() > self.depth {
            let oldest = self.under_way.pop_front().expect("it is not empty");
            while !oldest.is_done()? && !abandoned() {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
        let (output, event) = pinned.stream.run(|| batch.to_device(&mut upload))?;
        let (event, tensors) = (Arc::new(event), upload.into_made());
        self.under_way.push_back(event.clone());
        *lock(&permit.hand_over) = Some(Box::new(move || event.hand_over(&tensors)));
        Ok(output)
    }
}

type Request<B> = (B, Arc<StepPermit>, oneshot::Sender<Result<<B as ToDevice>::Output>>);

fn connect<B: ToDevice>(
    settings: &mut Settings,
    device: Device,
    depth: usize,
) -> Result<FinalStage<B, B::Output>> {
    if depth == 0 || settings.device_depth > 0 {
        return Err(Error::config("`prefetch_to` must come once, with a depth of at least 1"));
    }
    settings.device_depth = depth;
    let mut uploader = Uploader { device, pinned: None, depth, under_way: VecDeque::new() };
    if let Device::Cuda(index) = device {
        cuda_library::require(index)?;
        let pinned = Arc::new(PinnedAllocator::new(Stream::new(index)?));
        settings.allocator = uploader.pinned.insert(pinned).clone();
    }

    let (requests, queue) = mpsc::channel::<Request<B>>();
    let serve = move || {
        for (batch, permit, reply) in queue.iter().filter(|request| !request.2.is_canceled()) {
            let output =
                guarded("upload", || uploader.upload(batch, &permit, || reply.is_canceled()));
            let _ = reply.send(output);
        }
    };
    (std::thread::Builder::new().name("forebay-upload".into()).spawn(serve))
        .map_err(|error| Error::from(error).context("cannot start a thread"))?;
    Ok(Arc::new(move |batch, permit| {
        let requests = requests.clone();
        async move {
            permit.within(depth).await;
            let (reply, output) = oneshot::channel();
            let _ = requests.send((batch, permit, reply));
            output.await.map_err(|_| Error::new(ErrorKind::Panic, "the upload thread panicked"))?
        }
        .boxed()
    }))
}
