#include "client/row_spool.hpp"

#include <algorithm>

#include <fcntl.h>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

RowSpool::RowSpool()
    : file_(open_file(TempFolder().path() / "rows", O_RDWR | O_CREAT)),
      sources_(limits::sources_per_job) {}

void RowSpool::add(std::size_t source, TaskRange span, const std::string& packed_rows) {
    write_all(file_.get(), packed_rows);
    sources_.at(source).parts.push_back(
        {span, std::exchange(size_, size_ + packed_rows.size()), packed_rows.size()});
}

Strings RowSpool::rows_of(const JobSpec& spec, std::uint64_t task) {
    Strings rows;
    for (std::size_t number = 0; number < spec.sources.size(); ++number) {
        if (!spec.sources[number].is_stored()) continue;
        Spooled& source = sources_[number];
        const std::uint64_t index = spec.row_index(number, task);
        if (index < source.latest_span.begin || index >= source.latest_span.end) {
            const Part& part = *std::ranges::partition_point(
                source.parts, [&](const Part& each) { return each.span.end <= index; });
            source.latest = unpack_strings(read_at(file_.get(), part.offset, part.size));
            source.latest_span = part.span;
        }
        rows.add(source.latest.at(index - source.latest_span.begin));
    }
    return rows;
}

} // namespace peergrid
