#include "harness/child.hpp"

#include <csignal>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/process.hpp"

namespace peergrid::harness {
namespace {

Fd file_with(const std::string& contents = {}) {
    Fd file = memory_file("test");
    write_at(file.get(), contents, 0);
    if (contents.empty()) fcntl(file.get(), F_SETFL, O_APPEND);
    return file;
}

std::string contents(const Fd& file) {
    return read_at(file.get(), 0, size_of(file.get()));
}

} // namespace

Child::Child(const Words& argv, const Words& env, const std::string& input)
    : out_(file_with()), err_(file_with()) {
    const Fd in = file_with(input);
    pid_ = spawn({argv.front(),
                  argv,
                  env + Words{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"},
                  {in.get(), out_.get(), err_.get()}});
    handle_ = process_handle(pid_);
}

Child::~Child() {
    signal(SIGKILL);
    if (!status_) wait_for(pid_);
}

void Child::signal(int number) const {
    if (!status_) kill(pid_, number);
}

bool Child::has_ended() const {
    return ends_within(handle_, 0ms);
}

Ended Child::wait(std::chrono::seconds limit) {
    if (!ends_within(handle_, limit))
        throw std::runtime_error("a process did not end in time; its stderr: " + err());
    const int status = status_ ? *status_ : wait_for(pid_);
    status_ = status;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

std::string Child::out() const {
    return contents(out_);
}

std::string Child::err() const {
    return contents(err_);
}

void require(bool holds, const std::string& otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
}

bool eventually(const std::function<bool()>& holds, std::chrono::seconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(5ms);
    }
    return true;
}

bool is_running(pid_t pid) {
    const Fd handle = process_handle(pid);
    return handle && !ends_within(handle, 0ms);
}

double megabytes(pid_t pid, const std::string& field) {
    const std::string status = read_file("/proc/" + std::to_string(pid) + "/status", 1 << 20);
    return std::stod(status.substr(status.find(field + ':') + field.size() + 1)) * 1024 / 1e6;
}

std::uint64_t bytes_in(const fs::path& folder) {
    std::uint64_t bytes = 0;
    std::error_code gone; // files come and go
    for (fs::recursive_directory_iterator entry(folder, gone), end; entry != end;
         entry.increment(gone))
        if (const std::uint64_t size = entry->file_size(gone);
            !gone && !contains(entry->path(), "/trash-"))
            bytes += size;
    return bytes;
}

Words lines_of(const std::string& text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

Words operator+(Words first, const Words& second) {
    first.append_range(second);
    return first;
}

} // namespace peergrid::harness
