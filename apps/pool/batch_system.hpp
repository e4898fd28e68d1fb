// What a pool needs of a batch system. Each system is one file that implements this.
#pragma once

#include <memory>

#include "pool/command.hpp"

namespace peergrid::pool {

struct Allocation {
    std::string id;
    bool is_queued = true;
    std::uint32_t cpus = 0; ///< In all, as requested; 0 if that says little of what it will get.
    std::string reason;     ///< Why it is queued, if the system says.
};

/// The labels by which an allocation's workers are known. Its script adds all but the first.
namespace label {
inline constexpr const char* pool = "pool";                  ///< Its name.
inline constexpr const char* allocation = "allocation";      ///< Its id.
inline constexpr const char* nodes = "allocation_nodes";     ///< Each has one worker.
inline constexpr const char* seconds = "allocation_seconds"; ///< Their --lifetime, if any.
} // namespace label

/// It sees only the allocations of one pool, whichever process asked for them. All throw Error.
class BatchSystem {
public:
    virtual ~BatchSystem() = default;

    /// Throws if the system is absent. Returns why it would refuse a request now, if it would.
    [[nodiscard]] virtual std::string check() = 0;
    [[nodiscard]] virtual std::vector<Allocation> list() = 0;
    /// Each node is to run `worker`, with the labels above and a --lifetime. Returns the id.
    [[nodiscard]] virtual std::string submit(const Words& worker) = 0;
    /// Does nothing if it has started meanwhile.
    virtual void withdraw(const std::string& id) = 0;
    virtual void cancel_all() = 0;
    /// Where what it prints goes.
    [[nodiscard]] virtual fs::path log_of(const std::string& id) const = 0;
};

struct BatchTerms {
    std::string name; ///< Unique to the grid and the pool.
    Words options;    ///< The user's own.
    fs::path folder;  ///< For logs.
};

/// Throws Error if an option would hide allocations from the pool.
[[nodiscard]] std::unique_ptr<BatchSystem> slurm(BatchTerms terms);

} // namespace peergrid::pool
