#pragma once

#include <peergrid/task.hpp>

/// A part of a picture of `picture_width` by `picture_height` pixels.
struct Tile {
    int left, top, width, height;
    int picture_width, picture_height;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tile, left, top, width, height, picture_width, picture_height)

/// Its pixels, row by row: a byte each for red, green and blue. Bytes travel unencoded.
peergrid::Bytes render(Tile tile);
