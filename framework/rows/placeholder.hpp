// Placeholders: {#} and {##}; and {} and {NAME}, each also with the modifiers ., /, // and /.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rows/row.hpp"

namespace peergrid {

class Placeholder {
public:
    /// `inside` is what stands between the braces.
    explicit Placeholder(std::string inside) : inside_(std::move(inside)) {}

    /// Throws Error, with a hint, if the row has no such column.
    [[nodiscard]] std::string value(const std::vector<Cell>& cells, TaskNumber task) const;
    [[nodiscard]] std::string text() const { return '{' + inside_ + '}'; }
    /// Whether it would take its value from a column with that name. {} takes the unnamed one.
    [[nodiscard]] bool names_column(std::string_view name) const;

private:
    [[nodiscard]] const std::string& column(const std::vector<Cell>& cells) const;

    std::string inside_;
};

/// The name by which a placeholder finds a column: "Sepal.Length" gives "sepal_length".
[[nodiscard]] std::string make_placeholder_name(std::string_view column);
/// Whether `word` is one of GNU parallel's placeholders that peergrid lacks, such as {1/.} or {%}.
[[nodiscard]] bool is_gnu_placeholder(std::string_view word);

/// A placeholder, or text that stays.
struct Piece {
    std::size_t length = 0; ///< As typed.
    std::string_view literal;
    std::optional<Placeholder> placeholder;
};

/// The piece that begins at `text[at]`: a placeholder, an escaped one, or else one character.
[[nodiscard]] Piece next_piece(std::string_view text, std::size_t at);

/// One word with placeholders in it.
class Template {
public:
    explicit Template(std::string_view text);
    explicit Template(Placeholder placeholder)
        : literals_(2), placeholders_{std::move(placeholder)} {}
    [[nodiscard]] static Template literal(std::string text);

    [[nodiscard]] bool is_constant() const { return placeholders_.empty(); }
    /// Each value passes through `escape`, if there is one.
    [[nodiscard]] std::string expand(const std::vector<Cell>& cells, TaskNumber task,
                                     std::string (*escape)(const std::string&) = nullptr) const;
    [[nodiscard]] const std::vector<Placeholder>& get_placeholders() const { return placeholders_; }
    /// What stands before the first placeholder.
    [[nodiscard]] const std::string& prefix() const { return literals_.front(); }

private:
    std::vector<std::string> literals_; // around the placeholders
    std::vector<Placeholder> placeholders_;
};

} // namespace peergrid
