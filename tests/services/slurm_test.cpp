#include "../support/checks.hpp"
#include "harness/campus.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

// The grid has no worker of its own.
struct Cluster : Campus {
    explicit Cluster(int cpus_per_node = 1) {
        start_slurm(cpus_per_node);
        give(BUILD_DIR "/lib/fake_nvml");
        output("for role in monitor scheduler cache; do peergrid $role --listen 0.0.0.0 --detach; "
               "done");
    }
    void start_pool(const std::string& options, const std::string& wrapper = {}) {
        output(fmt::format("rm -f pool.exit pool.log; (LD_LIBRARY_PATH=~/fake_nvml {} peergrid "
                           "pool slurm {} 2>pool.log & echo $! >pool.pid; "
                           "wait $! && echo 0 >pool.exit || echo $? >pool.exit) &>/dev/null &",
                           wrapper, options));
        REQUIRE(logs("asking for up to"));
    }
    std::string stop_pool(const std::string& signal) {
        return output(fmt::format(
            "kill -{} $(cat pool.pid); until [ -s pool.exit ]; do sleep 0.02; done; cat pool.exit",
            signal));
    }
    bool logs(const std::string& text) {
        const bool found =
            await(fmt::format("grep -qF -- \"{}\" pool.log && echo yes", text), "yes") == "yes";
        if (!found) MESSAGE(output("cat pool.log"));
        return found;
    }
    void queue_becomes(const std::string& states) {
        const std::string last = await("squeue -h -o %t | sort | xargs", states);
        INFO(output("cat pool.log"));
        REQUIRE(last == states);
    }
    void running_becomes(int tasks) {
        const std::string text = fmt::format("\"running\":{}", tasks);
        const std::string last =
            await("peergrid status last --json | grep -o '\"running\":[0-9]*'", text);
        INFO(output("cat pool.log"));
        REQUIRE(last == text);
    }
    /// Each task waits for a file named go, and prints its host.
    void submit(int tasks, const std::string& options = {}) {
        output(fmt::format("peergrid submit --range 1..{} {} --shell 'until [ -e ~/go ]; do sleep "
                           "0.05; done; hostname'",
                           tasks, options));
    }
    nlohmann::json list_workers() {
        return nlohmann::json::parse(output("peergrid peers --where pool=slurm --json"));
    }
    std::string ever_submitted() { return output("squeue -h -t all | wc -l"); }
};

} // namespace

TEST_CASE("allocations grow with the waiting work, hold nothing, and are given back when idle") {
    if (skips()) return;
    Cluster cluster;
    cluster.start_pool("--max 2 --idle 3s -- --time=10");
    CHECK(cluster.ever_submitted() == "0");
    cluster.submit(1);
    cluster.running_becomes(1);
    CHECK(cluster.ever_submitted() == "1");
    cluster.submit(5);
    cluster.running_becomes(1);
    cluster.queue_becomes("R R");

    for (const auto& peer : cluster.list_workers()) {
        CHECK(peer.at("roles") == Words{"worker"});
        CHECK(peer.at("addresses").empty());
        CHECK(peer.at("cpus") == 1);
        CHECK(peer.at("gpus") == 0); // although its node has some
    }
    CHECK(cluster.output("find /var/tmp/peergrid-* -name ticket", Campus::cn1).empty());
    const std::string key =
        cluster.output("grep -o '[0-9a-f]\\{64\\}' .local/state/peergrid/ticket");
    CHECK_FALSE(contains(
        cluster.output("scontrol write batch_script $(squeue -h -o %i | head -1) -"), key));
    // They know their time limit.
    const Ended too_long = cluster.run("peergrid submit --timeout 11m -- true");
    CHECK(contains(too_long.err, "left to live"));
    CHECK(cluster.logs("does not fit this pool's workers, which have 1 cpu"));

    cluster.output("touch go");
    cluster.queue_becomes("");
    CHECK(cluster.ever_submitted() == "2");
    CHECK(cluster.output("peergrid jobs | grep -c ' succeeded '") == "2");
    CHECK(cluster.output("ls /var/tmp | xargs", Campus::cn1) == "bin home slurmd");
    CHECK(cluster.stop_pool("TERM") == "0");
}

TEST_CASE("a pool finds its allocations after a crash, and cancels them when it is stopped") {
    if (skips()) return;
    Cluster cluster;
    cluster.output("sbatch -p closed -J other --wrap true");
    cluster.submit(9);
    cluster.start_pool("--max 3");
    cluster.running_becomes(2);
    cluster.queue_becomes("PD PD R R");
    check_refused(cluster.run("peergrid pool slurm --max 1"), 2, "a pool named slurm is running");

    cluster.stop_pool("KILL");
    cluster.start_pool("--max 3");
    CHECK(cluster.logs("found 3 allocations from before"));
    CHECK(cluster.stop_pool("HUP") == "0");
    cluster.queue_becomes("PD");
    CHECK(cluster.ever_submitted() == "4");

    // Slurm has signalled the tasks as well as the workers, and that fails none.
    cluster.running_becomes(0);
    CHECK(cluster.output("touch go; peergrid worker --detach; peergrid wait last; peergrid results "
                         "last | uniq -c | xargs") == "9 laptop");
}

