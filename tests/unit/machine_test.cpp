// Finding limits and GPUs, in made-up /proc, /sys and /dev.
#include <map>

#include <doctest/doctest.h>
#include <peergrid/error.hpp>

#include "machine/cgroup.hpp"
#include "machine/gpus.hpp"

using namespace peergrid;
using Words = std::vector<std::string>;

namespace {

struct Machine {
    Machine() {
        set({});
        for (const char* name : {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_JOB_GPUS",
                                 "SLURM_GPUS_ON_NODE", "CUDA_DEVICE_ORDER"})
            unsetenv(name);
    }
    void file(const std::string& name, const std::string& text) const {
        make_folders((root.path() / name).parent_path());
        write_file(root.path() / name, text, {.sync = false});
    }
    static void set(const std::map<std::string, std::string>& lists) {
        for (const std::string vendor : {"CUDA", "HIP", "ROCR"}) {
            const std::string name = vendor + "_VISIBLE_DEVICES";
            lists.contains(vendor) ? setenv(name.c_str(), lists.at(vendor).c_str(), 1)
                                   : unsetenv(name.c_str());
        }
    }
    Words gpus(const std::map<std::string, std::string>& lists) const {
        set(lists);
        return Gpus::detect(std::nullopt, root.path(), nvidia_gpus).ids;
    }

    TempFolder root;
    std::vector<NvidiaGpu> nvidia_gpus;
};

} // namespace

TEST_CASE_FIXTURE(Machine, "the tightest cgroup above a process counts") {
    file("proc/self/cgroup", "0::/job/step:1\n");
    file("proc/self/mountinfo", "3 1 0:2 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    file("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
    file("sys/fs/cgroup/job/memory.max", "max\n");
    file("sys/fs/cgroup/job/step:1/cpu.max", "max 100000\n");
    file("sys/fs/cgroup/job/step:1/memory.max", "1048576\n");
    file("sys/fs/cgroup/job/pids.max", "100\n");
    CHECK(cgroup_limits(root.path()).processes == 100);
    CHECK(cgroup_limits(root.path()).cpus == 2);
    CHECK(cgroup_limits(root.path()).memory == 1048576);
}

TEST_CASE_FIXTURE(Machine, "version 1, in a container that sees only its own group") {
    CHECK_FALSE(cgroup_limits(root.path()).cpus);
    file("proc/self/cgroup", "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n");
    file("proc/self/mountinfo", "3 1 0:2 /docker/ab /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
                                "4 1 0:3 /docker/ab /cg/memory ro - cgroup cgroup rw,memory\n");
    file("cg/cpu/cpu.cfs_quota_us", "50000\n");
    file("cg/cpu/cpu.cfs_period_us", "100000\n");
    file("cg/memory/memory.limit_in_bytes", "2097152\n");
    CHECK(cgroup_limits(root.path()).cpus == 1);
    CHECK(cgroup_limits(root.path()).memory == 2097152);
}

TEST_CASE_FIXTURE(Machine, "NVIDIA's GPUs") {
    CHECK(gpus({}).empty());
    for (const char* device : {"nvidia5", "nvidia6", "nvidiactl", "nvidia-uvm"})
        file(std::string("dev/") + device, "");
    CHECK(gpus({}) == Words{"0", "1"});
    CHECK(gpus({{"CUDA", "GPU-3f,1,-1,2"}}) == Words{"GPU-3f", "1"});
    for (const char* none : {"", "-1", "NoDevFiles"}) CHECK(gpus({{"CUDA", none}}).empty());
    CHECK(Gpus::detect("4,5,6", root.path(), nvidia_gpus).variables({0, 2}) ==
          Words{"CUDA_VISIBLE_DEVICES=4,6", "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES="});
}

TEST_CASE_FIXTURE(Machine, "GPUs that NVML knows are named by UUID") {
    nvidia_gpus = {{"GPU-aa", "T4", {"GPU-aa"}}, {"GPU-bb", "T4", {"MIG-b0", "MIG-b1"}}};
    CHECK(gpus({}) == Words{"GPU-aa", "MIG-b0", "MIG-b1"});
    CHECK(gpus({{"CUDA", "0,7,1"}}) == Words{"GPU-aa"});
    CHECK(gpus({{"CUDA", "MIG-b1,GPU-a"}}) == Words{"MIG-b1", "GPU-aa"});
    CHECK_THROWS_WITH_AS(std::ignore = Gpus::detect("2", root.path(), nvidia_gpus),
                         doctest::Contains("there is no GPU 2"), Error);

    nvidia_gpus.back() = {"GPU-bb", "A100", {"GPU-bb"}};
    CHECK(Gpus::detect("1", root.path(), nvidia_gpus).ids == Words{"GPU-bb"});
    CHECK(gpus({{"CUDA", "1"}}) == Words{"1"}); // in CUDA's order, which NVML does not tell
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    CHECK(gpus({{"CUDA", "1"}}) == Words{"GPU-bb"});
}

TEST_CASE_FIXTURE(Machine, "a Slurm job has only the GPUs that it was granted") {
    for (const char* device : {"nvidia0", "nvidia1", "nvidia2"})
        file(std::string("dev/") + device, "");
    setenv("SLURM_JOB_ID", "7", 1);
    CHECK(gpus({}).empty());
    setenv("SLURM_GPUS_ON_NODE", "1", 1);
    setenv("SLURM_JOB_GPUS", "2", 1);
    CHECK(gpus({}) == Words{"2"});
    nvidia_gpus = {{"GPU-cc", "T4", {"GPU-cc"}}}; // a device cgroup hides the others
    CHECK(gpus({}) == Words{"GPU-cc"});
    unsetenv("SLURM_JOB_ID");
}

TEST_CASE_FIXTURE(Machine, "AMD's GPUs") {
    file("dev/kfd", "");
    file("dev/dri/renderD128", "");
    file("sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\ndrm_render_minor 0\n");
    file("sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 440\ndrm_render_minor 128\n");
    file("sys/class/kfd/kfd/topology/nodes/2/properties", "simd_count 440\ndrm_render_minor 129\n");
    CHECK(gpus({}) == Words{"0"});
    CHECK(gpus({{"HIP", "2,3"}}) == Words{"2", "3"});
    CHECK(gpus({{"ROCR", "4,5"}, {"CUDA", "4,5"}}) == Words{"4", "5"});
    CHECK(gpus({{"ROCR", "4,5"}, {"HIP", "1"}}) == Words{"5"});
    CHECK(Gpus::detect("4,5,6", root.path(), nvidia_gpus).variables({1, 2}) ==
          Words{"CUDA_VISIBLE_DEVICES=0,1", "ROCR_VISIBLE_DEVICES=5,6", "HIP_VISIBLE_DEVICES=0,1"});
}
