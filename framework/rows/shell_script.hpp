// Placeholders in a shell script. Each becomes a reference to a variable, quoted to suit the place
// where it stands. So even if the place is misjudged, the shell does not parse the value.
#pragma once

#include "rows/placeholder.hpp"

namespace peergrid {

struct ShellScript {
    /// What a value must be where the shell would evaluate it.
    enum class Constraint : std::uint8_t {
        none,
        no_subscript, ///< Not like `a[$(command)]`, in a script that `may_evaluate_variables`.
        plain,        ///< Without any character that the shell treats specially.
        integer,
    };
    struct Argument {
        Placeholder placeholder;
        Constraint constraint = Constraint::none;
    };

    std::string text;
    std::vector<Argument> arguments;
    std::string bash_syntax;     ///< The first piece that only bash reads as it is meant, if any.
    std::string gnu_placeholder; ///< The first word that `is_gnu_placeholder`, if any.

    /// The variable that must hold the value of `arguments[index]`.
    [[nodiscard]] static std::string get_variable_name(std::size_t index);

    /// Throws Error for a placeholder where the shell expands nothing.
    [[nodiscard]] static ShellScript compile(std::string_view script, bool is_for_bash = false);
};

} // namespace peergrid
