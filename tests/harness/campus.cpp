#include "harness/campus.hpp"

#include <array>

#include <fmt/core.h>

#include "os/process.hpp"

namespace peergrid::harness {
namespace {

constexpr std::array names{"", "laptop", "node1", "node2", "cn1", "cn2"};

constexpr std::string_view slurm_conf = R"(ClusterName=campus
SlurmctldHost=laptop
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/var/tmp/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
GresTypes=gpu
NodeName=cn[1-2] CPUs={} RealMemory=4000 Gres=gpu:2
PartitionName=batch Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
)";

} // namespace

// Each host gets its own files in place of the machine's, and sees none of the machine's daemons.
Campus::Campus() {
    const fs::path& shared = shared_.path();
    const std::string archive = environment_variable("PEERGRID_ARCHIVE");
    std::string hosts = "127.0.0.1 localhost\n";
    for (std::size_t host = laptop; host <= cn2; ++host)
        hosts += fmt::format("10.77.0.{} {}\n", host, names.at(host));
    const WriteOptions readable{.sync = false, .mode = 0644};
    write_file(shared / "hosts", hosts, readable);
    write_file(shared / "resolv.conf", "", readable);
    write_file(shared / "passwd",
               "root:*:0:0::/root:/bin/sh\nsshd:*:4710:4711::/run/sshd:/bin/"
               "false\nann:*:4711:4711::/var/tmp/home/ann:/bin/bash\n",
               readable);
    write_file(shared / "group", "root:*:0:\nann:*:4711:\n", readable);
    for (std::size_t host = laptop; host <= cn2; ++host)
        lan_.host(host).sh(fmt::format(
            R"(hostname {name}
            cd {shared}; for file in hosts resolv.conf passwd group; do mount --bind $file /etc/$file; done
            mkdir -p -m 755 home-{home} {name} {name}/home {name}/bin; install -d -m 700 -o ann home-{home}/ann
            [ {name} != laptop ] || {install}
            mount --bind home-{home} {name}/home; chmod 1777 {name}; mount --rbind {name} /var/tmp
            mount -t tmpfs -o mode=755 run /run)",
            fmt::arg("name", names.at(host)), fmt::arg("shared", shared.native()),
            fmt::arg("home", host < cn1 ? host : std::size_t{laptop}),
            fmt::arg("install", archive.empty() ? "cp " + program + " laptop/bin"
                                                : "cp -r " + archive + "/* laptop")));
}

void Campus::start_sshd() {
    const std::string key = output("mkdir -m 700 .ssh; ssh-keygen -q -t ed25519 -N '' -f "
                                   ".ssh/id_ed25519; cat .ssh/id_ed25519.pub");
    for (const Host host : {node1, node2}) {
        const std::string host_key = machine(host).sh(fmt::format(
            R"(mkdir /run/sshd; ssh-keygen -q -t ed25519 -N '' -f /run/key; cat /run/key.pub; echo '{}' > /run/authorized
            /usr/sbin/sshd -f /dev/null -h /run/key -E /run/sshd.log -o AuthorizedKeysFile=/run/authorized)",
            key));
        output(fmt::format("echo '{} {}' >> .ssh/known_hosts", names.at(host), host_key));
        require(await(fmt::format("ssh {} echo open", names.at(host)), "open") == "open",
                machine(host).sh("cat /run/sshd.log"));
    }
}

void Campus::start_slurm(int cpus_per_node) {
    const fs::path& shared = shared_.path();
    fs::create_directory(shared / "slurm");
    fs::permissions(shared / "slurm", fs::perms::others_exec, fs::perm_options::add);
    write_file(shared / "slurm/slurm.conf", fmt::format(slurm_conf, cpus_per_node), {.mode = 0644});
    write_file(shared / "slurm/gres.conf", "Name=gpu File=/run/gpu[0-1]\n", {.mode = 0644});
    write_file(shared / "slurm/munge.key", read_file("/dev/urandom", 128));
    for (const Host host : {laptop, cn1, cn2})
        machine(host).sh(fmt::format(
            R"(mount --bind {}/slurm /etc/slurm; mkdir -m 755 /run/munge /run/slurm
            mknod /run/gpu0 c 1 3; mknod /run/gpu1 c 1 5
            munged --force --key-file /etc/slurm/munge.key --log-file /run/munged.log --seed-file /run/munge/seed
            {})",
            shared.native(), host == laptop ? "slurmctld" : "slurmd"));
    require(await("sinfo -h -p batch -o '%D %T'", "2 idle") == "2 idle",
            machine(laptop).sh("cat /run/slurmctld.log") + machine(cn1).sh("cat /run/slurmd.log"));
}

Ended Campus::run(const std::string& script, Host host, std::chrono::seconds limit) {
    return Child(machine(host).enter() + Words{"setpriv", "--reuid=ann", "--regid=ann",
                                               "--clear-groups", "bash", "-ec",
                                               "cd; PATH=/var/tmp/bin:$PATH\n" + script},
                 {"HOME=/var/tmp/home/ann", "USER=ann", "TMPDIR=/var/tmp"})
        .wait(limit);
}

std::string Campus::output(const std::string& script, Host host) {
    const Ended ended = run(script, host);
    require(ended.exit == 0, script + ": " + ended.err);
    return ended.out.substr(0, ended.out.find_last_not_of('\n') + 1);
}

std::string Campus::await(const std::string& script, const std::string& expected) {
    std::string printed;
    std::ignore =
        eventually([&] { return (printed = output("(" + script + ") || true")) == expected; }, 90s);
    return printed;
}

void Campus::give(const fs::path& file) {
    machine(laptop).sh(fmt::format("cp -r {0} ~ann; chown -R ann ~ann/{1}", file.native(),
                                   file.filename().native()));
}

} // namespace peergrid::harness
