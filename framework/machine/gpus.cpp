#include "machine/gpus.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/ranges.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

using Ids = std::vector<std::string>;

bool is_index(std::string_view id) {
    return !id.empty() && id.size() < 6 && id.find_first_not_of("0123456789") == std::string::npos;
}

bool is_id(std::string_view id) {
    return is_index(id) || id.starts_with("GPU-") || id.starts_with("MIG-");
}

// As the runtimes read it: the first entry that names no GPU, such as -1, ends the list.
std::optional<Ids> visible(const char* variable) {
    const char* list = std::getenv(variable);
    if (list == nullptr) return std::nullopt;
    Ids ids;
    for (const std::string& entry : split(list, ',')) {
        if (!is_id(trim(entry)) || std::ranges::contains(ids, trim(entry))) break;
        ids.emplace_back(trim(entry));
    }
    return ids;
}

// A device cgroup answers this too, and it wakes no GPU.
bool may_open(const fs::path& device) {
    return access(device.c_str(), R_OK | W_OK) == 0;
}

// Both runtimes number from 0 the devices that they may open.
Ids first_indexes(std::size_t count) {
    Ids ids;
    while (ids.size() < count) ids.push_back(std::to_string(ids.size()));
    return ids;
}

Ids nvidia_devices(const fs::path& root) {
    std::size_t count = 0;
    std::error_code none;
    for (const auto& entry : fs::directory_iterator(root / "dev", none)) {
        const std::string name = entry.path().filename();
        if (name.starts_with("nvidia") && is_index(name.substr(6)) && may_open(entry)) ++count;
    }
    return first_indexes(count);
}

Ids amd_devices(const fs::path& root) {
    std::size_t count = 0;
    std::error_code none;
    for (const auto& node :
         fs::directory_iterator(root / "sys/class/kfd/kfd/topology/nodes", none)) {
        std::map<std::string, std::string> properties;
        std::istringstream lines(read_setting(node.path() / "properties"));
        for (std::string name; lines >> name;) lines >> properties[name];
        if (properties["simd_count"] != "0" && may_open(root / "dev/kfd") &&
            may_open(root / ("dev/dri/renderD" + properties["drm_render_minor"])))
            ++count;
    }
    return first_indexes(count);
}

bool is_in_slurm_job() {
    return std::getenv("SLURM_JOB_ID") != nullptr;
}

// Those of `all` that no variable has narrowed. Slurm sets none if it has granted no GPU, or if
// gres.conf says so; and by default it leaves all devices open.
Ids select_granted(Ids all) {
    if (!is_in_slurm_job()) return all;
    const std::size_t granted_count =
        std::strtoul(environment_variable("SLURM_GPUS_ON_NODE").c_str(), nullptr, 10);
    if (granted_count == all.size()) return all;
    return visible(std::getenv("SLURM_STEP_ID") != nullptr ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS")
        .value_or(Ids{});
}

// Whether an index in CUDA_VISIBLE_DEVICES counts as NVML does. CUDA puts the fastest GPU first.
bool has_nvml_order(const std::vector<NvidiaGpu>& gpus) {
    return is_in_slurm_job() || environment_variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
           std::ranges::all_of(
               gpus, [&](const NvidiaGpu& gpu) { return gpu.model == gpus.front().model; });
}

Ids convert_to_uuids(const Ids& ids, const std::vector<NvidiaGpu>& gpus) {
    if (gpus.empty()) return ids;
    Ids uuids;
    for (const std::string& id : ids) {
        if (is_index(id) && std::stoul(id) >= gpus.size()) break;
        const auto gpu = is_index(id) ? gpus.begin() + std::stol(id)
                                      : std::ranges::find_if(gpus, [&](const NvidiaGpu& one) {
                                            return one.uuid.starts_with(id);
                                        });
        for (const std::string& uuid : gpu != gpus.end() ? gpu->device_uuids : Ids{id})
            if (!std::ranges::contains(uuids, uuid)) uuids.push_back(uuid);
    }
    return uuids;
}

} // namespace

std::vector<std::string> parse_gpu_list(const std::string& list) {
    Ids ids;
    if (list.empty() || list == "none") return ids;
    for (const std::string& entry : split(list, ',')) {
        if (!is_id(trim(entry)) || std::ranges::contains(ids, trim(entry)) ||
            ids.size() == limits::gpus_per_worker)
            bad_input("--gpus '{}': expected each GPU's index or UUID once, as in 0,1", list);
        ids.emplace_back(trim(entry));
    }
    return ids;
}

Gpus Gpus::detect(const std::optional<std::string>& stated) {
    if (stated && parse_gpu_list(*stated).empty()) return {}; // loading the driver is slow
    return detect(stated, "/", list_nvidia_gpus());
}

Gpus Gpus::detect(const std::optional<std::string>& stated, const fs::path& root,
                  const std::vector<NvidiaGpu>& nvidia_gpus) {
    const Ids nvidia =
        nvidia_gpus.empty() ? nvidia_devices(root) : first_indexes(nvidia_gpus.size());
    const Ids amd = amd_devices(root);
    const auto cuda = visible("CUDA_VISIBLE_DEVICES");
    const auto hip = visible("HIP_VISIBLE_DEVICES");
    const auto rocr = visible("ROCR_VISIBLE_DEVICES");
    // Slurm may set every vendor's variable alike, so the devices decide where there are any.
    const bool are_amd =
        nvidia.empty() && (!amd.empty() || ((hip || rocr) && (!cuda || cuda != rocr)));
    if (stated) {
        const Ids ids = parse_gpu_list(*stated);
        for (const std::string& id : ids)
            if (!nvidia_gpus.empty() && is_index(id) && std::stoul(id) >= nvidia_gpus.size())
                bad_input("--gpus {}: there is no GPU {}; `nvidia-smi` counts {} from 0", *stated,
                          id, nvidia_gpus.size());
        return {convert_to_uuids(ids, nvidia_gpus), are_amd};
    }
    // These indexes mean to a task what they mean to the shell that set them.
    if (!are_amd && cuda && std::ranges::any_of(*cuda, is_index) && !has_nvml_order(nvidia_gpus))
        return {*cuda, false};
    if (!are_amd)
        return {convert_to_uuids(cuda.value_or(select_granted(nvidia)), nvidia_gpus), false};

    // HIP picks among those that ROCR leaves.
    const auto picks = hip ? hip : cuda;
    if (!picks || picks == rocr) return {rocr.value_or(select_granted(amd)), true};
    if (!rocr) return {*picks, true};
    Gpus gpus{{}, true};
    for (const std::string& pick : *picks)
        if (is_index(pick) && std::stoul(pick) < rocr->size())
            gpus.ids.push_back(rocr->at(std::stoul(pick)));
    return gpus;
}

std::vector<std::string> Gpus::variables(const std::vector<std::uint32_t>& own) const {
    Ids chosen;
    for (const std::uint32_t position : own) chosen.push_back(ids.at(position));
    const Ids among = are_amd ? first_indexes(chosen.size()) : Ids{};
    return {fmt::format("CUDA_VISIBLE_DEVICES={}", fmt::join(are_amd ? among : chosen, ",")),
            fmt::format("ROCR_VISIBLE_DEVICES={}", fmt::join(are_amd ? chosen : Ids{}, ",")),
            fmt::format("HIP_VISIBLE_DEVICES={}", fmt::join(among, ","))};
}

} // namespace peergrid
