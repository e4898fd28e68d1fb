#include "machine/nvml.hpp"

#include <array>

#include <dlfcn.h>

namespace peergrid {
namespace {

// Its header is part of the CUDA toolkit, which the build does not need.
class Nvml {
public:
    using Device = void*;

    /// Returns false if the function fails, or this driver lacks it.
    template <class... Arguments>
    bool call(const char* name, Arguments... arguments) const {
        void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
        return function != nullptr &&
               reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
    }

    [[nodiscard]] std::string get_text(const char* name, Device device) const {
        constexpr unsigned max_bytes = 96;
        std::array<char, max_bytes + 1> text{};
        return call(name, device, text.data(), max_bytes) ? text.data() : "";
    }

private:
    void* library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
};

NvidiaGpu describe_gpu(const Nvml& nvml, Nvml::Device device) {
    NvidiaGpu gpu{nvml.get_text("nvmlDeviceGetUUID", device),
                  nvml.get_text("nvmlDeviceGetName", device)};
    unsigned mig_mode = 0;
    if (unsigned pending_mode = 0;
        !nvml.call("nvmlDeviceGetMigMode", device, &mig_mode, &pending_mode) || mig_mode == 0) {
        gpu.device_uuids = {gpu.uuid};
        return gpu;
    }
    unsigned max_instance_count = 0;
    nvml.call("nvmlDeviceGetMaxMigDeviceCount", device, &max_instance_count);
    for (unsigned index = 0; index < max_instance_count; ++index)
        if (Nvml::Device instance = nullptr;
            nvml.call("nvmlDeviceGetMigDeviceHandleByIndex", device, index, &instance))
            gpu.device_uuids.push_back(nvml.get_text("nvmlDeviceGetUUID", instance));
    std::erase(gpu.device_uuids, "");
    return gpu;
}

std::vector<NvidiaGpu> query_gpus() {
    const Nvml nvml;
    std::vector<NvidiaGpu> gpus;
    if (!nvml.call("nvmlInit_v2")) return gpus;
    unsigned device_count = 0;
    nvml.call("nvmlDeviceGetCount_v2", &device_count);
    // The count includes those that a device cgroup denies.
    for (unsigned index = 0; index < device_count; ++index)
        if (Nvml::Device device = nullptr;
            nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device))
            gpus.push_back(describe_gpu(nvml, device));
    std::erase_if(gpus, [](const NvidiaGpu& gpu) { return gpu.uuid.empty(); });
    nvml.call("nvmlShutdown");
    return gpus;
}

} // namespace

const std::vector<NvidiaGpu>& list_nvidia_gpus() {
    static const std::vector<NvidiaGpu> gpus = query_gpus();
    return gpus;
}

} // namespace peergrid
