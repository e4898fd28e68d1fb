// In place of NVIDIA's management library: four GPUs of two models. Number 1 is denied to this
// process, and number 3 is in MIG mode with two instances.
#include <array>
#include <cstring>

namespace {

struct Device {
    const char* uuid;
    const char* model;
};

constexpr int not_permitted = 4;
constexpr int not_found = 6;
constexpr std::array<Device, 4> gpus{
    {{"GPU-aa", "T4"}, {"GPU-bb", "T4"}, {"GPU-cc", "A100"}, {"GPU-dd", "A100"}}};
constexpr std::array<Device, 3> instances{{{"MIG-d0", ""}, {}, {"MIG-d2", ""}}};

int copy_text(const char* text, char* buffer, unsigned size) {
    std::strncpy(buffer, text, size);
    return 0;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int nvmlInit_v2() {
    return 0;
}

int nvmlShutdown() {
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = gpus.size();
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Device** device) {
    *device = &gpus.at(index);
    return index == 1 ? not_permitted : 0;
}

int nvmlDeviceGetUUID(const Device* device, char* buffer, unsigned size) {
    return copy_text(device->uuid, buffer, size);
}

int nvmlDeviceGetName(const Device* device, char* buffer, unsigned size) {
    return copy_text(device->model, buffer, size);
}

int nvmlDeviceGetMigMode(const Device* device, unsigned* current, unsigned* pending) {
    *current = *pending = device == &gpus.back() ? 1 : 0;
    return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(const Device* /*device*/, unsigned* count) {
    *count = instances.size();
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const Device* /*device*/, unsigned index,
                                        const Device** instance) {
    *instance = &instances.at(index);
    return (*instance)->uuid == nullptr ? not_found : 0;
}
}
// NOLINTEND(readability-identifier-naming)
