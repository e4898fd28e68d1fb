// Renders a picture as a task for each tile, and puts the tiles together as they come.
//
//     render picture.ppm [WIDTH HEIGHT]
#include <algorithm>
#include <fstream>
#include <iostream>
#include <vector>

#include <peergrid/grid.hpp>

#include "render_tasks.hpp"

int main(int argc, char** argv) try {
    if ((argc != 2 && argc != 4) || *argv[1] == '-')
        throw std::invalid_argument("usage: render FILE.ppm [WIDTH HEIGHT]");
    const int width = argc == 4 ? std::stoi(argv[2]) : 1600;
    const int height = argc == 4 ? std::stoi(argv[3]) : 1200;
    if (width < 1 || height < 1) throw std::invalid_argument("a picture has at least one pixel");

    constexpr int side = 64;
    std::vector<Tile> tiles;
    for (int top = 0; top < height; top += side)
        for (int left = 0; left < width; left += side)
            tiles.push_back({left, top, std::min(side, width - left), std::min(side, height - top),
                             width, height});

    const auto grid =
        peergrid::Grid::has_ticket() ? peergrid::Grid::connect() : peergrid::Grid::local();
    const auto job = grid.map(render, tiles);

    // Results come in the order of their arguments.
    constexpr long colours = 3;
    std::string picture(static_cast<std::size_t>(colours * width * height), '\0');
    auto tile = tiles.begin();
    for (const peergrid::Bytes& pixels : job.results()) {
        for (long row = 0; row < tile->height; ++row)
            std::copy_n(pixels.begin() + colours * row * tile->width, colours * tile->width,
                        picture.begin() + colours * ((tile->top + row) * width + tile->left));
        ++tile;
    }

    std::ofstream file(argv[1], std::ios::binary);
    file << "P6\n" << width << ' ' << height << "\n255\n" << picture << std::flush;
    if (!file) throw std::runtime_error(std::string("cannot write ") + argv[1]);
    job.forget(); // the picture is saved, so the grid need not keep its tiles
} catch (const std::exception& error) {
    std::cerr << "render: " << error.what() << '\n';
    return 1;
}
