#include "file_fetch.hpp"

#include <fmt/core.h>

#include "core/limits.hpp"

namespace peergrid::cli {

bool FileFetch::try_write(const std::function<void()>& write) try {
    write();
    return true;
} catch (const Error& error) {
    if (error.kind() != Error::Kind::bad_input) throw;
    if (++error_count_ <= limits::told_failures) terminal_.say(error.what());
    return false;
}

void FileFetch::take(const ResultReader& reader) {
    if (!try_write([&] { files_ += reader.fetch(into_); })) ++failures_;
}

void FileFetch::rescue(const ResultReader& reader, const std::string& suffix) {
    const std::string directory = job_.id() + suffix;
    try_write([&] { rescued_file_counts_[directory] += reader.fetch({directory}); });
}

void FileFetch::sync(const ResultReader& reader) {
    try_write([&] { reader.sync_files(); });
}

void FileFetch::pass(const ResultReader& reader, const TaskResult& result) {
    in_order_ = result.task;
    if (is_last_chance_ && result.state == State::failed && !result.attachments.empty())
        rescue(reader, "-failed");
    if (result.state != State::succeeded || ahead_.contains(result.task)) return;
    ++succeeded_;
    if (!result.attachments.empty()) take(reader);
}

void FileFetch::look_ahead(const JobStatus& status) {
    if (std::exchange(in_order_before_, in_order_) != in_order_ || !status.collects_files ||
        has_ended(status.state) || status.tasks.succeeded <= succeeded_)
        return;
    ahead_.remove({0, in_order_ + 1});
    const TaskSet unseen = TaskSet({in_order_ + 2, status.tasks.total + 1}).without(ahead_);
    for (const TaskRange range : unseen.ranges()) {
        ResultReader reader = job_.read({.follow = false,
                                         .only = State::succeeded,
                                         .rows = needs_rows(),
                                         .first_task = range.begin,
                                         .last_task = range.end - 1,
                                         .load = false,
                                         .on_download = terminal_.transfer_progress(),
                                         .defers_sync = true});
        while (const TaskResult* result = reader.next()) {
            ahead_.add(only(result->task));
            ++succeeded_;
            take(reader);
        }
        sync(reader);
    }
}

// A failed sync may concern any earlier task, so all are checked again.
void FileFetch::rescue_unfetched() {
    for (ResultReader reader = job_.read(
             {.follow = false, .only = State::succeeded, .rows = needs_rows(), .load = false});
         reader.next() != nullptr;) {
        try {
            reader.fetch(into_);
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::bad_input) throw;
            rescue(reader, "");
        }
    }
}

bool FileFetch::finish() {
    if (is_last_chance_ && error_count_ > 0 && into_.folder != job_.id()) rescue_unfetched();
    if (files_ > 0)
        terminal_.say(fmt::format("fetched {} into {}", count_of(files_, "file"), into_.folder));
    if (failures_ > 0)
        terminal_.say(fmt::format("the files of {} are not all here", count_of(failures_, "task")));
    for (const auto& [directory, file_count] : rescued_file_counts_)
        if (file_count > 0)
            terminal_.say(fmt::format("saved {} in {}", count_of(file_count, "file"), directory));
    return error_count_ == 0;
}

} // namespace peergrid::cli
