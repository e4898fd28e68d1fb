// A job's library and inputs: checked first, and sent once its rows are known. All throw Error.
#pragma once

#include <unordered_map>

#include "client/sender.hpp"
#include "rows/placeholder.hpp"

namespace peergrid {

class JobFiles {
public:
    JobFiles(Connection& connection, const Work& work, const JobOptions& options,
             const JobSpec& spec);

    [[nodiscard]] bool has_placeholders() const;
    [[nodiscard]] bool has_task_inputs() const { return !own_.empty(); }
    /// That the placeholders fit these columns.
    void check(const std::vector<Cell>& columns) const;

    void send_shared(Sender& sender, JobSpec& spec) const;
    /// Returns the task's bundles.
    [[nodiscard]] std::vector<Blob> send_own(Sender& sender, const Row& row);
    /// `anew`: even if this connection has sent them before.
    void send_libraries(JobSpec& spec, bool anew);

private:
    struct Named {
        std::string path;
        bool is_program = false;
    };

    void add_input(const std::string& typed, bool is_program);
    void check_interpreter(const fs::path& path) const;
    [[nodiscard]] Listing list(const Named& input) const;

    Connection& connection_;
    const JobOptions& options_;
    std::vector<std::string> library_paths_;
    std::vector<Named> shared_;
    std::vector<std::pair<Template, bool>> own_; // and whether it is the program
    std::vector<Template> others_;
    std::unordered_map<std::string, Blob> sent_; // own inputs, which a product of sources repeats
};

} // namespace peergrid
