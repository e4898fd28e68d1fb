// Cap'n Proto 0.9 leaves these operators out since C++20, and still names them in two inline
// functions. Nothing calls those, so declarations are enough.
#pragma once

namespace kj {
class StringPtr;
bool operator==(const char* a, const StringPtr& b);
bool operator!=(const char* a, const StringPtr& b);
} // namespace kj
