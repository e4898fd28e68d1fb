// Headless Chromium, driven through its DevTools pipe. It can reach nothing but loopback.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/child.hpp"

namespace peergrid::harness {

/// Calls throw if they fail.
class Browser {
public:
    Browser();
    Browser(const Browser&) = delete;
    Browser& operator=(const Browser&) = delete;
    ~Browser();

    void open(const std::string& url);
    /// The value of JavaScript, once any promise has settled.
    nlohmann::json evaluate(const std::string& expression);
    /// Waits until some element that `selector` finds has `text` in it.
    [[nodiscard]] bool shows(const std::string& selector, const std::string& text = {});
    /// Waits for such an element, and clicks the first.
    void click(const std::string& selector, const std::string& text = {});
    void prefer(const std::string& colour_scheme);
    void set_size(int width, int height);
    void save_screenshot(const fs::path& png);

    /// Uncaught exceptions, and what the browser itself has complained of.
    Words complaints;

private:
    nlohmann::json call(const std::string& method,
                        const nlohmann::json& parameters = nlohmann::json::object());
    [[nodiscard]] nlohmann::json next_message();

    TempFolder profile_;
    Fd to_;
    Fd from_;
    pid_t pid_ = 0;
    std::string unread_;
    int last_id_ = 0;
    std::string session_;
};

} // namespace peergrid::harness
