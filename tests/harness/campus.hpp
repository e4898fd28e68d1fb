// A lab and a cluster on one LAN, with real sshd and Slurm, as a user named ann finds them. She is
// not root. Only `laptop` has peergrid; node1 and node2 have homes of their own and run sshd; cn1
// and cn2 share the laptop's home, and are Slurm's nodes, with one cpu each. The program
// is this build's, or that of the archive that is unpacked at $PEERGRID_ARCHIVE.
#pragma once

#include "harness/lan.hpp"

namespace peergrid::harness {

/// Calls throw if they fail.
class Campus {
public:
    enum Host : std::uint8_t { laptop = 1, node1, node2, cn1, cn2 };

    Campus();
    void start_sshd();
    void start_slurm(int cpus_per_node = 1);

    /// A bash script, in ann's home. It stops at the first command that fails.
    Ended run(const std::string& script, Host host = laptop, std::chrono::seconds limit = 120s);
    /// What it prints, without the last newline.
    std::string output(const std::string& script, Host host = laptop);
    /// Waits until it prints that, and returns what it printed last.
    std::string await(const std::string& script, const std::string& expected);
    /// Puts a copy in her home on the laptop.
    void give(const fs::path& file);

    [[nodiscard]] Machine& machine(Host host) { return lan_.host(host); }
    /// For the LAN's `plug`.
    [[nodiscard]] const Lan& lan() const { return lan_; }

private:
    TempFolder shared_;
    Lan lan_{cn2, true};
};

} // namespace peergrid::harness
