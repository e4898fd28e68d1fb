// What the program writes for other programs, read by those: units, completions and its manual
// page.
#include "../support/checks.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid,
                  "systemd accepts the units, and reads the options back as they were given") {
    const std::string odd = R"(a 50% $HOME \n;)";
    for (const Words& options :
         {Words{}, Words{"scheduler", "--user", user_name(), "--listen", "0.0.0.0"},
          Words{"worker", "--label", "odd=" + odd, "--no-promote", "--dir", "my \"own\"",
                "--ticket", "t"}}) {
        const Ended printed = run(Words{"service"} + options);
        REQUIRE_MESSAGE(printed.exit == 0, printed.err);
        const std::string unit = path("peergrid.service");
        write_file(unit, printed.out, {.mode = 0644});
        const Ended verified =
            Child({"systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit}).wait();
        CHECK(verified.exit == 0);
        CHECK(verified.err == "");
    }
    const Ended dump = Child({"systemd-analyze", "verify", "--man=no", path("peergrid.service")},
                             {"SYSTEMD_LOG_LEVEL=debug"})
                           .wait();
    INFO(dump.out);
    CHECK(contains(
        dump.out,
        fmt::format(
            R"( worker --ticket {} --dir "{}\"own\"" --label "odd=a 50% \$\$HOME \\n;" --no-promote)",
            path("t").native(), path("my ").native())));

    check_refused(run({"service", "--listen", "garbage:x"}), 2, "garbage:x");
    check_refused(run({"service", "--ticket", "none"}), 3, "cannot read the ticket");
    check_refused(run({"service", "down"}), 2, "is no role");
    check_refused(run({"service", "cache", "--cpus", "2"}), 2, "--cpus");
    check_refused(run({"service", "--user", "no such"}), 2, "no such user");
}

TEST_CASE_FIXTURE(TestGrid, "each shell completes commands, options, files and job IDs") {
    start_ups(1);
    const std::string job = submit({"--name", "my $(touch ran): job", "--", "true"});
    write("unusual.csv", "");
    // What is typed, and the last word after a tab.
    const std::vector<std::pair<std::string, std::string>> cases{
        {"resu", "results"},
        {"pool sl", "slurm"},
        {"submit --specu", "--speculate"},
        {"submit --rows unus", "unusual.csv"},
        {"status mai", job},
        {"submit --after mai", job},
        {"wait my", "my $(touch ran): job"}};
    write("bashrc", "source <(peergrid completions bash)\n");
    write("zsh/.zshrc", "autoload -U compinit; compinit -u; source <(peergrid completions zsh)\n");
    write("last", "#!/bin/sh\nfor word; do :; done; printf '%s\\n' \"$word\" >> completed\n");
    std::string keys;
    std::string expected;
    for (const auto& [typed, word] : cases) {
        keys += fmt::format("peergrid {}\t\x01./last \n", typed); // Ctrl-A
        expected += word + '\n';
        CHECK(shell(fmt::format("fish -c 'peergrid completions fish | source; complete -C "
                                "\"peergrid {}\"' | cut -f1",
                                typed))
                  .out == word + '\n');
    }
    write("keys", keys + "exit\n");
    for (const char* command : {"bash --rcfile bashrc -i", "ZDOTDIR=zsh zsh -d -i"}) {
        INFO(std::string(command));
        // The keys are typed once the prompt reads them itself.
        const Ended ended =
            shell(fmt::format("rm -f completed screen; touch screen; {{ until grep -q 2004h "
                              "screen; do sleep 0.02; done; cat keys; "
                              "until grep -q exit screen; do sleep 0.02; done; }} | TERM=xterm "
                              "script -qfc '{}' screen >&2; cat completed",
                              command));
        INFO(ended.err);
        CHECK(ended.out == expected);
    }
    CHECK_FALSE(fs::exists(path("ran")));
}

TEST_CASE_FIXTURE(TestGrid, "the manual page has every command, and groff finds no fault in it") {
    const Ended page = shell("peergrid manual | groff -man -Tascii -ww -P-cbu");
    CHECK(page.err == "");
    for (const char* text :
         {"peergrid pool slurm", "peergrid sim grid", "--speculate", "--idle TIME"})
        CHECK_MESSAGE(contains(page.out, text), text);
}
