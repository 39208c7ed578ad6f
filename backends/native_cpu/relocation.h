/* relocation.h: the processor-specific part of loading an ELF object, for the relocations that
 * LLVM emits in the small position-independent code model. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Each symbol has a link: a stub that jumps to it from anywhere, and its entry of the GOT. */
typedef struct {
    uint8_t stub[8];
    uint64_t address;
} us_symbol_link;

typedef struct {
    uint32_t type;
    uint8_t *bytes;        /* to patch */
    size_t room;           /* from there to the end of the section */
    uint64_t place;        /* their address when the code runs */
    uint64_t symbol, link; /* the addresses of the symbol and of its us_symbol_link */
    int64_t addend;
} us_relocation;

typedef struct {
    uint16_t elf_machine;
    uint8_t stub[8];
    const char *(*relocate)(const us_relocation *relocation); /* NULL, or what is wrong */
} us_architecture;

extern const us_architecture us_x86_64, us_aarch64;
