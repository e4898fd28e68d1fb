#include "exec/output_links.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/fail.hpp"

namespace peergrid {
namespace {

bool is_link(const Listed& listed) {
    return listed.entry.kind == Entry::Kind::link;
}

bool is_at_or_below(const fs::path& path, const fs::path& directory) {
    return directory == "." || std::ranges::starts_with(path, directory);
}

// Paths are relative to the root, which is ".".
class LinkResolver {
public:
    LinkResolver(const fs::path& root, const Listing& outputs) : root_(fs::canonical(root)) {
        for (const Listed& output : outputs)
            for (fs::path path = output.entry.path;
                 !path.empty() && collected_.insert(path).second;)
                path = path.parent_path();
    }

    void add(Listed listed) {
        const fs::path path = listed.entry.path;
        const std::optional<fs::path> target = is_link(listed) ? find_target(listed) : std::nullopt;
        const fs::path parent = path.has_parent_path() ? path.parent_path() : ".";
        std::optional<fs::path> location = target ? find_location(*target, path) : std::nullopt;
        if (target && !location) {
            replaced_links_[*target] = path;
            for (Listed& content : list_tree(root_, path, {.makes_readable = true})) {
                content.has_several_names = true;
                if (!content.is_special) add(std::move(content));
            }
            return;
        }
        if (location && (location != target || !can_follow(parent, listed.target))) {
            listed.target = location->lexically_relative(parent);
            listed.entry.size = listed.target.size();
        }
        resolved.push_back(std::move(listed));
    }

    Listing resolved;

private:
    // Nothing if it is dangling or a loop. It then stays as the task left it.
    [[nodiscard]] std::optional<fs::path> find_target(const Listed& link) const {
        std::error_code error;
        const fs::path real_parent = fs::canonical((root_ / link.entry.path).parent_path());
        const fs::path target = fs::weakly_canonical(real_parent / link.target, error);
        if (error) return std::nullopt;
        if (!is_at_or_below(target, root_))
            bad_input("it left {}, a link to {}, which leads out of its folder; remove it, or "
                      "narrow --output",
                      link.entry.path, link.target);
        if (!fs::exists(root_ / link.entry.path, error)) return std::nullopt;
        return target.lexically_relative(root_);
    }

    // Where the content of `target` is among the outputs.
    std::optional<fs::path> find_location(const fs::path& target, const fs::path& link) {
        if (is_at_or_below(link, target) || is_wholly_collected(target)) return target;
        for (fs::path original = target; !original.empty(); original = original.parent_path())
            if (const auto copy = replaced_links_.find(original); copy != replaced_links_.end())
                return original == target ? copy->second
                                          : copy->second / target.lexically_relative(original);
        return std::nullopt;
    }

    bool is_wholly_collected(const fs::path& path) {
        if (!collected_.contains(path)) return false;
        const auto [known, is_new] = wholly_collected_.try_emplace(path);
        if (is_new)
            known->second = std::ranges::all_of(list_tree(root_, path), [&](const Listed& listed) {
                return listed.is_special || collected_.contains(listed.entry.path);
            });
        return known->second;
    }

    // Whether each step of a link's text is among the outputs.
    [[nodiscard]] bool can_follow(fs::path position, const fs::path& text) const {
        if (text.is_absolute() || fs::relative(root_ / position, root_) != position) return false;
        for (const fs::path& name : text) {
            if (name.empty() || name == ".") continue;
            position = (position / name).lexically_normal();
            if (name != ".." ? !collected_.contains(position) : *position.begin() == "..")
                return false;
            position = fs::relative(root_ / position, root_);
        }
        return true;
    }

    fs::path root_;
    std::set<fs::path> collected_;
    std::map<fs::path, bool> wholly_collected_;
    std::map<fs::path, fs::path> replaced_links_; // by target
};

} // namespace

void resolve_output_links(const fs::path& root, Listing& outputs) {
    if (std::ranges::none_of(outputs, is_link)) return;
    LinkResolver resolver(root, outputs);
    for (Listed& output : outputs) resolver.add(std::move(output));
    outputs = std::move(resolver.resolved);
}

} // namespace peergrid
