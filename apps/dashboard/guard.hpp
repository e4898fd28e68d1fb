// Who may use the dashboard: whoever has its token, and no page of another site.
//
// It sets no cookie, since a browser would send that to every other port of this host too.
#pragma once

#include <optional>

#include "dashboard/http_server.hpp"

namespace peergrid::dashboard {

/// The home keeps it, so that links and Prometheus go on working after a restart.
[[nodiscard]] std::string load_or_draw_token();

/// Nothing if the request may pass.
[[nodiscard]] std::optional<Response> refusal(const Request& request, const std::string& token);

} // namespace peergrid::dashboard
