// Answers clients. Every answer about a job passes the gate, so nothing is shown before it is safe.
#pragma once

#include <list>
#include <set>

#include "scheduler/dispatcher.hpp"
#include "scheduler/timelines.hpp"

namespace peergrid {

/// Where an answer goes.
struct Asker {
    PeerId peer = PeerId::none;
    std::uint64_t request = 0;
    bool has_spec = false; ///< Of the job that it asks about.
};

class FrontDesk {
public:
    FrontDesk(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate,
              const Dispatcher& dispatcher);

    void on_request(PeerId from, wire::Request::Reader request);
    void on_peeked(wire::Peeked::Reader peeked);
    void on_fact(const Fact& fact);
    void on_tick();
    void settle();

    /// Whether a client has ever come, so that there is something to keep safe.
    [[nodiscard]] bool has_had_visitors() const { return has_had_visitors_; }

private:
    /// A request that is answered when there is something to say, or at its deadline.
    struct Poll {
        Asker asker;
        JobId job;
        Time deadline;
        std::optional<TaskRange> tasks; ///< None to wait for the job's end.
        bool with_rows = false;
    };
    /// A request for what a task prints. The task's worker is asked, which clients cannot dial.
    struct Peek {
        Asker asker;
        JobId job;
        LogCursor cursor;
        Time received_at;
        std::optional<Time> deadline; ///< None until the worker has been asked.
    };
    using ProblemKind = wire::Reply::Problem::Kind;

    // front_desk_submissions.cpp
    [[nodiscard]] static Fact rows_fact(const JobId& job, wire::Request::Rows::Reader rows);
    /// Answers with the problem if there is none.
    [[nodiscard]] bool has_room(Asker asker);
    void add_rows(Asker asker, const JobId& job, wire::Request::Rows::Reader rows);
    void submit(Asker asker, const JobId& job, wire::Request::Submit::Reader request);
    [[nodiscard]] bool has_its_files(Asker asker, const JobSpec& spec);
    void abandon(Asker asker, const JobId& job);

    // front_desk_logs.cpp
    void ask_for_log(Asker asker, const JobId& job, wire::Request::Log::Reader request);
    /// Returns whether it has been answered.
    [[nodiscard]] bool pass_on(std::uint64_t id, Peek& peek);
    void review_peeks();
    void send_log(Asker asker, const TaskResult& piece, const Marks& once_safe = {});

    // front_desk.cpp
    void on_job_request(Asker asker, const JobId& id, wire::Request::Reader request);
    /// Answers with the problem if there is no such job.
    [[nodiscard]] const JobRecord* find(Asker asker, const JobId& id);
    void send_named(Asker asker, const std::string& name);
    void send_last(Asker asker, const std::string& owner);
    /// Answers with the problem if a job here still needs its files.
    [[nodiscard]] bool is_unused(Asker asker, const JobId& id);
    void let_go_of(Asker asker, const JobId& id);
    void forget(Asker asker, const JobId& id);
    /// "No such job" if this leader has every log, and else "unavailable".
    void send_missing(Asker asker, const std::string& job, std::string_view hint,
                      bool exists = false);
    [[nodiscard]] bool try_answer(const Poll& poll);

    // front_desk_replies.cpp
    void send_page(Asker asker, const JobId& id, const JobRecord& job, TaskRange tasks,
                   bool with_rows);
    void send_status(Asker asker, const JobId& id);
    void send_timeline(Asker asker, const JobId& id, const JobRecord& job);
    void send_jobs(Asker asker, const JobId& after, wire::Request::Listing::Reader listing);
    void send_peers(Asker asker);
    void send_done(Asker asker, const JobId& id);
    void send_problem(Asker asker, ProblemKind kind, const std::string& text);
    void send(Asker asker, const std::shared_ptr<Outgoing>& reply, const Marks& once_safe);
    /// All but the spec.
    void write_status(wire::Status::Builder status, const JobId& id, const JobRecord& job) const;

    Mesh& mesh_;
    FactLog& log_;
    const Replicator& replicator_;
    Gate& gate_;
    const Dispatcher& dispatcher_;

    Timelines timelines_{log_};
    std::list<Poll> polls_;
    std::map<std::uint64_t, Peek> peeks_;
    std::uint64_t last_peek_ = 0;
    std::set<JobId> changed_jobs_;
    bool has_had_visitors_ = false;
};

} // namespace peergrid
