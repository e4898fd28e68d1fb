// FUZZ_TARGET=NAME fuzzer CORPUS_FOLDER [LIBFUZZER_OPTION...]; `./dev fuzz` runs it.
#include <fmt/core.h>

#include "fuzz/targets.hpp"
#include "os/process.hpp"

using namespace peergrid;

namespace {

const fuzz::Target& target() {
    static const fuzz::Target& chosen = fuzz::targets().at(environment_variable("FUZZ_TARGET"));
    return chosen;
}

} // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    if (*argc < 2 || !fs::is_directory((*argv)[1])) return 0;
    for (int number = 0; const std::string& seed : target().seeds())
        write_file(fmt::format("{}/seed-{}", (*argv)[1], ++number), seed, {.sync = false});
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    target().feed({bytes, size});
    return 0;
}
