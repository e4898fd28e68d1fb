#include "client/submission.hpp"

#include <algorithm>
#include <deque>

#include <peergrid/job.hpp>

#include "client/job_files.hpp"
#include "client/job_options.hpp"
#include "client/placement.hpp"
#include "client/row_spool.hpp"
#include "client/status_reply.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"
#include "rows/command.hpp"
#include "rows/job_text.hpp"
#include "rows/row_source.hpp"

namespace peergrid {
namespace {

JobSpec with_work(JobSpec spec, const Work& work) {
    if (const auto* function = std::get_if<Function>(&work)) {
        spec.kind = JobSpec::Kind::function;
        spec.words = {function->name};
    } else if (const auto* shell = std::get_if<Shell>(&work)) {
        spec.kind = shell->uses_bash ? JobSpec::Kind::bash : JobSpec::Kind::shell;
        spec.words = {shell->script};
    } else {
        spec.words = std::get<Program>(work).words;
        if (spec.words.empty() || spec.words.front().empty()) bad_input("the job names no program");
    }
    return spec;
}

class Submission {
public:
    Submission(Connection& connection, const Work& work, const JobOptions& options, JobSpec spec)
        : connection_(connection),
          id_(make_job_id(connection.mesh().self().group, connection.mesh().ambient().random())),
          spec_(std::move(spec)), files_(connection, work, options, spec_),
          sender_(connection, id_, options.on_upload),
          command_(spec_.kind == JobSpec::Kind::function ? std::nullopt
                                                         : std::optional(Command(spec_))),
          text_(spec_, command_ ? command_->get_script() : ShellScript{}, options.files) {
        if (files_.has_task_inputs()) spool_.emplace();
    }

    JobStatus run(const std::vector<Rows>& rows) {
        const std::vector<PeerId> lost_before = list_lost_caches();
        try {
            send_rows(rows);
            files_.send_shared(sender_, spec_);
            if (files_.has_task_inputs()) send_task_inputs();
            sender_.finish();
            files_.send_libraries(spec_, false);
            while (!in_flight_.empty()) finish_oldest();
        } catch (...) {
            abandon();
            throw;
        }
        for (;; files_.send_libraries(spec_, true))
            if (auto accepted = submit()) {
                if (!std::ranges::includes(lost_before, list_lost_caches())) resend_shared_files();
                return std::move(*accepted);
            }
    }

private:
    struct Chunk {
        std::uint16_t source = 0;
        TaskRange span;
        std::string body;
    };
    /// The rows of one source that have yet to be sent.
    struct Gathering {
        std::uint16_t source = 0;
        std::uint64_t count = 0;
        Strings rows;
    };

    // By the present leader, in ascending order.
    [[nodiscard]] std::vector<PeerId> list_lost_caches() const {
        const Mesh& mesh = connection_.mesh();
        std::vector<PeerId> caches;
        for (const auto& [id, contact] : mesh.contacts())
            if (contact.member.roles.has(Role::cache) && mesh.is_lost_to_lead(id))
                caches.push_back(id);
        return caches;
    }

    // The leader that accepted the job may be across a partition from the caches that took them.
    void resend_shared_files() {
        try {
            JobSpec unused = spec_;
            files_.send_shared(sender_, unused);
            sender_.finish();
            files_.send_libraries(unused, true);
        } catch (const Error&) {
            return; // the job is accepted, and waits for those caches if it must
        }
    }

    void send_rows(const std::vector<Rows>& rows) {
        if (rows.size() > limits::sources_per_job)
            bad_input("a job takes at most {} sources of rows", limits::sources_per_job);
        for (const Rows& source : rows)
            sources_.push_back(RowSource::open(
                source, command_ || files_.has_placeholders(), [this] { on_input_idle(); },
                std::bind_front(&JobText::names_column, &text_)));

        // The first row of each, so that a wrong placeholder is found before anything is sent.
        std::vector<std::optional<std::string_view>> firsts;
        bool has_tasks = true;
        for (const auto& source : sources_) {
            firsts.push_back(source->next());
            has_tasks = has_tasks && (firsts.back() || source->source().count > 0);
            spec_.sources.push_back(source->source());
        }
        std::ignore = packed_spec();
        const auto table =
            std::ranges::find(sources_, Source::Format::json,
                              [](const auto& source) { return source->source().format; });
        if (has_tasks) table == sources_.end() ? check_columns() : check_row(**table);
        for (std::size_t index = 0; index < sources_.size(); ++index)
            if (firsts[index] && has_tasks)
                send_source(static_cast<std::uint16_t>(index), *firsts[index]);
        std::ignore = spec_.tasks();
    }

