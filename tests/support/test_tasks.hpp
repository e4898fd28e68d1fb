// The functions that tests and benchmarks call.
#pragma once

#include <cstdint>
#include <string>

#include <peergrid/task.hpp>

namespace test_tasks {

std::int64_t identity(std::int64_t value);
double same_double(double value);
peergrid::Bytes reversed(peergrid::Bytes bytes);
nlohmann::json echo(const nlohmann::json& row);
/// Does what `how` says: "abort", "throw", "exit", "print", "fork", "hang", "spin", "swell";
/// otherwise returns it.
std::string misbehave(const std::string& how);
std::string variable(const std::string& name);
/// How many calls this process has had.
int count_calls(int ignored);

} // namespace test_tasks
