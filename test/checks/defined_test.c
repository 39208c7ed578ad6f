/* Seeded random copies and fills, against one flag for each byte. */
#include "simulator/kernel/checks.h"
#include "simulator/kernel/defined.h"
#include "test/common/unit.h"
#include "test/simulator/random.h"

#include <stdlib.h>
#include <string.h>

enum { SEEDS = 200, STEPS = 12, BLOCKS = 3, BYTES = 3 * US_PAGE + 77, WRITTEN = 0x11 };

static void expect_block(us_allocation *block, const bool *defined)
{
    for (uint64_t at = 0; at < BYTES; at++) {
        assert_int_equal(us_shadows_read(us_shadows_of(block), at, 1), defined[at]);
        /* Poison replaces zeros, and never what was written. */
        assert_int_not_equal(block->alias[at], 0);
        assert_int_equal(block->alias[at] == WRITTEN, defined[at]);
    }
}

static void copies_carry_definedness(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint8_t data[BLOCKS][BYTES] = {0};
        bool defined[BLOCKS][BYTES] = {0};
        us_allocation blocks[BLOCKS];
        for (unsigned i = 0; i < BLOCKS; i++)
            blocks[i] = (us_allocation){.size = BYTES, .alias = data[i]};
        random_state = (uint64_t)seed << 32;
        us_checks_fill(&blocks[0], 0, BYTES);
        memset(data[0], WRITTEN, BYTES);
        memset(defined[0], true, BYTES);
        for (unsigned step = 0; step < STEPS; step++) {
            uint64_t size = 1 + below(below(2) ? BYTES : 100), to = below(BLOCKS);
            uint64_t from = (to + 1 + below(BLOCKS - 1)) % BLOCKS;
            uint64_t to_offset = below(BYTES - size + 1), from_offset = below(BYTES - size + 1);
            if (below(3)) {
                us_checks_copy(&blocks[to], to_offset, &blocks[from], from_offset, size);
                memcpy(&data[to][to_offset], &data[from][from_offset], size);
                memcpy(&defined[to][to_offset], &defined[from][from_offset], size);
            } else {
                us_checks_fill(&blocks[to], to_offset, size);
                memset(&data[to][to_offset], WRITTEN, size);
                memset(&defined[to][to_offset], true, size);
            }
            assert_int_equal(us_shadows_survey(us_shadows_of(&blocks[to])),
                             !memchr(defined[to], false, BYTES));
        }
        for (unsigned i = 0; i < BLOCKS; i++) {
            expect_block(&blocks[i], defined[i]);
            us_checks_release(&blocks[i]);
        }
    }
}

static void what_the_host_can_write_stays_defined(void **state)
{
    (void)state;
    uint8_t device_data[8] = {0}, shared_data[8] = {0};
    us_allocation device = {.size = 8, .alias = device_data};
    us_allocation shared = {.size = 8, .alias = shared_data, .starts_defined = true};
    us_checks_copy(&shared, 0, &device, 0, 8);
    us_checks_copy(&device, 2, &shared, 0, 4);
    assert_int_equal(us_shadows_read(us_shadows_of(&device), 0, 8), 0x3c);
    us_checks_release(&device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_carry_definedness),
        cmocka_unit_test(what_the_host_can_write_stays_defined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
