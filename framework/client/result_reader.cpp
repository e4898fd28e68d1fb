#include <algorithm>

#include <peergrid/job.hpp>

#include "client/blob_source.hpp"
#include "client/destination.hpp"
#include "client/pager.hpp"
#include "core/fail.hpp"
#include "files/save.hpp"
#include "rows/row.hpp"

namespace peergrid {

struct ResultReader::Impl {
    Impl(std::shared_ptr<Connection> shared, const JobId& job, bool job_exists, ReadOptions given)
        : connection(std::move(shared)), options(std::move(given)),
          pager(*connection, job, job_exists, options) {}

    [[nodiscard]] TaskResult& current() {
        if (shown == 0) bad_input("there is no task: call next() first");
        return page.results[shown - 1];
    }

    [[nodiscard]] Blob blob(Stream which) {
        if (current().attachments.empty()) return {};
        const Attachments attachments = Attachments::of(current());
        return which == Stream::output ? attachments.output : attachments.error_output;
    }

    [[nodiscard]] Row row() {
        if (!options.rows) bad_input("a row needs ReadOptions::rows");
        const std::uint64_t task = current().task;
        const JobSpec& spec = pager.spec();
        if (spec.stored_bytes_per_task == 0) return {spec, task, page.rows, shown - 1};
        Strings own;
        for (std::size_t source = 0; source < spec.stored_sources(); ++source)
            own.add(page.rows.at((shown - 1) * spec.stored_sources() + source));
        whole_rows = unspilled(own, [&](const Blob& bundle) {
            BlobSource source(*connection, bundle, fmt::format("the row of task {}", task),
                              options.on_download);
            BundleReader reader(source);
            return reader.next() ? reader.read_all() : "";
        });
        return {spec, task, whole_rows, 0};
    }

    std::shared_ptr<Connection> connection;
    ReadOptions options;
    Pager pager;
    Pager::Page page;
    std::size_t shown = 0;
    Strings whole_rows;
    SyncBatch unsynced;
};

ResultReader::ResultReader(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
ResultReader::ResultReader(ResultReader&&) noexcept = default;
ResultReader& ResultReader::operator=(ResultReader&&) noexcept = default;
ResultReader::~ResultReader() = default;

const TaskResult* ResultReader::next() {
    while (true) {
        while (impl_->shown == impl_->page.results.size()) {
            std::optional<Pager::Page> page = impl_->pager.next();
            if (!page) return nullptr;
            impl_->page = std::move(*page);
            impl_->shown = 0;
        }
        TaskResult& result = impl_->page.results[impl_->shown++];
        if (result.state != impl_->options.only.value_or(result.state)) continue;
        for (const Stream which : {Stream::output, Stream::error_output}) {
            if (!impl_->options.load || !is_large(which)) continue;
            std::string& text = which == Stream::output ? result.output : result.error_output;
            text.clear();
            stream(which, [&](std::string_view bytes) { text += bytes; });
        }
        return &result;
    }
}

std::string ResultReader::row_json() const {
    return impl_->row().json();
}

std::vector<Cell> ResultReader::row() const {
    return impl_->row().cells();
}

bool ResultReader::has_fixed_columns() const {
    return std::ranges::all_of(impl_->pager.spec().sources, &Source::has_fixed_columns);
}

const JobStatus& ResultReader::status() const {
    return impl_->page.status;
}

void ResultReader::stream(Stream which, const ByteSink& sink) const {
    const TaskResult& result = impl_->current();
    const Blob blob = impl_->blob(which);
    if (blob.size == 0) {
        sink(which == Stream::output ? result.output : result.error_output);
        return;
    }
    BlobSource source(*impl_->connection, blob, fmt::format("the output of task {}", result.task),
                      impl_->options.on_download);
    for (std::string bytes; !(bytes = source.next()).empty();) sink(bytes);
}

bool ResultReader::is_large(Stream which) const {
    return impl_->blob(which).size > 0;
}

std::uint64_t ResultReader::fetch(const Into& into) const try {
    const TaskResult& result = impl_->current();
    const Blob files = Attachments::of(result).files;
    if (files.size == 0) return 0;
    const Destination destination =
        destination_of(into, result.task, status().tasks.total, [&] { return row(); });
    BlobSource source(*impl_->connection, files, fmt::format("the files of task {}", result.task),
                      impl_->options.on_download);
    const Saved saved = save_bundle(source, files.is_stored() ? files.key() : files.bytes,
                                    destination.root, destination.folder, impl_->unsynced);
    if (!impl_->options.defers_sync) sync_files();
    if (!saved.differing.empty())
        bad_input("{} exists and differs from task {}'s, so it is left as it is{}; move it away, "
                  "or fetch into another folder",
                  saved.differing.front(), result.task,
                  saved.differing.size() > 1
                      ? fmt::format(", as are {} more", saved.differing.size() - 1)
                      : "");
    return saved.files;
} catch (const fs::filesystem_error& error) {
    bad_input("cannot write {}: {}", error.path1().native(), error.code().message());
} catch (const std::system_error& error) {
    bad_input("cannot write {}", error.what());
}

void ResultReader::sync_files() const {
    impl_->unsynced.sync();
}

ResultReader JobHandle::read(ReadOptions options) const {
    if (options.only &&
        (options.follow || (options.only != State::succeeded && options.only != State::failed)))
        throw Error(Error::Kind::bad_input,
                    "ReadOptions::only takes succeeded or failed, and no `follow`");
    return ResultReader(
        std::make_unique<ResultReader::Impl>(connection_, id(), exists_, std::move(options)));
}

std::uint64_t JobHandle::fetch(const Into& into, const TransferProgress& progress) const {
    std::uint64_t files = 0;
    ResultReader reader = read({.follow = false,
                                .only = State::succeeded,
                                .rows = true,
                                .load = false,
                                .on_download = progress,
                                .defers_sync = true});
    while (reader.next() != nullptr) files += reader.fetch(into);
    reader.sync_files();
    return files;
}

} // namespace peergrid
