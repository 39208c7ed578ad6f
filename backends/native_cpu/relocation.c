#include "backends/native_cpu/relocation.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

static const char unknown_type[] = "its type is not supported";
static const char out_of_reach[] = "its target is out of reach";
static const char out_of_section[] = "it lies outside its section";

static bool fits(uint64_t value, unsigned bits)
{
    return (value + (UINT64_C(1) << (bits - 1))) >> bits == 0;
}

static const char *put(const us_relocation *r, uint64_t value, size_t size)
{
    if (size > r->room)
        return out_of_section;
    memcpy(r->bytes, &value, size);
    return NULL;
}

static const char *put_signed32(const us_relocation *r, uint64_t value)
{
    return fits(value, 32) ? put(r, value, 4) : out_of_reach;
}

static uint64_t got_entry(const us_relocation *r)
{
    return r->link + offsetof(us_symbol_link, address);
}

/* The distance to the symbol, or to its stub if that is too far for a branch of `bits`. */
static uint64_t branch_distance(const us_relocation *r, unsigned bits)
{
    uint64_t direct = r->symbol + r->addend - r->place;
    return fits(direct, bits) ? direct : r->link + r->addend - r->place;
}

static const char *relocate_x86_64(const us_relocation *r)
{
    uint64_t target = r->symbol + r->addend;
    switch (r->type) {
    case R_X86_64_NONE: return NULL;
    case R_X86_64_64: return put(r, target, 8);
    case R_X86_64_PC64: return put(r, target - r->place, 8);
    case R_X86_64_PC32: return put_signed32(r, target - r->place);
    case R_X86_64_PLT32: return put_signed32(r, branch_distance(r, 32));
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return put_signed32(r, got_entry(r) + r->addend - r->place);
    default: return unknown_type;
    }
}

/* Replaces `bits` bits of an instruction, from bit `at` up. */
static const char *put_field(const us_relocation *r, uint64_t value, unsigned at, unsigned bits)
{
    uint32_t instruction, mask = ((UINT32_C(1) << bits) - 1) << at;
    if (sizeof instruction > r->room)
        return out_of_section;
    memcpy(&instruction, r->bytes, sizeof instruction);
    return put(r, (instruction & ~mask) | (value << at & mask), sizeof instruction);
}

static const char *put_word_distance(const us_relocation *r, uint64_t distance, unsigned at,
                                     unsigned bits)
{
    return fits(distance, bits + 2) ? put_field(r, distance >> 2, at, bits) : out_of_reach;
}

/* The split immediate of ADR and ADRP. */
static const char *put_adr(const us_relocation *r, uint64_t value)
{
    if (!fits(value, 21))
        return out_of_reach;
    const char *problem = put_field(r, value, 29, 2);
    return problem ? problem : put_field(r, value >> 2, 5, 19);
}

static const char *put_page(const us_relocation *r, uint64_t target)
{
    return put_adr(r, (target >> 12) - (r->place >> 12));
}

static const char *put_page_offset(const us_relocation *r, uint64_t target, unsigned scale)
{
    return put_field(r, (target & 0xfff) >> scale, 10, 12);
}

static const char *relocate_aarch64(const us_relocation *r)
{
    uint64_t target = r->symbol + r->addend;
    switch (r->type) {
    case R_AARCH64_NONE: return NULL;
    case R_AARCH64_ABS64: return put(r, target, 8);
    case R_AARCH64_PREL64: return put(r, target - r->place, 8);
    case R_AARCH64_PREL32: return put_signed32(r, target - r->place);
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return put_word_distance(r, branch_distance(r, 28), 0, 26);
    case R_AARCH64_CONDBR19:
    case R_AARCH64_LD_PREL_LO19: return put_word_distance(r, target - r->place, 5, 19);
    case R_AARCH64_TSTBR14: return put_word_distance(r, target - r->place, 5, 14);
    case R_AARCH64_ADR_PREL_LO21: return put_adr(r, target - r->place);
    case R_AARCH64_ADR_PREL_PG_HI21: return put_page(r, target);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return put_page_offset(r, target, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return put_page_offset(r, target, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return put_page_offset(r, target, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return put_page_offset(r, target, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return put_page_offset(r, target, 4);
    /* An addend would belong in the entry, of which we have one for each symbol. */
    case R_AARCH64_ADR_GOT_PAGE: return r->addend ? unknown_type : put_page(r, got_entry(r));
    case R_AARCH64_LD64_GOT_LO12_NC:
        return r->addend ? unknown_type : put_page_offset(r, got_entry(r), 3);
    default: return unknown_type;
    }
}

const us_architecture us_x86_64 = {
    .elf_machine = EM_X86_64,
    .stub = {0xff, 0x25, 0x02, 0x00, 0x00, 0x00, 0x0f, 0x0b}, /* jmp *2(%rip); ud2 */
    .relocate = relocate_x86_64,
};

const us_architecture us_aarch64 = {
    .elf_machine = EM_AARCH64,
    .stub = {0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6}, /* ldr x16, .+8; br x16 */
    .relocate = relocate_aarch64,
};
