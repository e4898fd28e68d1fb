#include "client/pager.hpp"

#include <algorithm>

#include "client/client.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

Pager::Pager(Connection& connection, JobId job, bool job_exists, const ReadOptions& options)
    : connection_(connection), job_(std::move(job)), job_exists_(job_exists), options_(options) {
    ask({std::max<std::uint64_t>(options.first_task, 1),
         std::min(options.last_task, limits::tasks_per_job) + 1},
        asked_.end());
}

void Pager::ask(TaskRange tasks, std::list<Asked>::iterator before) {
    Outgoing message;
    auto request = init_request(message, job_).initRead();
    write(request.initTasks(), tasks);
    request.setFollow(options_.follow);
    request.setWithRows(options_.rows);
    const auto entry = connection_.client().statuses.prepare_request(message->getRequest(), job_);
    using Only = wire::Request::Read::Only;
    if (options_.only)
        request.setOnly(options_.only == State::failed ? Only::FAILED : Only::SUCCEEDED);

    Asked& asked = *asked_.insert(before, {tasks, connection_.mesh().now()});
    const auto take = [this, &asked, entry](wire::Reply::Reader reply) {
        round_trip_ = std::min(round_trip_, connection_.mesh().now() - asked.at);
        const auto page = reply.getPage();
        status_ = connection_.client().statuses.read_reply(page.getStatus(), *entry);
        entry_ = entry;
        asked.page = {{}, read(page.getRun()), read(page.getRows())};
    };
    asked.call = connection_.start(message, {.on_reply = take, .job_exists = job_exists_});
}

// Far from the lead, one page for each round trip would be slow. So the pages that are probably
// whole already are asked for together. One that comes short is followed by a request for its rest.
void Pager::ask_after(const Page& page, TaskRange rest) {
    const TaskCounts& tasks = page.status.tasks;
    const std::uint64_t ready =
        options_.follow ? tasks.total - tasks.waiting - tasks.running : tasks.total;
    const bool is_behind = ready >= rest.begin + limits::page_tasks;
    page_tasks_ = std::max<std::uint64_t>(
        page.results.size(), is_behind && asked_.empty() ? page_tasks_ / 2 : page_tasks_);
    const auto later = asked_.begin();
    for (auto pages = std::min(round_trip_ / limits::round_trip_per_page, limits::pages_at_once);
         pages > std::ssize(asked_) + 1 && rest.begin + page_tasks_ < std::min(rest.end, ready);
         rest.begin += page_tasks_)
        ask({rest.begin, rest.begin + page_tasks_}, later);
    ask(rest, later);
}

std::optional<Pager::Page> Pager::next() {
    if (asked_.empty()) return std::nullopt;
    if (options_.before_wait) options_.before_wait();
    connection_.finish(*asked_.front().call);
    job_exists_ = true;
    Page page = std::move(asked_.front().page);
    page.status = status_;
    TaskRange rest = asked_.front().tasks;
    asked_.pop_front();

    rest.end = std::min(rest.end, page.status.tasks.total + 1);
    if (!page.results.empty())
        rest.begin = page.results.back().task + 1;
    else if (!options_.follow)
        rest = {};
    if (!rest.empty()) ask_after(page, rest);
    if (options_.progress) options_.progress(page.status);
    return page;
}

} // namespace peergrid
