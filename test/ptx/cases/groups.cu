// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

// Last, as it has short macros.
#include "case.cuh"

namespace cg = cooperative_groups;

CASE(tiles_reduce_and_scan)
{
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int x = in[I] & 1023;
    for (int round = 0; round <= tile.meta_group_rank() % 3; round++)
        x += cg::inclusive_scan(tile, x);
    out[I] = cg::reduce(tile, x, cg::plus<int>());
}

CASE(tiles_of_two_warps)
{
    auto tile = cg::tiled_partition<64>(cg::this_thread_block());
    out[I] = cg::reduce(tile, in[I], cg::greater<int>());
}

CASE(partition_by_label)
{
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto part = cg::labeled_partition(warp, in[I] & 3);
    out[I] = part.shfl(in[I], part.size() - 1) + part.thread_rank();
}

CASE(grid_syncs)
{
    cg::grid_group grid = cg::this_grid();
    for (int round = 0; round < 4; round++) {
        const int *from = round ? out + (round - 1) * Threads : in;
        for (int i = grid.thread_rank(); i < Threads; i += grid.size())
            out[round * Threads + i] = from[i] ^ from[(i * 5 + 200) % Threads] >> 1;
        grid.sync();
    }
}
