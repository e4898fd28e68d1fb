// Declares options under one heading of a command's help.
#pragma once

#include <CLI/CLI.hpp>

#include "option_values.hpp"

namespace peergrid::cli {

struct OptionGroup {
    using Text = const std::string&;
    using Texts = const std::vector<std::string>&;

    CLI::App& command;
    std::string heading = "Options";

    CLI::Option* value(Text name, Text type, Text help,
                       const std::function<void(Text)>& take) const {
        return command.add_option_function<std::string>(name, take, help)
            ->type_name(type)
            ->group(heading);
    }

    template <class Target>
    CLI::Option* text(Text name, Text type, Text help, Target& target) const {
        return value(name, type, help, [&target](Text given) { target = given; });
    }

    void ticket(std::string& target) const {
        text("--ticket", "FILE", "[$PEERGRID_TICKET, else $PEERGRID_HOME/ticket]", target);
    }

    template <class Target>
    CLI::Option* number(Text name, Text help, Target& target, std::int64_t least,
                        std::int64_t most) const {
        return value(name, "N", help, [=, &target](Text given) {
            const std::int64_t number = parse_integer(name, given, least, most);
            if constexpr (std::is_integral_v<Target>)
                target = static_cast<Target>(number);
            else
                target = static_cast<typename Target::value_type>(number);
        });
    }

    /// Each use has one value, which CLI11 must not read as a list.
    CLI::Option* repeated(Text name, Text type, Text help,
                          std::function<void(Texts)> take = {}) const {
        const CLI::callback_t callback = [take = std::move(take)](Texts given) {
            if (take) take(given);
            return true;
        };
        return command.add_option(name, callback, help)
            ->type_name(type)
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->group(heading);
    }
};

} // namespace peergrid::cli
