/* groups.h: group and sub-group operations, for groups.cl and its test.
 *
 * X(what the kernel computes from its value x, what that must be). On the host `i` is the item's
 * linear local id, its sub-group is the items from `first` up to `end`, and its place there `lane`.
 * AT(k) is the value of item k, and FOLD(op, from, to) folds the active items' values. */
#pragma once

enum { GROUP_X = 12, GROUP_Y = 3, GROUP_ITEMS = GROUP_X * GROUP_Y };

#define GROUP_OPERATIONS(X)                                                                    \
    X(get_local_linear_id(), i)                                                                \
    X(get_sub_group_id(), i / lanes)                                                           \
    X(get_sub_group_local_id(), lane)                                                          \
    X(get_sub_group_size(), end - first)                                                       \
    X(get_max_sub_group_size(), lanes)                                                         \
    X(get_num_sub_groups(), (GROUP_ITEMS + lanes - 1) / lanes)                                 \
    X(work_group_reduce_add(x), FOLD(ADD, 0, GROUP_ITEMS))                                     \
    X(work_group_reduce_min((float)x), FOLD(MIN, 0, GROUP_ITEMS))                              \
    X(work_group_scan_inclusive_max((long)x), FOLD(MAX, 0, i + 1))                             \
    X(work_group_scan_exclusive_add((double)x), FOLD(ADD, 0, i))                               \
    X(work_group_scan_exclusive_min(x), FOLD(MIN, 0, i))                                       \
    X(work_group_broadcast(x, 5, 2), AT(2 * GROUP_X + 5))                                      \
    X(work_group_any(x > 48), FOLD(MAX, 0, GROUP_ITEMS) > 48)                                  \
    X(work_group_all(x > -48), FOLD(MIN, 0, GROUP_ITEMS) > -48)                                \
    X(sub_group_reduce_add((half)x), FOLD(ADD, first, end))                                    \
    X(sub_group_reduce_max((char)x), FOLD(MAX, first, end))                                    \
    X(sub_group_reduce_min((uint)x + 100), FOLD(MIN, first, end) + 100)                        \
    X(sub_group_scan_inclusive_add((short)x), FOLD(ADD, first, i + 1))                         \
    X(sub_group_scan_exclusive_max(x), FOLD(MAX, first, i))                                    \
    X(sub_group_broadcast((long)x, 3), AT(first + 3))                                          \
    X(sub_group_any(x > 40), FOLD(MAX, first, end) > 40)                                       \
    X(sub_group_all(x > -40), FOLD(MIN, first, end) > -40)                                     \
    X(sub_group_shuffle((double)x, x & 3), AT(first + (AT(i) & 3)))                            \
    X(sub_group_shuffle_xor((float)x, 2), AT(i ^ 2))                                           \
    X(sub_group_shuffle_up(x, 2) * (lane >= 2), lane >= 2 ? AT(i - 2) : 0)                     \
    X(sub_group_shuffle_down(x, 1) * (lane % 4 < 3), lane % 4 < 3 ? AT(i + 1) : 0)             \
    X(intel_sub_group_shuffle_up(x, -x, 1) * whole, (lane ? -AT(i - 1) : AT(end - 1)) * whole) \
    X(intel_sub_group_shuffle_down(x, -x, 3) * whole,                                          \
      (i + 3 < end ? AT(i + 3) : -AT(first + (lane + 3) % lanes)) * whole)                     \
    X(get_sub_group_le_mask().x, (2L << lane) - 1)                                             \
    X(get_sub_group_gt_mask().x, (1L << (end - first)) - (2L << lane))

/* Only the items for which this holds take part in the next ones. */
#define IS_ACTIVE(x) ((x) % 3 != 0)

#define PARTIAL_OPERATIONS(X)                                                             \
    X(sub_group_elect(), FOLD(BALLOT, first, i) == 0)                                     \
    X(sub_group_ballot(1).x, FOLD(BALLOT, first, end))                                    \
    X(sub_group_ballot_exclusive_scan(sub_group_ballot(1)),                               \
      __builtin_popcountl(FOLD(BALLOT, first, i)))                                        \
    X(sub_group_ballot_bit_count(sub_group_ballot(1)),                                    \
      __builtin_popcountl(FOLD(BALLOT, first, end)))                                      \
    X(sub_group_ballot_find_msb(sub_group_ballot(1)),                                     \
      63 - __builtin_clzl(FOLD(BALLOT, first, end)))                                      \
    X(sub_group_inverse_ballot((uint4)0x55555555), lane % 2 == 0)                         \
    X(sub_group_broadcast_first(x), AT(first + __builtin_ctzl(FOLD(BALLOT, first, end)))) \
    X(sub_group_non_uniform_any(x > 30), FOLD(MAX, first, end) > 30)                      \
    X(sub_group_non_uniform_all_equal(x / 45),                                            \
      FOLD(MIN, first, end) / 45 == FOLD(MAX, first, end) / 45)                           \
    X(sub_group_non_uniform_reduce_add(x), FOLD(ADD, first, end))                         \
    X(sub_group_non_uniform_reduce_xor(x), FOLD(XOR, first, end))                         \
    X(sub_group_non_uniform_scan_inclusive_min((float)x), FOLD(MIN, first, i + 1))        \
    X(sub_group_non_uniform_scan_exclusive_mul(x), FOLD(MUL, first, i))                   \
    X(sub_group_non_uniform_scan_exclusive_and(x), FOLD(AND, first, i))                   \
    X(sub_group_non_uniform_reduce_logical_or(x < -30), FOLD(MIN, first, end) < -30)      \
    X(sub_group_clustered_reduce_add(x, 4), FOLD(ADD, i & ~3, (i & ~3) + 4))
