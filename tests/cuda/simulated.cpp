// Two simulated GPUs that register with libtorch as CUDA. They keep the rules that make a wrong
// copy protocol corrupt data: each stream runs on a thread of its own, queued work keeps no memory
// alive, and freed memory is reused at once on the stream that it came from. As in CUDA,
// setting a device or calling into the runtime makes a context there.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <future>
#include <list>
#include <set>
#include <thread>

namespace {

using c10::Device;
using c10::DeviceIndex;
using c10::Stream;
using Done = std::shared_future<void>;

constexpr DeviceIndex DEVICES = 2;

thread_local DeviceIndex current_device = 0;
thread_local c10::StreamId current_streams[DEVICES] = {};

std::atomic<bool> has_context[DEVICES];

void set_device(DeviceIndex device) { has_context[current_device = device] = true; }

// What libtorch's CUDA back end does around each call on an event.
void visit_device(DeviceIndex device) {
  DeviceIndex earlier = current_device;
  set_device(device);
  set_device(earlier);
}

Device resolved(Device device) { return device.has_index() ? device : Device(c10::kCUDA, current_device); }

Stream stream_on(Device device, c10::StreamId id) { return Stream(Stream::UNSAFE, resolved(device), id); }

Stream current_stream(Device device) { return stream_on(device, current_streams[resolved(device).index()]); }

bool is_done(const Done &done) { return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

struct Block {
  void *data;
  size_t bytes;
  Stream home;
  std::unordered_set<Stream> other_users;
  std::vector<Done> last_uses;
};

// Never destroyed, because work may still be running when the process exits.
struct Machine {
  std::recursive_mutex mutex;
  std::unordered_map<Stream, Done> tails;
  std::list<Block *> free_blocks;
  std::set<const void *> pinned_sources;
  const char *newest_pinned;
} &machine = *new Machine;

// A stream is a chain of threads, each of which waits for the one before it.
Done enqueue(Stream stream, std::function<void()> work = [] {}) {
  std::lock_guard lock(machine.mutex);
  std::promise<void> finished;
  Done before = std::exchange(machine.tails[stream], finished.get_future().share());
  std::thread([before, work = std::move(work), finished = std::move(finished)]() mutable {
    if (before.valid())
      before.wait();
    work();
    finished.set_value();
  }).detach();
  return machine.tails[stream];
}

struct DeviceAllocator final : c10::Allocator {
  static void release(void *context) {
    std::lock_guard lock(machine.mutex);
    auto *block = static_cast<Block *>(context);
    for (Stream user : std::exchange(block->other_users, {}))
      block->last_uses.push_back(enqueue(user));
    machine.free_blocks.push_front(block);
  }

  c10::DataPtr allocate(size_t bytes) override {
    std::lock_guard lock(machine.mutex);
    Stream stream = current_stream(Device(c10::kCUDA));
    auto found = std::ranges::find_if(machine.free_blocks, [&](Block *block) {
      std::erase_if(block->last_uses, is_done);
      return block->home == stream && block->bytes == bytes && block->last_uses.empty();
    });
    Block *block = found == machine.free_blocks.end()
                       ? new Block{std::memset(std::malloc(bytes + 1), 0x55, bytes), bytes, stream}
                       : *found;
    machine.free_blocks.remove(block);
    return {block->data, block, release, stream.device()};
  }

  void copy_data(void *to, const void *from, size_t bytes) const override { std::memcpy(to, from, bytes); }
} &device_allocator = *new DeviceAllocator;

void record_stream(at::Tensor &tensor, Stream stream) {
  std::lock_guard lock(machine.mutex);
  static_cast<Block *>(tensor.storage().data_ptr().get_context())->other_users.insert(stream);
}

// libtorch's own caching of pinned memory, on simulated events.
struct PinnedCache : at::CachingHostAllocatorImpl<Stream, Done> {
  void allocate_host_memory(size_t bytes, void **data) override {
    has_context[current_device] = true;
    std::lock_guard lock(machine.mutex);
    machine.newest_pinned = static_cast<char *>(*data = std::memset(std::malloc(bytes), 0x55, bytes));
  }
  void free_block(at::HostBlock<Stream> *block) override { std::free(block->ptr_); }
  void record_stream(std::optional<std::vector<Done>> &uses, Stream stream) override {
    uses->push_back(enqueue(stream));
  }
  bool query_event(Done &done) override { return is_done(done); }
};

void release_pinned(void *context);
auto &pinned_allocator = *new at::CachingHostAllocatorInterface<PinnedCache, release_pinned>;
void release_pinned(void *context) { pinned_allocator.free(context); }

struct Runtime final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return c10::kCUDA; }
  DeviceIndex deviceCount() const noexcept override { return DEVICES; }
  Device getDevice() const override { return Device(c10::kCUDA, current_device); }
  void uncheckedSetDevice(Device device) const noexcept override { current_device = device.index(); }
  void setDevice(Device device) const override { set_device(device.index()); }
  Device exchangeDevice(Device device) const override {
    Device earlier = getDevice();
    set_device(device.index());
    return earlier;
  }

