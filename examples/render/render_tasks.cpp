// Becomes librender_tasks.so, which is shipped to the workers. It draws the Mandelbrot set.
#include "render_tasks.hpp"

#include <cmath>
#include <complex>

namespace {

// After how many steps, with a fraction, the point escapes; 0 if it never does.
double escape_time(std::complex<double> point) {
    std::complex<double> z;
    for (int step = 1; step <= 1000; ++step) {
        z = z * z + point;
        if (std::norm(z) > 1e6) return step + 5 - std::log2(std::log(std::norm(z)));
    }
    return 0;
}

} // namespace

peergrid::Bytes render(Tile tile) {
    const double pixel = 3.2 / tile.picture_width;
    peergrid::Bytes pixels;
    for (int y = tile.top; y < tile.top + tile.height; ++y)
        for (int x = tile.left; x < tile.left + tile.width; ++x) {
            const double time = escape_time({(x + 0.5 - tile.picture_width / 2.0) * pixel - 0.7,
                                             (y + 0.5 - tile.picture_height / 2.0) * pixel});
            for (const double phase : {0.0, 0.6, 1.2}) {
                const double shade =
                    time == 0 ? 0 : 0.5 - 0.5 * std::cos(std::sqrt(time) - 1.8 + phase);
                pixels.push_back(static_cast<std::uint8_t>(255 * shade));
            }
        }
    return pixels;
}
PEERGRID_TASK(render);
