// Fetches a job's results in task order, a page at a time and ahead of their use.
#pragma once

#include <list>

#include <peergrid/job.hpp>

#include "client/connection.hpp"
#include "client/job_status_cache.hpp"

namespace peergrid {

class Pager : Pinned {
public:
    struct Page {
        JobStatus status;
        std::vector<TaskResult> results;
        Strings rows;
    };

    /// Asks for the first page. `connection` and `options` must outlive it.
    Pager(Connection& connection, JobId job, bool job_exists, const ReadOptions& options);

    /// Nothing after the last. Throws Error.
    [[nodiscard]] std::optional<Page> next();
    /// Once a page has come.
    [[nodiscard]] const JobSpec& spec() const { return entry_->spec.value(); }

private:
    struct Asked {
        TaskRange tasks;
        Time at;
        Page page;
        std::shared_ptr<Call> call;
    };

    void ask(TaskRange tasks, std::list<Asked>::iterator before);
    void ask_after(const Page& page, TaskRange rest);

    Connection& connection_;
    JobId job_;
    bool job_exists_;
    const ReadOptions& options_;
    JobStatusCache::Handle entry_;
    JobStatus status_;       // the latest to come, since a later page may have come sooner
    std::list<Asked> asked_; // together, all that is left
    Duration round_trip_ = Duration::max(); // the shortest so far
    std::uint64_t page_tasks_ = 1;          // as many as a page has held, lately
};

} // namespace peergrid
