#include "core/job.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

TaskRange JobSpec::tasks() const {
    if (std::ranges::any_of(sources, [](const Source& source) { return source.count == 0; }))
        return {1, 1};
    std::uint64_t count = 1;
    for (const Source& source : sources) {
        if (source.count > limits::tasks_per_job / count)
            bad_input("the job has more than {} tasks; split it", limits::tasks_per_job);
        count *= source.count;
    }
    return {1, count + 1};
}

std::uint64_t JobSpec::row_index(std::size_t source, std::uint64_t task) const {
    std::uint64_t index = task - 1;
    for (std::size_t faster = source + 1; faster < sources.size(); ++faster)
        index /= sources[faster].count;
    return index % sources[source].count;
}

std::size_t JobSpec::stored_sources() const {
    return static_cast<std::size_t>(std::ranges::count_if(sources, &Source::is_stored));
}

Strings unspilled(const Strings& rows, const std::function<std::string(const Blob&)>& load) {
    Strings whole;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const auto bundle = bundle_of_row(rows.at(row));
        bundle ? whole.add(load(*bundle)) : whole.add(rows.at(row));
    }
    return whole;
}

bool Input::may_be_linked() const {
    return is_shared && (!job.empty() || bundle.size > limits::copied_input_bytes);
}

bool JobSpec::runs_on(const std::string& platform) const {
    return libraries.empty() || std::ranges::contains(libraries, platform, &Library::platform);
}

std::vector<Input> JobSpec::common_inputs(const std::string& platform) const {
    std::vector<Input> all;
    for (const Library& library : libraries)
        if (library.platform == platform) all.push_back(Input::own(library.bundle));
    for (const Blob& bundle : inputs) all.push_back({bundle.key(), bundle, {}, true});
    for (const JobId& job : input_jobs) all.push_back({"job-" + to_hex(job), {}, job, true});
    return all;
}

std::vector<Input> Batch::stored_inputs() const {
    std::vector<Input> all;
    for (std::size_t row = 0; row < rows.size(); ++row)
        if (const auto bundle = bundle_of_row(rows.at(row))) all.push_back(Input::own(*bundle));
    for (std::size_t task = 0; task < inputs.size(); ++task)
        for (const Blob& bundle : unpack_blobs(inputs.at(task)))
            if (bundle.is_stored()) all.push_back(Input::own(bundle));
    return all;
}

Batch Batch::slice(TaskRange part) const {
    Batch result{job, {}, generation, attempt, part, {}};
    const std::size_t per_task = rows.size() / tasks.size();
    for (std::size_t row = (part.begin - tasks.begin) * per_task;
         row < (part.end - tasks.begin) * per_task; ++row)
        result.rows.add(rows.at(row));
    for (std::uint64_t task = part.begin; task < part.end && inputs.size() > 0; ++task)
        result.inputs.add(inputs.at(task - tasks.begin));
    return result;
}

} // namespace peergrid
