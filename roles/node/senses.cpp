#include "node/senses.hpp"

#include "core/limits.hpp"

namespace peergrid {
namespace {

// By a tenth, and by more than its noise.
template <class Number>
bool differs_much(Number a, Number b, double noise) {
    const auto larger = static_cast<double>(std::max(a, b));
    return larger - static_cast<double>(std::min(a, b)) > std::max(noise, larger / 10);
}

} // namespace

void Senses::on_tick() {
    if (mesh_.now() < next_reading_) return;
    next_reading_ = mesh_.now() + limits::sense_every;
    const Readings now = read_();
    const Readings& told = mesh_.self().readings;
    if (mesh_.now() < next_report_ && !differs_much(now.load, told.load, 0.2) &&
        !differs_much(now.free_cpus, told.free_cpus, 0) &&
        !differs_much(now.free_memory, told.free_memory, 32 * limits::MiB) &&
        !differs_much(now.free_disk, told.free_disk, 32 * limits::MiB) &&
        !differs_much(now.retransmissions, told.retransmissions, 5))
        return;
    next_report_ = mesh_.now() + limits::readings_every;
    mesh_.update([&](Member& self) { self.readings = now; });
}

} // namespace peergrid