TEST_CASE("an allocation of several nodes has a worker on each") {
    if (skips()) return;
    Cluster cluster;
    cluster.submit(2);
    cluster.start_pool("--max 5 --idle 3s -- -N 2");
    cluster.running_becomes(2);
    CHECK(cluster.output("touch go; peergrid wait last; peergrid results last | sort | xargs") ==
          "cn1 cn2");
    cluster.queue_becomes("");
    CHECK(cluster.ever_submitted() == "1");
}

TEST_CASE("each node's worker offers all the GPUs that were granted, however they were requested") {
    if (skips()) return;
    Cluster cluster(4);
    for (const auto& [request, gpus] : std::vector<std::pair<std::string, std::string>>{
             {"--gres=gpu:1", "GPU-aa"},
             {"-N2 --ntasks-per-node=2 --gpus-per-task=1", "GPU-aa,GPU-cc"},
             {"-N2 -n4 --ntasks-per-gpu=2", "GPU-aa"},
             {"-N2 --gpus-per-node=2 --cpus-per-gpu=1 --gpu-bind=single:1", "GPU-aa,GPU-cc"}}) {
        INFO(request);
        const auto gpu_count = 1 + std::ranges::count(gpus, ',');
        const int node_count = request.starts_with("-N2") ? 2 : 1;
        cluster.output(
            fmt::format("rm -f go; peergrid submit --range 1..{} --gpus {} --shell 'echo "
                        "$CUDA_VISIBLE_DEVICES; until [ -e ~/go ]; do sleep 0.05; done'",
                        node_count, gpu_count));
        cluster.start_pool("--max 1 -- " + request);
        cluster.running_becomes(node_count);
        CHECK(cluster.output("touch go; peergrid wait last; peergrid results last | uniq") == gpus);
        cluster.stop_pool("TERM");
        cluster.queue_becomes("");
    }
}

TEST_CASE("a pool inside an allocation passes none of it on") {
    if (skips()) return;
    Cluster cluster(4);
    cluster.submit(1);
    cluster.output("salloc --mem=100M -c2 --gres=gpu:1 bash -c 'export -p' > outer; echo 'exec "
                   "\"$@\"' >> outer");
    cluster.start_pool("--max 1 -- --mem-per-cpu=200M -c4", "bash outer");
    cluster.running_becomes(1);
    const nlohmann::json worker = cluster.list_workers().at(0);
    CHECK(worker.at("memory") == 800 << 20);
    CHECK(worker.at("gpus") == 0);
}

TEST_CASE("queued allocations are no more than the work needs, and are withdrawn with it") {
    if (skips()) return;
    Cluster cluster;
    cluster.submit(3);
    cluster.start_pool("--max 10 --idle 1s -- -p closed");
    cluster.queue_becomes("PD PD PD");
    CHECK(cluster.logs("is queued: PartitionDown"));
    cluster.output("peergrid cancel $(peergrid jobs | awk 'NR == 2 {print $1}')");
    cluster.queue_becomes("");
    CHECK(cluster.ever_submitted() == "3");
}

TEST_CASE("a pool backs off while sbatch fails, says why, and resumes") {
    if (skips()) return;
    Cluster cluster;
    cluster.machine(Campus::laptop).sh("scontrol update PartitionName=batch State=DRAIN");
    cluster.submit(1);
    cluster.start_pool("--max 4");
    CHECK(cluster.logs("sbatch would refuse an allocation now"));
    CHECK(cluster.logs("Required partition not available (inactive or drain); trying again in 1s"));
    CHECK(cluster.logs("trying again in 2s"));
    cluster.machine(Campus::laptop).sh("scontrol update PartitionName=batch State=UP");
    cluster.running_becomes(1);
    CHECK(cluster.ever_submitted() == "1");
}

TEST_CASE("an allocation whose worker cannot start is reported with its last words") {
    if (skips()) return;
    Cluster cluster;
    cluster.submit(1);
    cluster.start_pool("--max 4 -- --export=PATH=/nowhere");
    CHECK(cluster.logs("its worker was never seen; asking for none for 1s"));
    CHECK(cluster.logs("sh: not found"));
}

TEST_CASE("after a rekey a pool replaces its allocations") {
    if (skips()) return;
    Cluster cluster;
    cluster.submit(1);
    cluster.start_pool("--max 1");
    cluster.running_becomes(1);
    cluster.output("peergrid rekey");
    CHECK(cluster.await("squeue -h -t all -o %t | sort | xargs", "CA R") == "CA R");
    CHECK(cluster.output("touch go; peergrid wait last; peergrid results last").starts_with("cn"));
}
