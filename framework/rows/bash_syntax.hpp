// Recognizes syntax of bash: what /bin/sh rejects or silently misreads, and where bash evaluates
// values.
#pragma once

#include <string_view>

namespace peergrid {

/// The piece of such syntax that begins at `script[offset]`, outside quotes; or an empty one.
[[nodiscard]] std::string_view match_bash_syntax(std::string_view script, std::size_t offset);
/// The same for variables, which also count inside double quotes.
[[nodiscard]] std::string_view match_bash_variable(std::string_view rest);

/// Whether bash evaluates the text from `begin` to `end` as arithmetic, outside `((` and `$[`.
[[nodiscard]] bool is_bash_arithmetic(std::string_view script, std::size_t begin, std::size_t end);
/// Whether bash could evaluate a variable's value as arithmetic or as a name, somewhere in
/// `script`. It then runs the commands in a value such as `a[$(command)]`.
[[nodiscard]] bool may_evaluate_variables(std::string_view script);

/// Whether a command may begin at `script[offset]`.
[[nodiscard]] bool is_command_start(std::string_view script, std::size_t offset);

} // namespace peergrid
