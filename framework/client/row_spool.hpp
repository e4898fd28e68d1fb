// The rows that have been sent, kept in a temporary file, for going through the job's tasks.
#pragma once

#include "core/job.hpp"
#include "os/file.hpp"

namespace peergrid {

class RowSpool {
public:
    RowSpool();

    void add(std::size_t source, TaskRange span, const std::string& packed_rows);
    /// One from each stored source.
    [[nodiscard]] Strings rows_of(const JobSpec& spec, std::uint64_t task);

private:
    struct Part {
        TaskRange span;
        std::size_t offset = 0;
        std::size_t size = 0;
    };
    struct Spooled {
        std::vector<Part> parts;
        TaskRange latest_span;
        Strings latest;
    };

    Fd file_;
    std::size_t size_ = 0;
    std::vector<Spooled> sources_;
};

} // namespace peergrid
