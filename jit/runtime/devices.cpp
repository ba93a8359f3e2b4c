#include "runtime/devices.hpp"

#include "driver/choose_device.hpp"
#include "driver/fork.hpp"

#include <fusel/device.hpp>
#include <fusel/runtime.hpp>

#include <map>

namespace fusel {
namespace detail {
namespace {

struct engine_registry {
    std::mutex mutex;
    std::map<cl_command_queue, std::weak_ptr<engine>> by_queue;
    std::map<cl_device_id, std::shared_ptr<engine>> opened; ///< those on Fusel's own queues
};

engine_registry& engines() {
    static auto* registry = new engine_registry; // never destroyed: global arrays may outlive any static
    return *registry;
}

std::vector<std::shared_ptr<engine>> live_engines() {
    std::vector<std::shared_ptr<engine>> live;
    const std::scoped_lock lock(engines().mutex);
    for (const auto& [queue, known] : engines().by_queue)
        if (std::shared_ptr<engine> alive = known.lock())
            live.push_back(std::move(alive));
    return live;
}

std::shared_ptr<engine> open_engine(const cl::Device& chosen) {
    const std::scoped_lock lock(engines().mutex);
    std::shared_ptr<engine>& opened = engines().opened[chosen()];
    if (opened == nullptr) {
        const auto context = create<cl::Context>("opening the device", chosen, nullptr, nullptr, nullptr);
        const cl_command_queue_properties timed =
            timeline::of_process() != nullptr ? CL_QUEUE_PROFILING_ENABLE : 0;
        const auto queue = create<cl::CommandQueue>("creating a queue", context, chosen, timed);
        engines().by_queue[queue()] = opened = std::make_shared<engine>(queue, true);
    }
    // It lives for ever, so its arrays need not pay for counting references.
    return {std::shared_ptr<engine>(), opened.get()};
}

constinit thread_local const device* scoped_device = nullptr;

} // namespace

const std::shared_ptr<engine>& current_engine() {
    watch_for_fork();
    if (scoped_device != nullptr)
        return access::handle(*scoped_device);
    static const auto* const chosen =
        new std::shared_ptr(open_engine(choose_device(environment("FUSEL_DEVICE"), "FUSEL_DEVICE")));
    return *chosen;
}

// PoCL crashes if its statics are destroyed under a running kernel, and a static destructor of ours may come
// too late to wait. A thread's own objects are destroyed before any static.
void drain_at_thread_exit() {
    struct drain {
        // A driver's thread-local objects must be made before this one, to outlive it. Any call makes them.
        drain() {
            for (const std::shared_ptr<engine>& each : live_engines())
                name_of(each->handle());
        }
        ~drain() {
            if (in_forked_child)
                return;
            for (const std::shared_ptr<engine>& each : live_engines()) {
                each->pending().close_own();
                each->drain();
            }
            bequeath_faults();
        }
    };
    thread_local const drain at_exit;
}

std::shared_ptr<engine> engine_on(const cl::CommandQueue& queue) {
    watch_for_fork();
    const std::scoped_lock lock(engines().mutex);
    std::erase_if(engines().by_queue, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<engine>& known = engines().by_queue[queue()];
    std::shared_ptr<engine> found = known.lock();
    if (found == nullptr)
        known = found = std::shared_ptr<engine>(new engine(queue, false), [](const engine* unused) {
            if (!in_forked_child)
                delete unused;
        });
    return found;
}

device device_of(const region& elements) {
    return access::make<device>(elements.memory != nullptr ? elements.memory->owner : current_engine());
}

device_profile current_profile() {
    return current_engine()->profile();
}

void use_profile(const device_profile& profile) {
    current_engine()->use_profile(profile);
}

} // namespace detail

device_description device::info() const {
    return detail::description_of(engine_->handle());
}

std::vector<device_description> list_devices() {
    detail::watch_for_fork();
    std::vector<device_description> list;
    for (const cl::Device& each : detail::usable_devices())
        list.push_back(detail::description_of(each));
    return list;
}

device open_device(std::string_view selector) {
    detail::watch_for_fork();
    return detail::access::make<device>(
        detail::open_engine(detail::choose_device(std::string(selector), "open_device")));
}

device current_device() {
    return detail::access::make<device>(detail::current_engine());
}

device_description device_info() {
    return current_device().info();
}

device_scope::device_scope(const device& chosen)
    : chosen_(chosen), outer_(std::exchange(detail::scoped_device, &chosen_)) {}

device_scope::~device_scope() {
    detail::scoped_device = outer_;
}

void flush() {
    detail::refuse_forked_child();
    for (const std::shared_ptr<detail::engine>& each : detail::live_engines()) {
        each->pending().flush_all();
        detail::check(each->queue().flush(), "running a kernel");
    }
}

std::string dump() {
    detail::refuse_forked_child();
    return detail::current_engine()->pending().describe_own();
}

void sync() {
    detail::refuse_forked_child();
    for (const std::shared_ptr<detail::engine>& each : detail::live_engines())
        each->sync();
    detail::throw_faults_of_sync(); // those of a device that is gone
}

} // namespace fusel
