// Reads a peer's sensors, and puts what they say into its record: when it has changed much, and on
// a slow timer. From there it reaches the lead, and the monitors.
#pragma once

#include "group/mesh.hpp"

namespace peergrid {

class Senses {
public:
    Senses(Mesh& mesh, std::function<Readings()> read) : mesh_(mesh), read_(std::move(read)) {}
    void on_tick();

private:
    Mesh& mesh_;
    std::function<Readings()> read_;
    Time next_reading_;
    Time next_report_;
};

} // namespace peergrid
