// Watches a simulated grid from outside, and checks the promises of docs/protocol.md. It reads the
// disks, the messages, each peer's view of the others and how far each log goes. This class checks
// the log's copies and the grid's healing, and passes events to the other checkers.
#pragma once

#include "chaos/chunk_checker.hpp"
#include "chaos/execution_checker.hpp"
#include "chaos/result_checker.hpp"

namespace peergrid::sim {

class Referee : Pinned {
public:
    explicit Referee(Cluster& cluster);
    ~Referee() override;

    /// Tell it of peers that were added, and of what tasks do and clients see.
    void watch(Peer& peer);
    /// `result` is how the task will end.
    void on_task_start(Peer& peer, const Start& start, const TaskResult& result);
    void on_acknowledged(const JobId& job);
    void on_shown(const JobId& job, const TaskResult& result);

    /// Whether the promises cover the loss of this disk now, or of its log alone.
    [[nodiscard]] bool may_lose_disk(const Peer& peer) const;
    [[nodiscard]] bool may_lose_log(const Peer& peer) const;
    /// The log of `peer` is damaged, and no longer a copy.
    void on_log_lost(const Peer& peer) { watched_[&peer].is_log_lost = true; }

    // Once the faults have stopped.
    /// Empty if each group has one lead and all the holders that it could have, and the groups are
    /// one ring and one tree.
    [[nodiscard]] std::string get_convergence_error() const;
    /// `results` are those that a client reads in the end.
    void check_final(const JobId& job, const std::vector<TaskResult>& results);

    [[nodiscard]] const Availability& availability() const { return availability_; }
    [[nodiscard]] ChunkChecker& chunks() { return chunks_; }
    [[nodiscard]] ResultChecker& results() { return results_; }

    /// How often rare things happened.
    Counters probes;
    /// How often an exception that the promises name was needed.
    Counters excuses;

private:
    /// What a scheduler may settle for as a second copy.
    enum class Second : std::uint8_t { nobody, same_host, other_host };
    struct Watched {
        Marks ever_synced;
        Second second = Second::other_host;
        RoleSet roles;
        Member last; ///< Its group, as it last was.
        bool is_log_lost = false;
        Duration last_event_at{};
        Duration deleted_for{}; ///< While it could have noticed.
    };

    [[nodiscard]] std::string get_convergence_error(const std::string& group) const;
    [[nodiscard]] bool can_have_leader(const std::string& group) const;
    [[nodiscard]] bool are_grouped(const Peer& a, const Peer& b) const;
    [[nodiscard]] Second get_required_second(const Peer& peer) const;
    void check_deleted_state(const Peer& peer, Watched& watched) const;
    void watch_moves(Peer& peer);
    static void check_packing(Peer& peer);
    void on_event(Peer& peer);
    void on_send(const Peer& peer, wire::Message::Reader message);
    void on_commit(Peer& peer, const std::vector<FactPtr>& facts);
    void on_new_fact(const Fact& fact, const Member& member);
    void promise(const Peer& peer, StreamId stream);
    /// Both are of the group that the peer is in.
    [[nodiscard]] Marks promised_in_group(const Peer& peer) const;
    [[nodiscard]] Marks marks_without(const Peer& peer) const;

    Cluster& cluster_;
    std::unordered_map<const Peer*, Watched> watched_;
    Marks synced_;   ///< On any disk, ever.
    Marks promised_; ///< Synced twice, or once when nobody could hold a second copy.
    std::map<StreamId, std::string> stream_groups_;

    DecisionLog jobs_;
    Availability availability_{cluster_};
    TermHistory terms_{cluster_, availability_, probes};
    ExecutionChecker executions_{cluster_, availability_, terms_, jobs_, excuses};
    ResultChecker results_{cluster_, terms_, jobs_, excuses};
    ChunkChecker chunks_{cluster_, availability_, jobs_, promised_, probes, excuses};
};

} // namespace peergrid::sim