    // The leader keeps an upload while its client is connected, and a new leader has to be told.
    void on_input_idle() {
        constexpr Duration keepalive_interval = std::chrono::minutes(1);
        connection_.client().check_interrupt();
        const Time now = connection_.mesh().now();
        if (!(has_sent_rows_ || sender_.has_sent()) || now < keepalive_at_ + keepalive_interval)
            return;
        keepalive_at_ = now;
        Outgoing message;
        init_request(message, id_).setKnock();
        connection_.try_call(message);
    }

    void check_columns() {
        if (has_checked_text_ && !command_ && !files_.has_placeholders() && sources_.size() < 2)
            return;
        std::vector<Cell> columns;
        for (const auto& source : sources_) columns.append_range(source->columns());
        name_unnamed(columns);
        if (!std::exchange(has_checked_text_, true)) text_.check_literal_braces(columns);
        if (command_) command_->check(columns);
        files_.check(columns);
        if (sources_.size() < 2) return;
        std::ranges::sort(columns, {}, &Cell::name);
        if (const auto twice = std::ranges::adjacent_find(columns, {}, &Cell::name);
            twice != columns.end())
            bad_input("two sources of rows have a column '{}'; rename one", twice->name);
    }

    void send_source(std::uint16_t index, std::string_view first) {
        RowSource& source = *sources_[index];
        Gathering gathering{index};
        std::size_t longest = 0;
        std::uint64_t spilled_bytes = 0;
        for (std::optional row = first; row; row = source.next()) {
            longest = std::max(longest, row->size());
            if (row_bytes_ + longest > limits::row_bytes)
                bad_input("{}: the row is longer than {} MiB", source.position(),
                          limits::row_bytes / limits::MiB);
            if (!source.source().has_fixed_columns()) check_row(source);
            if (!must_spill(*row)) {
                gather(gathering, *row);
                continue;
            }
            if (files_.has_task_inputs())
                bad_input("{}: with placeholders in --input, a row has at most {} MiB",
                          source.position(), limits::inline_row_bytes / limits::MiB);
            gather(gathering, spilled_row(sender_.send_row(*row)));
            spilled_bytes += row->size();
        }
        row_bytes_ += longest;
        spec_.sources[index].count = gathering.count;
        finish(gathering, spilled_bytes);
    }

    void send_task_inputs() {
        Gathering gathering{static_cast<std::uint16_t>(spec_.sources.size())};
        std::uint64_t stored_bytes = 0;
        for (std::uint64_t task = 1; task < spec_.tasks().end; ++task) {
            connection_.client().check_interrupt();
            const Strings rows = spool_->rows_of(spec_, task);
            const std::vector<Blob> bundles = files_.send_own(sender_, Row(spec_, task, rows, 0));
            for (const Blob& bundle : bundles) stored_bytes += bundle.is_stored() ? bundle.size : 0;
            gather(gathering, pack(bundles));
        }
        spec_.has_task_inputs = true;
        if (gathering.count > 0) finish(gathering, stored_bytes);
    }

    void gather(Gathering& gathering, std::string_view row) {
        if (gathering.rows.size() == limits::row_chunk_rows ||
            gathering.rows.bytes.size() >= limits::row_chunk_bytes)
            send(cut(gathering));
        gathering.rows.add(row);
        ++gathering.count;
    }

    Chunk cut(Gathering& gathering) {
        const Strings rows = std::exchange(gathering.rows, {});
        Chunk chunk{gathering.source, {gathering.count - rows.size(), gathering.count}, pack(rows)};
        if (spool_ && chunk.source < spec_.sources.size())
            spool_->add(chunk.source, chunk.span, chunk.body);
        return chunk;
    }

    void finish(Gathering& gathering, std::uint64_t stored_bytes) {
        spec_.stored_bytes_per_task += (stored_bytes + gathering.count - 1) / gathering.count;
        last_chunks_.push_back(cut(gathering));
    }

    void check_row(const RowSource& source) {
        try {
            check_columns();
        } catch (const Error& error) {
            bad_input("{}: {}", source.position(), error.what());
        }
    }

