/* elf_image.h: a checked copy of an ELF relocatable object.
 *
 * After us_elf_open, every section lies inside the copy and is aligned for its table, every name
 * ends inside its string table, and every symbol's section exists. */
#pragma once
#include "support/program_info.h"

#include <elf.h>

typedef struct {
    uint8_t *bytes; /* the owner frees it */
    size_t size;
    Elf64_Shdr *sections, *names;
    Elf64_Sym *symbols;
    size_t section_count, symbol_count;
} us_elf;

/* Returns NULL, or what is wrong. */
const char *us_elf_open(us_bytes image, uint16_t machine, us_elf *out);

const char *us_elf_name(const us_elf *elf, const Elf64_Sym *symbol);
/* The section that the symbol is defined in; NULL if it is undefined or absolute. */
const Elf64_Shdr *us_elf_home(const us_elf *elf, const Elf64_Sym *symbol);
