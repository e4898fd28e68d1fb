// A port on loopback that passes all bytes to another, and back, after a delay.
#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace peergrid::bench {

class SlowLink {
public:
    explicit SlowLink(std::chrono::microseconds each_way);
    ~SlowLink();

    /// Where to dial, and where the peer behind it should listen.
    [[nodiscard]] std::string front() const;
    [[nodiscard]] std::string back() const;

private:
    struct Relay;
    std::unique_ptr<Relay> relay_;
};

} // namespace peergrid::bench
