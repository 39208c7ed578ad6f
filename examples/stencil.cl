/* One step of heat flow along a strip of rows. Rows 0 and height + 1 are its halo. */
kernel void diffuse(global uint *next, const global uint *now)
{
    size_t width = get_global_size(0), x = get_global_id(0);
    size_t at = (get_global_id(1) + 1) * width + x;
    uint left = x > 0 ? now[at - 1] : 0;
    uint right = x + 1 < width ? now[at + 1] : 0;
    next[at] = (4 * now[at] + left + right + now[at - width] + now[at + width]) / 8;
}