  Stream getStream(Device device) const override { return current_stream(device); }
  Stream getDefaultStream(Device device) const override { return stream_on(device, 0); }
  Stream getStreamFromGlobalPool(Device device, bool) const override {
    static std::atomic<c10::StreamId> last;
    return stream_on(device, ++last);
  }
  Stream exchangeStream(Stream stream) const override {
    return stream_on(stream.device(), std::exchange(current_streams[stream.device_index()], stream.id()));
  }

  void record(void **event, const Stream &stream, DeviceIndex, c10::EventFlag) const override {
    visit_device(stream.device_index());
    delete static_cast<Done *>(std::exchange(*event, new Done(enqueue(stream))));
  }
  void block(void *event, const Stream &stream) const override {
    visit_device(stream.device_index());
    enqueue(stream, [done = *static_cast<Done *>(event)] { done.wait(); });
  }
  bool queryEvent(void *event) const override {
    has_context[current_device] = true;
    return is_done(*static_cast<Done *>(event));
  }
  void destroyEvent(void *event, DeviceIndex device) const noexcept override {
    visit_device(device);
    delete static_cast<Done *>(event);
  }
};

struct Hooks final : at::CUDAHooksInterface {
  void init() const override {}
  bool hasCUDA() const override { return true; }
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(DeviceIndex device) const override { return has_context[device]; }
  DeviceIndex deviceCount() const override { return DEVICES; }
  c10::Allocator *getPinnedMemoryAllocator() const override { return &pinned_allocator; }
};

const c10::DispatchKeySet KEYS(c10::DispatchKey::CUDA);

at::Tensor empty(c10::IntArrayRef shape, std::optional<c10::ScalarType> type, std::optional<c10::Layout>,
                 std::optional<Device> device, std::optional<bool>, std::optional<c10::MemoryFormat> format) {
  c10::DeviceGuard guard(*device);
  return at::detail::empty_generic(shape, &device_allocator, KEYS, c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef shape, c10::IntArrayRef strides, std::optional<c10::ScalarType> type,
                         std::optional<c10::Layout>, std::optional<Device> device, std::optional<bool>) {
  c10::DeviceGuard guard(*device);
  return at::detail::empty_strided_generic(shape, strides, &device_allocator, KEYS, c10::dtype_or_default(type));
}

// A CPU tensor over the same memory, which it does not own.
at::Tensor alias(const at::Tensor &tensor) {
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), at::TensorOptions(tensor.dtype()));
}

at::Tensor &copy_(at::Tensor &to, const at::Tensor &from, bool non_blocking) {
  Stream stream = current_stream(to.is_cpu() ? from.device() : to.device());
  Done done = enqueue(stream, [to = alias(to), from = alias(from)] { to.copy_(from); });
  const c10::DataPtr &source = from.storage().data_ptr();
  if (non_blocking && source.get_deleter() == release_pinned) {
    pinned_allocator.record_event(source.get(), source.get_context(), stream);
    std::lock_guard lock(machine.mutex);
    machine.pinned_sources.insert(source.get());
  } else if (to.is_cpu() || from.is_cpu()) {
    done.wait();
  }
  return to;
}

at::Tensor &mul_(at::Tensor &self, const at::Tensor &other) {
  enqueue(current_stream(self.device()), [a = alias(self), b = alias(other)] { a.mul_(b); });
  return self;
}

at::Tensor &add_(at::Tensor &self, const at::Tensor &other, const at::Scalar &alpha) {
  enqueue(current_stream(self.device()), [a = alias(self), b = alias(other), alpha] { a.add_(b, alpha); });
  return self;
}

} // namespace

extern "C" {

void simulated_install() {
  c10::impl::DeviceGuardImplRegistrar(c10::kCUDA, new Runtime);
  at::CUDAHooksRegistry()->Register("CUDAHooks", [](at::CUDAHooksArgs) { return std::make_unique<Hooks>(); });
  at::setHostAllocator(c10::kCUDA, &pinned_allocator);
  auto *kernels = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  kernels->impl("empty.memory_format", empty).impl("empty_strided", empty_strided);
  kernels->impl("copy_", copy_).impl("mul_.Tensor", mul_).impl("add_.Tensor", add_);
  kernels->impl("record_stream", record_stream);
}

// Keeps this thread's current stream busy.
void simulated_work(int device, int milliseconds) {
  enqueue(current_stream(Device(c10::kCUDA, device)),
          [=] { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); });
}

// The first byte of the pinned block that was last taken from the system.
char simulated_newest_pinned_byte() {
  std::lock_guard lock(machine.mutex);
  return *machine.newest_pinned;
}

// These two ask libtorch, and so also answer for a real GPU.
bool gpu_has_context(int device) { return at::detail::getCUDAHooks().hasPrimaryContext(device); }

bool gpu_is_pinned(const void *data) { return at::detail::getCUDAHooks().isPinnedPtr(data); }

// Whether a copy that did not block has been made straight from `data`.
bool simulated_copied_from_pinned(const void *data) {
  std::lock_guard lock(machine.mutex);
  return machine.pinned_sources.contains(data);
}
}
