// What forebay needs of libtorch and tch does not offer: streams, events, pinned memory, and
// tensors that own foreign memory. It uses the device-agnostic API, so it needs no CUDA headers.
//
// Every function that can fail returns null, or a message that lasts until this thread's next call.

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <memory>
#include <string>

namespace {

template <class Body> const char *attempt(Body body) noexcept {
  static thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (const c10::Error &error) {
    message = error.what_without_backtrace();
  } catch (const std::exception &error) {
    message = error.what();
  } catch (...) {
    message = "an unknown C++ exception";
  }
  return message.c_str();
}

c10::impl::VirtualGuardImpl cuda() { return c10::impl::VirtualGuardImpl(c10::kCUDA); }

// libtorch's event calls end by setting the thread's earlier device again. On a new thread that is
// GPU 0, where every rank would get a context. A guard restores the device without making one.
c10::Device device_of(const c10::Event *event) { return {c10::kCUDA, event->device_index()}; }

} // namespace

extern "C" {

const char *forebay_cuda_devices(int *count) {
  return attempt([&] {
    *count = c10::impl::hasDeviceGuardImpl(c10::kCUDA) && at::hasCUDA() ? cuda().deviceCount() : 0;
  });
}

// `release(owner)` is called when the storage dies, on any thread, and also on failure.
const char *forebay_tensor_over(void *data, const int64_t *shape, size_t rank, int kind,
                                void *owner, void (*release)(void *), at::Tensor **tensor) {
  return attempt([&] {
    *tensor = new at::Tensor(at::for_blob(data, at::IntArrayRef(shape, rank))
                                 .context(owner, release)
                                 .options(at::TensorOptions(static_cast<at::ScalarType>(kind)))
                                 .make_tensor());
  });
}

// A fresh block each time: libtorch's host allocator reuses one only after its copies have ended.
const char *forebay_pinned_new(const c10::Stream *stream, size_t bytes, c10::Storage **block,
                               void **data) {
  return attempt([&] {
    // Without this, pinning would create a context on GPU 0 in every rank.
    c10::DeviceGuard guard(stream->device());
    auto *allocator = at::globalContext().getPinnedMemoryAllocator(c10::kCUDA);
    *block = new c10::Storage(c10::Storage::use_byte_size_t(), bytes, allocator, false);
    *data = (*block)->mutable_data();
  });
}

void forebay_pinned_free(c10::Storage *block) { delete block; }

// The tensor shares the block's own storage, by which the host allocator tracks its copies.
const char *forebay_pinned_tensor(const c10::Storage *block, const int64_t *shape, size_t rank,
                                  int kind, at::Tensor **tensor) {
  return attempt([&] {
    auto made = at::detail::make_tensor<c10::TensorImpl>(
        c10::Storage(*block), c10::DispatchKeySet(c10::DispatchKey::CPU),
        c10::scalarTypeToTypeMeta(static_cast<at::ScalarType>(kind)));
    made.unsafeGetTensorImpl()->set_sizes_contiguous(at::IntArrayRef(shape, rank));
    *tensor = new at::Tensor(std::move(made));
  });
}

const char *forebay_stream_new(int device, c10::Stream **stream) {
  return attempt([&] {
    at::globalContext().lazyInitDevice(c10::kCUDA);
    c10::Device where(c10::kCUDA, static_cast<c10::DeviceIndex>(device));
    *stream = new c10::Stream(cuda().getStreamFromGlobalPool(where, false));
  });
}

void forebay_stream_free(c10::Stream *stream) { delete stream; }

// Calls `work` with `stream` current, and then records an event on it. The current stream belongs
// to a thread, so all of this is one call.
const char *forebay_stream_run(const c10::Stream *stream, void (*work)(void *), void *context,
                               c10::Event **event) {
  return attempt([&] {
    c10::StreamGuard guard(*stream);
    work(context);
    auto done = std::make_unique<c10::Event>(c10::kCUDA);
    done->record(*stream);
    *event = done.release();
  });
}

// The target is allocated on the side stream too. Memory from the consumer's stream could still be
// in use by a training step that was queued earlier.
const char *forebay_stream_copy(const c10::Stream *stream, const at::Tensor *source,
                                at::Tensor **target) {
  return attempt([&] {
    c10::StreamGuard guard(*stream);
    at::Tensor copy = at::empty(source->sizes(), source->options().device(stream->device()));
    copy.copy_(*source, /*non_blocking=*/true);
    *target = new at::Tensor(std::move(copy));
  });
}

// Runs on the consumer's thread, whose current stream is the one that will use the tensors.
const char *forebay_hand_over(const c10::Event *event, const at::Tensor *const *tensors,
                              size_t count) {
  return attempt([&] {
    c10::DeviceGuard guard(device_of(event));
    c10::Stream consumer = cuda().getStream(device_of(event));
    event->block(consumer);
    // Otherwise a dropped batch's memory could take the next copy while a step still reads it.
    for (size_t i = 0; i < count; i++)
      tensors[i]->record_stream(consumer);
  });
}

const char *forebay_event_done(const c10::Event *event, bool *done) {
  return attempt([&] {
    c10::DeviceGuard guard(device_of(event));
    *done = event->query();
  });
}

// If the device cannot be set, as while the process exits, the event is leaked.
void forebay_event_free(c10::Event *event) {
  attempt([&] {
    c10::DeviceGuard guard(device_of(event));
    delete event;
  });
}
}
