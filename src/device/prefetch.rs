//! `prefetch_to`: the stage that copies batches while the consumer is still on earlier ones.

use super::backend::{Backend, Connection, IntoBackend};
use super::to_device::ToDevice;
use super::upload::Upload;
use crate::dataset::{Batches, FinalStage, Pipeline};
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::{Settings, StepPermit};
use crate::stats::Activity;
use crate::sync::lock;
use futures::FutureExt;
use futures::channel::oneshot;
use std::sync::{Arc, mpsc};
use std::time::Duration;

impl<B: Send + 'static> Batches<B> {
    /// Delivers each batch as tensors on `device`, with `depth` batches copied ahead. `device` is a
    /// `tch::Device`, or the [`Backend`] of another framework.
    ///
    /// With tch on CUDA, the collator writes into pinned memory and the copies run on a side stream. When a
    /// batch is delivered, the polling thread's current CUDA stream is made to wait for its copy;
    /// the thread itself does not. On the CPU nothing is copied, and other devices get a plain copy.
    ///
    /// If the device cannot be used, the stream yields an error with the remedy. It never falls
    /// back to the CPU.
    ///
    /// ```
    /// # #[cfg(feature = "tch")] {
    /// use forebay::tch::Device;
    /// use forebay::{Dataset, Stack};
    ///
    /// let batches = Dataset::from_vec(vec![[0.5f32; 3]; 8]).batch(4).collate(Stack);
    /// for batch in batches.prefetch_to(Device::cuda_if_available(), 2).blocking() {
    ///     assert_eq!(batch?.size(), [4, 3]);
    /// }
    /// # }
    /// # Ok::<(), forebay::Error>(())
    /// ```
    #[doc(alias = "pin_memory", alias = "to_device", alias = "cuda")]
    pub fn prefetch_to<D: IntoBackend>(self, device: D, depth: usize) -> Batches<B::Output>
    where
        B: ToDevice<D::Backend>,
    {
        self.then_last("prefetch_to", |settings| connect(settings, device, depth))
    }
}

impl<T: Send + 'static> Pipeline<T> {
    /// As [`Batches::prefetch_to`].
    pub fn prefetch_to<D: IntoBackend>(self, device: D, depth: usize) -> Pipeline<T::Output>
    where
        T: ToDevice<D::Backend>,
    {
        self.then_last("prefetch_to", |settings| connect(settings, device, depth))
    }
}

impl<K: Backend> Connection<K> {
    /// It runs on the stream's upload thread. Tensor operations stay off the workers, each of which
    /// would start an OpenMP team of its own.
    fn upload<B: ToDevice<K>>(
        &mut self,
        batch: B,
        permit: &StepPermit,
        abandoned: impl Fn() -> bool,
    ) -> Result<B::Output> {
        let _busy = permit.run.meter().enter(Activity::Upload);
        // Synchronising on an event would spin on a core.
        while (self.is_congested)(&mut self.backend)? && !abandoned() {
            std::thread::sleep(Duration::from_micros(100));
        }
        let output = self.backend.batch(|backend| batch.to_device(&mut Upload(backend)))?;
        *lock(&permit.hand_over) = self.backend.hand_over();
        Ok(output)
    }
}

fn connect<D: IntoBackend, B: ToDevice<D::Backend>>(
    settings: &mut Settings,
    device: D,
    depth: usize,
) -> Result<FinalStage<B, B::Output>> {
    if depth == 0 || settings.device_depth > 0 {
        return Err(Error::config("`prefetch_to` must come once, with a depth of at least 1"));
    }
    settings.device_depth = depth;
    let mut connection = guarded("upload", || device.connect(depth))?;
    if let Some(allocator) = connection.allocator.take() {
        settings.allocator = allocator;
    }

    let (requests, queue) = mpsc::channel::<(B, Arc<StepPermit>, oneshot::Sender<_>)>();
    let serve = move || {
        for (batch, permit, reply) in queue.iter().filter(|request| !request.2.is_canceled()) {
            let output =
                guarded("upload", || connection.upload(batch, &permit, || reply.is_canceled()));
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
