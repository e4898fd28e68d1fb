// bench [--rivals] [PART...]: docs/performance.md has the parts, and the method.
#include "bench.hpp"

int main(int argc, char** argv) try {
    using namespace peergrid::bench;
    Words parts(argv + 1, argv + argc);
    const bool with_rivals = std::erase(parts, "--rivals") > 0;
    const std::map<std::string, std::function<void()>> all{{"speed", [&] { speed(with_rivals); }},
                                                           {"jobs", jobs},
                                                           {"files", [&] { files(with_rivals); }},
                                                           {"failover", failover},
                                                           {"groups", groups},
                                                           {"sim", simulator},
                                                           {"operating", operating},
                                                           {"scale", scale},
                                                           {"features", features},
                                                           {"crowds", crowds},
                                                           {"distance", distance},
                                                           {"store", store},
                                                           {"overload", overload}};
    if (parts.empty())
        parts = {"speed", "jobs",     "files",  "failover", "groups", "sim",
                 "scale", "features", "crowds", "distance", "store"};
    for (const std::string& part : parts)
        require(all.contains(part), "no part is named " + part + "; see docs/performance.md");
    for (const std::string& part : parts) all.at(part)();
} catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
}
