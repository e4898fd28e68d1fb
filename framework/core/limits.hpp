// Every bound and every timeout. docs/limits.md lists those that users can meet.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/ids.hpp"

namespace peergrid::limits {

using namespace std::chrono_literals;
inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

// Formats. A peer refuses a protocol that is not its own, and files that are newer than it.
inline constexpr std::uint32_t protocol_version = 2;
inline constexpr std::uint32_t ticket_version = 1;
inline constexpr std::uint32_t folder_version = 1;

// What users bring.
inline constexpr std::uint64_t tasks_per_job = 1'000'000'000'000;
inline constexpr std::size_t sources_per_job = 16;
inline constexpr std::size_t row_bytes = 1024 * MiB;
inline constexpr std::size_t table_row_bytes = 16 * MiB;
inline constexpr std::size_t value_depth = 200;            ///< Nesting in a JSON row.
inline constexpr std::size_t files_per_bundle = 2'000'000; ///< In one input, or one task's result.
inline constexpr std::size_t path_bytes = 4000;
inline constexpr std::size_t extended_attribute_bytes = 256 * KiB; ///< Of one file.
inline constexpr std::size_t max_sweep_value_count = 1'000'000;    ///< In a list with ranges.
inline constexpr std::size_t inputs_per_job = 1000; ///< And as many globs for outputs.
inline constexpr std::size_t inputs_per_task = 64;  ///< With placeholders.
inline constexpr std::size_t name_bytes = 200;
inline constexpr std::size_t spec_bytes = 2 * MiB;
inline constexpr std::size_t jobs_per_group = 1'000'000;
inline constexpr std::uint32_t cpus_per_worker = 4096;
inline constexpr std::uint32_t redundancy = 7;
inline constexpr std::size_t ticket_bytes = 64 * KiB;
inline constexpr std::uint32_t lost_workers_per_task = 3;
inline constexpr std::uint32_t gpus_per_worker = 1024;
inline constexpr std::uint64_t amount = std::uint64_t{1} << 50; ///< Of memory or a named resource.
inline constexpr std::size_t attributes = 64;                   ///< Labels, or named resources.
inline constexpr std::size_t where_bytes = 16 * KiB;
inline constexpr Duration longest_time = 3650 * 24h;
inline constexpr std::uint32_t retries = 1000;
inline constexpr std::size_t jobs_followed = 1000;

// Links.
inline constexpr std::size_t frame_bytes = 64 * MiB;
inline constexpr std::size_t link_window_bytes = 4 * MiB;    ///< Senders wait at this backlog,
inline constexpr std::size_t link_backlog_bytes = 256 * MiB; ///< and the link closes at this.
inline constexpr std::size_t bulk_piece_bytes = 64 * KiB; ///< What an urgent frame may wait behind.
inline constexpr std::size_t kept_buffer_bytes = 80 * KiB; ///< By a link, between frames.
inline constexpr std::size_t handshakes = 256;             ///< Or a quarter of the descriptors.
inline constexpr Duration handshake_time = 10s;
inline constexpr std::size_t least_descriptors = 96;
inline constexpr std::size_t descriptors = 32768; ///< What a peer raises its soft limit to.

// Failure detection. Workers run with every cpu busy, so a loss takes six missed beats.
inline constexpr Duration tick = 100ms;
inline constexpr Duration beat = 500ms;
inline constexpr Duration suspect_after = 1500ms;
inline constexpr Duration lost_after = 3s;
/// TCP ends a connection whose other host has not answered for this long. It bounds how long a
/// vanished client, which sends no heartbeats, counts as connected.
inline constexpr std::chrono::seconds keepalive_timeout = 48s;
inline constexpr Duration probe_time = 400ms;
/// A longer gap between ticks means that we were not listening.
inline constexpr Duration pause = 1s;
/// A peer that only others can hear is of no use here, so their word counts only this long.
inline constexpr Duration vouched_for = 12s;
inline constexpr Duration dial_time = 3s;
inline constexpr Duration redial_searching = 500ms;
inline constexpr Duration redial_settled = 4s;
inline constexpr Duration remember_worker = 10min;
inline constexpr Duration remember_holder = 7 * 24h;
inline constexpr std::size_t lost_holders = 32;
inline constexpr std::size_t seeds = 64;
inline constexpr std::size_t ticket_addresses = 8;
inline constexpr Duration discover_every = 1s;

// Staffing.
inline constexpr std::uint32_t default_redundancy = 2;
/// While nothing is stored, peers started in a named role get this long to arrive.
inline constexpr Duration promotion_grace = 3s;
inline constexpr Duration invitation_time = 3s;
inline constexpr Duration near_expiry = 2min; ///< With less to live, a peer is not invited.
inline constexpr Duration candidate_rest = 20s;
inline constexpr Duration surplus_time = 15s;
inline constexpr Duration handover_time = 30s;
inline constexpr Duration disk_time = 20s; ///< A commit that takes longer has hung.
inline constexpr Duration disk_rest = 5s;  ///< The longest backoff before a store is reopened.
inline constexpr Duration state_check_interval = 1s; ///< For deleted files and changed addresses.

// Letters, between groups.
inline constexpr Duration letter_patience = 5s;     ///< Outlasts a failover; then a group is lost.
inline constexpr Duration lookup_patience = 1500ms; ///< Then a lookup takes another way.
inline constexpr Duration letter_hedge = 500ms;     ///< Then the other addresses are tried too.
inline constexpr Duration idle_letter_link = 1min;
inline constexpr std::size_t group_addresses = 8;
inline constexpr std::size_t neighbours = 24; ///< Other groups that every peer remembers.

// The index.
inline constexpr std::size_t successors = 16;
inline constexpr std::size_t lookup_hops = 64;
inline constexpr Duration stabilize_every = 2s;
inline constexpr Duration finger_every = 4s;
inline constexpr Duration rejoin_every = 10s; ///< A member looks itself up through another.
inline constexpr Duration alias_every = 10s;
inline constexpr Duration report_every = 4s;  ///< To a parent, in the tree or among the monitors,
inline constexpr Duration report_gap = 400ms; ///< or this soon after a change.
inline constexpr Duration report_lasts = 13s; ///< Then the reporter counts as lost.
inline constexpr std::size_t skyline = 32;    ///< Machines in a summary; more are merged.
inline constexpr std::size_t fruitless_visits = 32; ///< In search of a better fit than the first.
inline constexpr std::size_t lookup_width = 8;      ///< Groups that a borrower visits at once.

// Sites and monitors.
inline constexpr std::size_t group_name_bytes = 63;
inline constexpr std::size_t site_levels = 8;
inline constexpr Duration ask_the_way_every = 1s; ///< While a group has no lead.
inline constexpr Duration stranded_after = 15s;   ///< Then its workers found it anew, or leave.
inline constexpr Duration charter_time = 3s; ///< For one peer to found a group, before another may.
inline constexpr Duration monitor_hearsay = 30s;
inline constexpr Duration greet_every = 20s;
inline constexpr std::size_t bulletin_peers = 4096;
inline constexpr std::size_t groups_asked_at_once = 64;
inline constexpr Duration sense_every = 2s;
inline constexpr Duration readings_every = 1min; ///< However little they have changed.

// Loans, splits and merges.
inline constexpr Duration borrow_after = 200ms; ///< Of tasks waiting,
inline constexpr Duration worth_a_loan = 1s;    ///< with at least this much work for each slot.
inline constexpr Duration borrow_every = 1s;
inline constexpr Duration borrow_at_least_every = 4s; ///< After lookups that found nothing.
inline constexpr std::size_t borrowing_lookups = 8;   ///< At once.
inline constexpr std::size_t refusers = 256;   ///< Then no more workers are borrowed for the job.
inline constexpr Duration idle_guest = 3s;     ///< Then a borrowed worker goes home.
inline constexpr Duration guest_patience = 5s; ///< Without a lead; then it goes home,
inline constexpr Duration parked_results = 1h; ///< and keeps its results this long,
inline constexpr std::size_t parked_loans = 4; ///< for so many groups.
inline constexpr std::size_t largest_group = 256;
inline constexpr std::size_t smallest_group = 8;
inline constexpr Duration split_after = 5s;
inline constexpr Duration merge_after = 1min;
/// For the schedulers of two groups to hear of each other.
inline constexpr Duration merge_time = 10s;
inline constexpr std::size_t aliases = 256;

// The log.
inline constexpr std::uint64_t disk_reserve_bytes = 256 * MiB; ///< Or a fifth of a small disk.
inline constexpr std::size_t unsynced_bytes = 16 * MiB;
inline constexpr std::size_t recent_fact_bytes = 8 * KiB; ///< Kept in memory, for quick small jobs.
inline constexpr std::size_t purge_bytes = 16 * MiB;      ///< Of forgotten jobs, in one commit.
inline constexpr std::size_t copy_bytes = 512 * KiB;
inline constexpr std::size_t copy_window_bytes = 4 * MiB;
/// A partner further behind gets new facts first.
inline constexpr std::uint64_t facts_behind = 256;
inline constexpr std::size_t fresh_tombstones = 256; ///< Of older ones, only the ID is in memory.
inline constexpr Duration rootless_time = 2min; ///< Until a grid that lost every disk starts over.
inline constexpr Duration abandoned_upload = 1h;

// Tasks.
/// The work that each slot has in hand, beyond a round trip's. It is all that a new job waits.
inline constexpr Duration prefill = 40ms;
inline constexpr Duration longest_round_trip = 250ms; ///< That it makes up for.
inline constexpr std::uint64_t batches_per_prefill = 4;
inline constexpr std::uint64_t batches_per_slot = 64; ///< Where scattered tasks make them small.
inline constexpr std::uint64_t batch_tasks = 4096;
inline constexpr std::size_t batch_bytes = 1 * MiB;
inline constexpr std::size_t held_row_bytes_per_slot = 4 * MiB;
inline constexpr std::size_t unacknowledged_bytes = 32 * MiB;
inline constexpr Duration result_delay = 15ms;   ///< A runner with results this old says so.
inline constexpr Duration refusal_time = 2s;     ///< For causes that may pass.
inline constexpr auto time_to_clean_up = 1000ms; ///< Between SIGTERM and SIGKILL.
/// A batch system signals all processes, one by one. So long, a task's end by SIGTERM may yet prove
/// to be its worker's.
inline constexpr auto signal_sweep = 250ms;
inline constexpr auto memory_check_least = 10ms; ///< Between looks, where no cgroup enforces it.
inline constexpr auto memory_check_most = 100ms;
inline constexpr auto spool_after = 20ms; ///< From then on, others can read a command's output,
inline constexpr std::size_t spool_bytes = 64 * KiB; ///< or once there is this much.
/// A worker that has had no result for this long runs long tasks, whatever their job's others took.
inline constexpr Duration stall = 300ms;
inline constexpr Duration unmeasured_calls = 200us; ///< Shorter ones get their time as cpu time.
inline constexpr std::size_t unpaced_workers = 64; ///< With more, a lead hands out tasks in rounds,
inline constexpr Duration round_per_worker = 10us; ///< this much further apart for each.
inline constexpr std::size_t spare_runners = 4;
inline constexpr std::size_t own_processes = 8; ///< A peer's threads, and a few to spare.
/// A runner is two, with its command and two threads for files.
inline constexpr std::size_t processes_per_runner = 5;
inline constexpr Duration trim_memory_every = 5s;

// Failures and stragglers.
inline constexpr std::size_t causes_per_job = 16;
inline constexpr int lone_causes = 5; ///< More, of one task each, are shown as one.
inline constexpr std::size_t cause_bytes = 500;
inline constexpr std::uint64_t told_failures = 20; ///< Of tasks or fetches; more are only counted.
/// A worker that has only failed in a job rests from it while another worker does better. After
/// each rest it gets one more try, and the next rest is twice as long.
inline constexpr std::uint64_t failures_before_rest = 5;
inline constexpr Duration retry_elsewhere_for = 1s; ///< Then an idle worker may try its own again.
inline constexpr Duration first_rest = 2s;
inline constexpr Duration longest_rest = 1h;
inline constexpr int straggler_factor = 2;            ///< Times the job's usual task time,
inline constexpr Duration straggler_least = 1s;       ///< and at least this;
inline constexpr Duration straggler_unmeasured = 10s; ///< or this, while no time is known.

// Clients.
inline constexpr std::size_t log_piece_bytes = 1 * MiB;
inline constexpr std::size_t row_chunk_rows = 8192;
inline constexpr std::size_t row_chunk_bytes = 128 * KiB;
inline constexpr std::size_t row_bytes_in_flight = 4 * MiB;
inline constexpr std::uint64_t page_tasks = 8192;
inline constexpr std::size_t page_bytes = 2 * MiB;
inline constexpr Duration round_trip_per_page = 4ms; ///< Further away, more are asked for at once,
inline constexpr std::int64_t pages_at_once = 16;    ///< up to this many.
inline constexpr std::size_t page_jobs = 1000;
inline constexpr Duration long_poll = 200ms;
inline constexpr Duration ask_again = 100ms;
inline constexpr Duration connect_patience = 3s;
inline constexpr Duration unavailable_patience = 3s;
inline constexpr Duration lead_patience = 60s;

// Those who watch.
inline constexpr std::size_t appointments = 64; ///< The latest failovers and promotions.
/// More are merged; and as many tasks that run.
inline constexpr std::size_t timeline_stretches = 2048;
inline constexpr std::size_t timeline_slice_bytes = 2 * MiB; ///< Read for one request.
inline constexpr std::size_t watched_timelines = 8;
inline constexpr Duration watcher_patience = 3s; ///< For a lead; then they say so, and try again.
inline constexpr std::uint64_t shown_ended_jobs = 50;
inline constexpr std::size_t shown_unfinished_jobs = 200;
inline constexpr std::size_t shown_tasks = 25;
inline constexpr std::size_t shown_output_bytes = 256 * KiB;
inline constexpr std::size_t http_request_bytes = 16 * KiB;
inline constexpr auto http_silence = 30s;
inline constexpr std::uint64_t completed_ended_jobs = 500;
inline constexpr auto completion_time = 1s;

// Pools.
inline constexpr std::int64_t allocations = 10'000;
inline constexpr Duration pool_round = 500ms; ///< Work counts if it waits in two rounds.
inline constexpr Duration default_idle = 5min;
inline constexpr Duration surplus_allocation = 30s; ///< Then one that is still queued is cancelled.
inline constexpr Duration list_allocations_every = 10s; ///< A batch system has many users.
inline constexpr Duration first_back_off = 1s;
inline constexpr Duration longest_back_off = 10min;
inline constexpr Duration batch_command_time = 1min;
inline constexpr std::size_t allocations_at_once = 8; ///< Then the work is looked at again.
inline constexpr std::size_t hosts_at_once = 8;       ///< A jump host's sshd drops the eleventh.
inline constexpr Duration joining_time = 10s;
inline constexpr Duration ssh_time = 10min; ///< For one host, with the program's transfer.

// What is small enough to travel inside a fact, and not through the caches.
inline constexpr std::size_t inline_row_bytes = 1 * MiB;
inline constexpr std::size_t inline_output_bytes = 256 * KiB;
inline constexpr std::size_t inline_files_bytes = 32 * KiB;
inline constexpr std::size_t error_bytes = 64 * KiB; ///< Of an exception's message.

// Chunks.
inline constexpr std::size_t chunk_bytes = 1 * MiB;
inline constexpr std::size_t unindexed_chunks = 4;
inline constexpr std::size_t upload_window_bytes = 12 * MiB;
inline constexpr std::size_t upload_window_chunks = 1024;
inline constexpr std::size_t download_window_chunks = 4;
inline constexpr Duration chunk_retry = 300ms;
inline constexpr Duration hash_memory = 30 * 24h; ///< How long a client remembers a file's hashes.

// Caches.
inline constexpr std::size_t chunks_awaited = 16; ///< From writers, and as many from other caches.
inline constexpr Duration chunk_patience = 5s;    ///< Then a sender's turn goes to another.
inline constexpr std::size_t chunks_being_read = 4;
inline constexpr std::size_t pins_being_repaired = 256;
inline constexpr std::size_t pins_freed_at_once = 256;
inline constexpr std::size_t holders_per_message = 4096;
inline constexpr Duration audit_delay = 2s; ///< From a new pin to asking the lead about its holder.
inline constexpr Duration repair_every = 10min;
inline constexpr Duration repair_after_change = 10s; ///< A second walk, once all know of it.
inline constexpr Duration repair_again_after = 1s;   ///< A refusal; it doubles while they go on.
inline constexpr Duration scrub_every = 7 * 24h;     ///< Then every chunk is read, one at a time.

// A worker's inputs and outputs.
inline constexpr std::uint64_t input_cache_share = 4; ///< By default, a quarter of the free space.
inline constexpr std::size_t full_scratch_bytes = 64 * KiB; ///< With less free, a write has failed.
inline constexpr std::size_t cached_inputs = 10'000;
inline constexpr std::size_t large_transfers = 3; ///< At once, each way,
inline constexpr std::size_t transfers = 16;      ///< among this many in all.
inline constexpr Duration unused_input = 10s; ///< Then one that is unfinished or over the cap goes.
inline constexpr std::size_t copied_input_bytes = 4 * MiB; ///< A larger input may be hard-linked.
inline constexpr std::size_t fetched_bytes_per_slot = 8 * MiB; ///< As `prefill`, for inputs.
inline constexpr std::size_t remembered_inputs = 4096;         ///< By the lead, for each worker.
inline constexpr std::size_t locality_lookahead = 128;         ///< Tasks.

// The `sim` commands.
inline constexpr std::size_t sim_clusters = 20'000;
inline constexpr std::uint64_t sim_lookups = 1'000'000;
inline constexpr std::uint64_t sim_visits = 200'000'000; ///< Clusters times lookups.
inline constexpr std::uint64_t sim_workers = 20'000;
inline constexpr std::uint64_t sim_exact_workers = 200; ///< A larger grid keeps coarser time.
inline constexpr std::uint64_t sim_tasks = 10'000'000;
inline constexpr Duration sim_machine_time = 200 * 24h; ///< Workers times the job's ideal time.
inline constexpr Duration sim_latency = 200ms;
inline constexpr std::uint64_t report_least_grids = 2;
inline constexpr std::size_t report_least_clusters = 60;
inline constexpr std::uint64_t report_grids = 200;
inline constexpr std::size_t report_clusters = 4000;

} // namespace peergrid::limits
