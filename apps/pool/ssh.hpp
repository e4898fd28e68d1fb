// `pool ssh`: peers on other hosts, over the user's own ssh.
#pragma once

#include <functional>

#include "pool/command.hpp"

namespace peergrid::pool {

struct SshPlan {
    Words hosts;
    Words ssh_options;
    Words peer_options; ///< For `up`.
    bool stops = false;
    std::string ticket;
};

/// Tells `say` a line about each host, and returns whether all went well. A host that fails is left
/// without a peer, and does not keep the others from theirs. Throws Error.
[[nodiscard]] bool run_over_ssh(const SshPlan& plan, const std::atomic<bool>& interrupt,
                                const std::function<void(const std::string&)>& say);

} // namespace peergrid::pool
