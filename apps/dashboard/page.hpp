// The files of page/, which the build puts into the program.
#pragma once

#include <string_view>

namespace peergrid::dashboard {

struct PageText {
    std::string_view html; ///< With {style} and {script} where those go.
    std::string_view style;
    std::string_view script;
};

extern const PageText page_text;

} // namespace peergrid::dashboard
