// For function libraries. Header-only: such a library links nothing of peergrid's.
//
//     std::int64_t add(Range range) { ... }
//     PEERGRID_TASK(add);
//
// A task function takes one argument and returns a value or nothing; nlohmann/json must be able to
// convert both. If it throws or crashes, that task fails and no other. Calls share a process, one
// at a time, so statics persist between them.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

#include <peergrid/abi.hpp>
#include <peergrid/value.hpp>

// Hidden, so that each library in a process has a list of its own.
#pragma GCC visibility push(hidden)
namespace peergrid::detail {

inline const peergrid_function* registered_functions = nullptr;

template <class Value, class Argument>
void call_encoded(Value (*function)(Argument), std::string_view argument, std::string& cbor) {
    auto decoded = decode<std::remove_cvref_t<Argument>>(argument);
    if constexpr (std::is_void_v<Value>) {
        function(std::forward<Argument>(decoded));
        encode(nullptr, cbor);
    } else {
        encode(function(std::forward<Argument>(decoded)), cbor);
    }
}

template <auto Function>
class Registration {
public:
    explicit Registration(const char* name) noexcept
        : entry_{name, reinterpret_cast<void (*)()>(Function), &call, registered_functions} {
        registered_functions = &entry_;
    }

private:
    static void call(const char* argument, std::size_t size, peergrid_answer answer,
                     void* context) noexcept {
        std::string bytes;
        int ok = 0;
        try {
            call_encoded(Function, {argument, size}, bytes);
            ok = 1;
        } catch (const std::exception& error) {
            bytes = error.what();
        } catch (...) {
            bytes = "it threw something that is no std::exception";
        }
        answer(context, ok, bytes.data(), bytes.size());
    }

    peergrid_function entry_;
};

} // namespace peergrid::detail
#pragma GCC visibility pop

extern "C" [[gnu::used,
             gnu::visibility("default")]] inline const peergrid_function* peergrid_functions_v1() {
    return peergrid::detail::registered_functions;
}

#define PEERGRID_DETAIL_JOIN(a, b) a##b
#define PEERGRID_DETAIL_TASK(function, number)                                                     \
    [[gnu::used, gnu::section(PEERGRID_ABI_SECTION)]] static const char PEERGRID_DETAIL_JOIN(      \
        peergrid_name_, number)[] = PEERGRID_ABI_VERSION ":" #function;                            \
    static const ::peergrid::detail::Registration<(function)> PEERGRID_DETAIL_JOIN(peergrid_task_, \
                                                                                   number)(        \
        PEERGRID_DETAIL_JOIN(peergrid_name_, number) + sizeof(PEERGRID_ABI_VERSION))

/// Makes `function` callable as a task, under the name written here. Use it once per function, in
/// a source file of a shared library.
#define PEERGRID_TASK(function) PEERGRID_DETAIL_TASK(function, __COUNTER__)