    static void write_chunk(wire::Request::Rows::Builder out, const Chunk& chunk) {
        out.setSource(chunk.source);
        write(out.initRows(), chunk.span);
        out.setBody(as_data(chunk.body));
    }

    void send(const Chunk& chunk) {
        while (bytes_in_flight_ >= limits::row_bytes_in_flight) finish_oldest();
        Outgoing message;
        write_chunk(init_request(message, id_).initAddRows(), chunk);
        in_flight_.emplace_back(connection_.start(message), chunk.body.size());
        bytes_in_flight_ += chunk.body.size();
        has_sent_rows_ = true;
    }

    void finish_oldest() {
        connection_.finish(*in_flight_.front().first);
        bytes_in_flight_ -= in_flight_.front().second;
        in_flight_.pop_front();
    }

    void abandon() {
        in_flight_.clear();
        if (has_sent_rows_ || sender_.has_sent()) sender_.abandon();
    }

    std::string packed_spec() {
        std::string packed = pack(spec_);
        if (unpacked_size(packed) <= limits::spec_bytes) return packed;
        abandon();
        bad_input("the command, --env and the columns' names are together over the limit of {} MiB",
                  limits::spec_bytes / limits::MiB);
    }

    // Nothing if the library has to be sent again.
    std::optional<JobStatus> submit() {
        const std::string packed = packed_spec();
        Outgoing message;
        auto request = init_request(message, id_).initSubmit();
        request.setSpec(as_data(packed));
        message->getRequest().setHasSpec(true);
        auto rows = request.initRows(length(last_chunks_));
        for (unsigned i = 0; i < rows.size(); ++i) write_chunk(rows[i], last_chunks_[i]);

        std::optional<JobStatus> accepted;
        const auto call = connection_.start(message, {.on_reply = [&](wire::Reply::Reader reply) {
                                                if (reply.isStatus())
                                                    accepted =
                                                        read_status(reply.getStatus(), spec_);
                                            }});
        try {
            connection_.finish(*call);
        } catch (const Error& error) {
            // A lead that never answered may have accepted it.
            if (call->leads_asked == (call->done ? 1 : 0) ||
                error.kind() == Error::Kind::bad_input) {
                abandon();
                throw;
            }
            throw Error(
                error.kind(),
                fmt::format("{0}. The job may have been accepted: `peergrid status {1}` tells",
                            error.what(), id_));
        }
        return accepted;
    }

    Connection& connection_;
    JobId id_;
    JobSpec spec_;
    JobFiles files_;
    Sender sender_;
    std::optional<RowSpool> spool_;
    std::optional<Command> command_;
    JobText text_;
    bool has_checked_text_ = false;
    std::vector<std::unique_ptr<RowSource>> sources_;
    std::size_t row_bytes_ = 0;
    std::deque<std::pair<std::shared_ptr<Call>, std::size_t>> in_flight_; // and their bytes
    std::size_t bytes_in_flight_ = 0;
    std::vector<Chunk> last_chunks_;
    bool has_sent_rows_ = false;
    Time keepalive_at_ = connection_.mesh().now();
};

} // namespace

JobHandle submit_job(Client& client, const Work& work, const std::vector<Rows>& rows,
                     const JobOptions& options) {
    JobSpec spec = with_work(spec_from(options, client), work);
    const Placed placed = place_job(client, work, spec, options);
    placed.group.wait_for_higher_leader();
    for (const JobId& before : spec.policy.after) {
        if (placed.group.mesh().self().is_in(group_of(before))) continue;
        Outgoing message;
        init_request(message, before).setAwaitIn(placed.group.mesh().self().group);
        client.connect({group_of(before)}).call(message, {.job_exists = true});
    }
    const bool is_unfit = placed.fits_nowhere && spec.policy.after.empty();
    JobStatus accepted = Submission(placed.group, work, options, std::move(spec)).run(rows);
    accepted.fits_nowhere = accepted.fits_nowhere || (is_unfit && !has_ended(accepted.state));
    JobHandle job(client.share(placed.group), accepted);
    if (!accepted.fits_nowhere || !client.is_private()) return job;
    job.cancel();
    job.forget();
    bad_input("the job cannot run on this machine: {}", accepted.reason);
}

} // namespace peergrid
