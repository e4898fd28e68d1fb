#include "node/store_manager.hpp"

#include <algorithm>
#include <system_error>

#include "scheduler/fact_log.hpp"

namespace peergrid {
namespace {

StoreManager::Result open_store(Disk& disk, Ambient& ambient, Role role) try {
    OpenedStore store;
    if (role == Role::scheduler) store.log = std::make_unique<FactLog>(disk.open_facts(), ambient);
    if (role == Role::cache) store.chunks = disk.open_chunks();
    return store;
} catch (const DiskError& error) {
    return std::unexpected(error);
} catch (const std::system_error& error) {
    return std::unexpected(DiskError(error.what(), false));
}

} // namespace

OpenedStore::OpenedStore() = default;
OpenedStore::OpenedStore(OpenedStore&&) noexcept = default;
OpenedStore& OpenedStore::operator=(OpenedStore&&) noexcept = default;
OpenedStore::~OpenedStore() = default;

StoreManager::Result StoreManager::open_now(Role role) {
    return open_store(disk_, ambient_, role);
}

void StoreManager::open(Role role, std::function<void(Result)> done) {
    opening_since_[role] = ambient_.now();
    const auto result =
        std::make_shared<Result>(std::unexpect, "the store cannot be opened", false);
    run(
        role,
        [&disk = disk_, &ambient = ambient_, role, result] {
            *result = open_store(disk, ambient, role);
        },
        [this, role, result, done = std::move(done)] {
            opening_since_.erase(role);
            done(std::move(*result));
        });
}

void StoreManager::delete_store(Role role) {
    run(
        role,
        [&disk = disk_, role] {
            role == Role::scheduler ? disk.delete_facts() : disk.delete_chunks();
        },
        [] {});
}

void StoreManager::set_damaged_log_aside() {
    const auto path = std::make_shared<std::string>();
    run(
        Role::scheduler, [&disk = disk_, path] { *path = disk.set_facts_aside(); },
        [this, path] {
            ambient_.warn("the damaged job store is kept as {}, and a new one will be copied from "
                          "the other schedulers",
                          *path);
        });
}

bool StoreManager::is_overdue() const {
    return std::ranges::any_of(opening_since_, [&](const auto& entry) {
        return ambient_.now() - entry.second > limits::invitation_time;
    });
}

void StoreManager::run(Role role, std::function<void()> work, std::function<void()> done) {
    ++pending_count_;
    disk_.run_in_background(role, std::move(work),
                            [this, role, alive = std::weak_ptr(alive_),
                             done = std::move(done)](const std::string& error) {
                                if (alive.expired()) return;
                                --pending_count_;
                                if (!error.empty())
                                    ambient_.warn("the {}'s store: {}", to_string(role), error);
                                done();
                            });
}

} // namespace peergrid
