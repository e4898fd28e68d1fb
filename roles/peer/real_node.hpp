// What every real peer is made of.
#pragma once

#include "exec/process_launcher.hpp"
#include "net/real_host.hpp"
#include "node/node.hpp"
#include "peer/settings.hpp"
#include "store/folder_disk.hpp"

namespace peergrid {

class RealNode {
public:
    /// `is_private`: nothing is synced, and tasks get this process's whole environment.
    RealNode(
        RealHost& host, const fs::path& folder, const PeerMemory& memory,
        const std::vector<Address>& seeds, const PeerOptions& options, bool is_private,
        std::function<void()> lock_directory = [] {});

    [[nodiscard]] Node& node() { return node_; }
    [[nodiscard]] Disk& disk() { return disk_; }
    /// Runs until `done`, which is asked after each turn.
    void run(const std::function<bool()>& done);

private:
    RealHost& host_;
    FolderDisk disk_;
    ProcessLauncher launcher_;
    Node node_;
    EventLoop::Registration trimming_;
};

/// Fills in what this process and machine are.
void describe_process(Member& self, const PeerOptions& options);

} // namespace peergrid
