#include "exec/start_failure.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace peergrid {

std::string find_program(const std::string& name) {
    if (name.contains('/')) return name;
    std::string folders = environment_variable("PATH");
    if (folders.empty()) folders = "/usr/local/bin:/usr/bin:/bin";
    for (const std::string& folder : split(folders, ':')) {
        std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        struct stat info{};
        if (stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
            access(path.c_str(), X_OK) == 0)
            return path;
    }
    return {};
}

std::string why_not_started(const std::string& name, const std::string& path, int error) {
    if (path.empty())
        return fmt::format("no program '{}' in its PATH; {}", name,
                           name.contains(' ')
                               ? "a command line in one word needs --shell"
                               : "write ./" + name + " for a file in the current folder");
    if (error == ENOEXEC)
        return fmt::format("{} is no program for this machine, nor a script that begins with #!",
                           name);
    if (error != ENOENT || access(path.c_str(), R_OK) != 0)
        return fmt::format("{}: {}", name, errno_text(error));
    std::string line = read_file(path, 256);
    line = line.substr(0, line.find('\n'));
    if (!line.starts_with("#!"))
        return fmt::format("{} needs a loader that is not installed", name);
    if (line.ends_with('\r'))
        return fmt::format("{} has Windows (CRLF) line ends; convert them to LF", name);
    return fmt::format("{} needs the interpreter {}, which is not installed", name, line.substr(2));
}

std::string what_was_missing(const JobSpec& spec, const std::string& path,
                             const TaskResult& result) {
    std::string said(trim(result.error_output));
    if (result.exit != 127 || !result.output.empty() || said.empty() || said.contains('\n'))
        return {};
    std::string name = spec.words.front();
    if (spec.is_script()) {
        // In any longer script, other commands may have run.
        if (trim(name).find_first_of(";&|\n`(") != std::string::npos) return {};
        name = split(trim(name), ' ').front();
        for (const char* ending : {": not found", ": command not found"})
            if ((said.starts_with("sh: ") || said.starts_with("bash: ")) &&
                said.ends_with(": " + name + ending))
                return said;
    } else if (const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
               file && (said.starts_with("/usr/bin/env: ") || said.starts_with("env: "))) {
        const std::string line = split(read_at(file.get(), 0, 256), '\n').front();
        const std::vector<std::string> words = split(trim(line), ' ');
        if (line.starts_with("#!") && words.size() > 1 &&
            words[words.size() - 2].ends_with("/env") && said.contains(words.back()))
            return why_not_started(name, path, ENOENT);
    }
    return said.starts_with(name + ": error while loading shared libraries") ? said : "";
}

} // namespace peergrid
