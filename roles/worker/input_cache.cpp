#include "worker/input_cache.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/units.hpp"

namespace peergrid {

struct InputCache::Cached {
    Input input;
    std::uint64_t bytes = 0;
    Time last_used;
    bool is_ready = false;
    bool must_copy = false;
    bool is_invalidated = false;
    std::optional<Refusal> failure;
    std::uint64_t missing_bytes = 0; // on the disk, if that is the failure
    std::unique_ptr<Intake> intake;
    std::unique_ptr<Visit> visit; // to the group of a job whose files these are, if another
    std::optional<Download> download;

    // Of a job's files, which the lead lists a page at a time.
    std::uint64_t next_task = 1;
    bool has_more = false;
    Duration leaderless_for{}; // the group of `visit`
    std::uint64_t request = 0;
    Time ask_again;

    [[nodiscard]] bool is_group_unreachable() const {
        return leaderless_for > limits::letter_patience;
    }
    [[nodiscard]] bool is_download_stalled() const {
        return download && download->stuck_for() > limits::refusal_time;
    }
    [[nodiscard]] bool is_large() const {
        return !input.job.empty() || bytes > limits::chunk_bytes;
    }
};

InputCache::InputCache(Mesh& mesh, Launcher& launcher, std::optional<std::uint64_t> cap)
    : mesh_(mesh), launcher_(launcher),
      cap_(cap ? *cap : launcher.free_bytes() / limits::input_cache_share) {}

InputCache::~InputCache() = default;

void InputCache::inherit(InputCache& earlier) {
    cap_ = earlier.cap_;
    for (auto& [name, entry] : std::exchange(earlier.entries_, {}))
        if (entry->is_ready) entries_[name] = entry;
}

std::optional<InputCache::Lease> InputCache::lease(const std::vector<Input>& inputs,
                                                   bool are_needed_now) {
    Lease lease;
    std::vector<const Input*> absent;
    std::uint64_t absent_bytes = 0;
    for (const Input& input : inputs) {
        auto known = entries_.find(input.name);
        // One that failed or was deleted is fetched anew, under the same name, once all have let
        // go.
        if (known != entries_.end() && (known->second->is_invalidated || known->second->failure)) {
            if (known->second.use_count() > 1) return std::nullopt;
            entries_.erase(std::exchange(known, entries_.end()));
        }
        if (known != entries_.end()) {
            lease.push_back(known->second);
        } else {
            absent.push_back(&input);
            absent_bytes += input.bundle.size;
        }
    }
    if (!absent.empty()) {
        if (!are_needed_now && bytes_in_use() + absent_bytes > cap_) return std::nullopt;
        make_room(absent_bytes, cap_);
    }
    for (const Input* input : absent) {
        auto& entry = entries_[input->name];
        if (!entry)
            unready_.push_back(entry =
                                   std::make_shared<Cached>(Cached{*input, input->bundle.size}));
        lease.push_back(entry);
    }
    for (const auto& entry : lease) entry->last_used = mesh_.now();
    return lease;
}

std::uint64_t InputCache::bytes_in_use() const {
    std::uint64_t bytes = 0;
    for (const auto& [name, entry] : entries_)
        if (entry.use_count() > 1) bytes += entry->bytes;
    return bytes;
}

// What the disk may get back while `lease` lives.
std::uint64_t InputCache::bytes_beside(const Lease& lease) const {
    std::uint64_t bytes = 0;
    for (const auto& [name, entry] : entries_)
        if (entry->intake && !std::ranges::contains(lease, entry)) bytes += entry->bytes;
    return bytes;
}

void InputCache::make_room(std::uint64_t bytes, std::uint64_t cap) {
    for (const auto& [name, entry] : entries_) bytes += entry->bytes;
    if (bytes <= cap && entries_.size() <= limits::cached_inputs) return;
    std::vector<const Cached*> unused;
    for (const auto& [name, entry] : entries_)
        if (entry.use_count() == 1) unused.push_back(entry.get());
    std::ranges::stable_sort(unused, {}, &Cached::last_used);
    for (const Cached* entry : unused) {
        if (bytes <= cap && entries_.size() <= limits::cached_inputs / 2) return;
        bytes -= entry->bytes;
        entries_.erase(std::string(entry->input.name));
    }
}

bool InputCache::is_ready(const Lease& lease) {
    return std::ranges::all_of(lease, [](const auto& entry) { return entry->is_ready; });
}

std::optional<InputCache::Trouble> InputCache::trouble(const Lease& lease) const {
    for (const auto& entry : lease) {
        if (entry->missing_bytes > 0)
            return Trouble{{entry->failure->reason, entry->missing_bytes > bytes_beside(lease)},
                           entry->input.name};
        if (entry->failure) return Trouble{*entry->failure, entry->input.name};
        if (entry->is_group_unreachable())
            return Trouble{{fmt::format("it needs the files of job {}, whose group does not answer",
                                        entry->input.job)},
                           entry->input.name};
        if (entry->is_download_stalled())
            return Trouble{{"it needs a file, and " + entry->download->why_stuck() +
                            "; submitting the same files again restores it"},
                           entry->input.name};
    }
    return std::nullopt;
}

void InputCache::require_copies(const Lease& lease) {
    for (const auto& entry : lease) entry->must_copy = entry->input.may_be_linked();
}

void InputCache::invalidate(const Lease& lease) {
    for (const auto& entry : lease) entry->is_invalidated = true;
}

bool InputCache::needs_refetch(const Lease& lease) {
    return std::ranges::any_of(lease, [](const auto& entry) { return entry->is_invalidated; });
}

bool InputCache::must_copy(const Lease& lease) {
    return std::ranges::any_of(lease, [](const auto& entry) { return entry->must_copy; });
}

void InputCache::on_message(PeerId from, wire::Message::Reader message) {
    for (const auto& weak : unready_) {
        const auto entry = weak.lock();
        if (!entry || !entry->download) continue;
        if (message.isChunk()) entry->download->on_chunk(from, message.getChunk());
        if (message.isReply() && entry->has_more && message.getReply().getId() == entry->request)
            take_results(*entry, message.getReply());
    }
}

void InputCache::on_change() {
    for (const auto& weak : unready_)
        if (const auto entry = weak.lock(); entry && entry->download) entry->download->on_change();
}

// An input that is unfinished, or too large to keep, stays a moment for the job's next task.
void InputCache::on_tick() {
    std::uint64_t bytes = 0;
    std::uint64_t recent_bytes = 0;
    std::erase_if(entries_, [&](const auto& named) {
        Cached& entry = *named.second;
        if (entry.visit) entry.visit->mesh().tick();
        const bool needs_leader =
            entry.visit && entry.has_more && entry.visit->mesh().serving_lead() == nullptr;
        entry.leaderless_for = needs_leader ? entry.leaderless_for + limits::tick : Duration{};
        if (entry.download) entry.download->on_tick();
        if (named.second.use_count() > 1) entry.last_used = mesh_.now();
        const bool is_recent = mesh_.now() - entry.last_used < limits::unused_input;
        bytes += entry.bytes;
        if (is_recent && entry.input.is_shared) recent_bytes += entry.bytes;
        return !is_recent && !entry.is_ready;
    });
    if (bytes > std::max(cap_, recent_bytes)) make_room(0, std::max(cap_, recent_bytes));
}

// A few large ones at a time, and small ones beside them.
void InputCache::settle() {
    std::size_t active = 0;
    std::size_t large = 0;
    std::erase_if(unready_, [&](const auto& weak) {
        const auto entry = weak.lock();
        if (entry && entry->intake) pump(*entry);
        if (!entry || entry->is_ready || entry->failure) return true;
        const bool moves =
            entry->download && !entry->is_download_stalled() && !entry->is_group_unreachable();
        if (moves) ++active;
        if (moves && entry->is_large()) ++large;
        return false;
    });
    for (const auto& weak : unready_) {
        const auto entry = weak.lock();
        if (active >= limits::transfers) return;
        if (!entry || entry->intake || entry->failure ||
            (entry->is_large() && large++ >= limits::large_transfers))
            continue;
        ++active;
        begin(*entry);
    }
}

// Fails the entry if the disk cannot take that much more.
bool InputCache::claim_space(Cached& entry, std::uint64_t needed) {
    if (launcher_.free_bytes() < needed) make_room(0, 0);
    const std::uint64_t free = launcher_.free_bytes();
    if (free >= needed) return true;
    entry.missing_bytes = needed - free;
    entry.failure = {fmt::format("an input needs {}, and its disk has {} free",
                                 format_bytes(needed), format_bytes(free))};
    return false;
}

void InputCache::begin(Cached& entry) {
    // A task's own input is there twice, since the task gets a copy.
    if (!claim_space(entry, entry.bytes * (entry.input.may_be_linked() ? 1 : 2))) return;
    entry.intake = launcher_.unpack(entry.input);
    if (const std::string group = group_of(entry.input.job);
        !group.empty() && !mesh_.self().is_in(group))
        entry.visit =
            std::make_unique<Visit>(mesh_, group,
                                    Visit::Listener{std::bind_front(&InputCache::on_message, this),
                                                    [this] { on_change(); }});
    entry.download.emplace(entry.visit ? entry.visit->mesh() : mesh_).append(entry.input.bundle);
    entry.has_more = !entry.input.job.empty();
    pump(entry);
}

void InputCache::pump(Cached& entry) {
    if (entry.visit) entry.visit->mesh().settle();
    if (entry.download) {
        entry.download->settle();
        while (entry.intake->has_room()) {
            auto bytes = entry.download->pop();
            if (!bytes) break;
            entry.intake->write(std::move(*bytes));
        }
        if (entry.download->is_done() && entry.has_more) {
            ask_for_results(entry);
        } else if (entry.download->is_done()) {
            entry.download.reset();
            entry.intake->close();
        }
    }
    if (const auto error = entry.intake->outcome()) {
        entry.is_ready = error->empty();
        if (!entry.is_ready) entry.failure = {"an input cannot be unpacked: " + *error};
        entry.download.reset();
        entry.visit.reset();
    }
}

void InputCache::ask_for_results(Cached& entry) {
    Mesh& source = entry.visit ? entry.visit->mesh() : mesh_;
    if (mesh_.now() < entry.ask_again || source.serving_lead() == nullptr) return;
    entry.ask_again = mesh_.now() + limits::lost_after;
    Outgoing message;
    auto request = message->initRequest();
    request.setId(entry.request = mesh_.ambient().random());
    request.setJob(entry.input.job);
    request.setHasSpec(true); // it is not needed
    write(request.initRead().initTasks(), {entry.next_task, limits::tasks_per_job + 1});
    source.send(source.serving_lead()->id, message);
}

void InputCache::take_results(Cached& entry, wire::Reply::Reader reply) {
    if (reply.isProblem() && reply.getProblem().getKind() == wire::Reply::Problem::Kind::REFUSED)
        entry.failure = {read(reply.getProblem().getText()), true};
    if (!reply.isPage()) return;
    const std::uint64_t total = reply.getPage().getStatus().getTotal();
    if (reply.getPage().getStatus().getSucceeded() < total) return; // this lead has yet to catch up
    const std::uint64_t bytes_before = entry.bytes;
    entry.download->append(
        Blob::of(Entry{.kind = Entry::Kind::base, .path = entry.input.job}.header()));
    for (const TaskResult& result : read(reply.getPage().getRun())) {
        entry.next_task = result.task + 1;
        const Blob files = Attachments::of(result).files;
        if (files.size == 0) continue;
        const std::string folder = entry.input.job + '/' + task_folder(result.task, total);
        entry.download->append(Blob::of(Entry{.kind = Entry::Kind::base, .path = folder}.header()));
        entry.download->append(files);
        entry.bytes += files.size;
    }
    entry.has_more = entry.next_task <= total;
    entry.ask_again = {};
    if (!claim_space(entry, entry.bytes - bytes_before)) entry.download.reset();
}

} // namespace peergrid
