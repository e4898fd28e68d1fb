#include "scheduler/fair_share.hpp"

namespace peergrid {

FairShare::Line& FairShare::line_of(const JobQueue& job) {
    return lines_[job.spec().policy.priority][job.spec().owner];
}

void FairShare::add(JobQueue& job) {
    if (places_.contains(&job)) return;
    Jobs& jobs = line_of(job).jobs;
    places_[&job] = jobs.insert(jobs.end(), &job);
    owners_.try_emplace(job.spec().owner);
}

void FairShare::remove(const JobQueue& job) {
    if (const auto place = places_.extract(&job)) line_of(job).jobs.erase(place.mapped());
}

void FairShare::begin_round() {
    jobs_.clear();
    for (auto& [name, owner] : owners_) owner.share = 0;
    for (auto& [priority, lines] : lines_) {
        std::erase_if(lines, [](const auto& entry) { return entry.second.jobs.empty(); });
        for (auto& [owner, line] : lines) {
            line.cursor = line.jobs.begin();
            line.holders.clear();
        }
    }
    std::erase_if(lines_, [](const auto& entry) { return entry.second.empty(); });
}

void FairShare::charge(JobQueue& job, double share) {
    Holding& owner = owners_[job.spec().owner];
    owner = {owner.share + share, ++turn_};
    const auto place = places_.find(&job);
    if (place == places_.end()) return;

    Line& line = line_of(job);
    Holding& holding = jobs_[&job];
    line.holders.erase(holding.key());
    holding = {holding.share + share, turn_};
    line.holders[holding.key()] = &job;
    if (line.cursor == place->second) ++line.cursor;
    line.jobs.splice(line.jobs.end(), line.jobs, place->second);
}

JobQueue* FairShare::first_of(Line& line) const {
    while (line.cursor != line.jobs.end() && jobs_.contains(*line.cursor)) ++line.cursor;
    if (line.cursor != line.jobs.end()) return *line.cursor;
    return line.holders.empty() ? nullptr : line.holders.begin()->second;
}

JobQueue* FairShare::next() {
    for (auto& [priority, lines] : lines_) {
        JobQueue* best = nullptr;
        for (auto& [owner, line] : lines)
            if (JobQueue* job = first_of(line);
                job != nullptr &&
                (best == nullptr || owners_.at(owner).key() < owners_.at(best->spec().owner).key()))
                best = job;
        if (best != nullptr) return best;
    }
    return nullptr;
}

void FairShare::pass(const JobQueue& job) {
    Line& line = line_of(job);
    if (const auto holding = jobs_.find(&job); holding != jobs_.end())
        line.holders.erase(holding->second.key());
    else
        ++line.cursor;
}

void FairShare::drop(const JobQueue& job) {
    pass(job);
    Line& line = line_of(job);
    if (line.cursor == places_.at(&job)) ++line.cursor;
    remove(job);
}

} // namespace peergrid
