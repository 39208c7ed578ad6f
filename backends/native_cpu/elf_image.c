#include "backends/native_cpu/elf_image.h"

#include <stdlib.h>
#include <string.h>

static const char damaged[] = "it is damaged";

static bool holds(uint64_t whole, uint64_t offset, uint64_t size)
{
    return offset <= whole && size <= whole - offset;
}

static const char *find_sections(us_elf *elf, uint16_t machine)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf->bytes;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_type != ET_REL)
        return "it is not a 64-bit ELF relocatable object";
    if (header->e_machine != machine)
        return "it is for another kind of processor";
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff % 8 ||
        !holds(elf->size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return damaged;

    elf->sections = (Elf64_Shdr *)(elf->bytes + header->e_shoff);
    elf->section_count = header->e_shnum;
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        bool is_table = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_RELA;
        if ((section->sh_type != SHT_NOBITS &&
             !holds(elf->size, section->sh_offset, section->sh_size)) ||
            (is_table && (section->sh_offset % 8 || section->sh_link >= elf->section_count)) ||
            (section->sh_type == SHT_RELA && section->sh_info >= elf->section_count))
            return damaged;
        if (section->sh_type == SHT_SYMTAB) {
            elf->symbols = (Elf64_Sym *)(elf->bytes + section->sh_offset);
            elf->symbol_count = section->sh_size / sizeof(Elf64_Sym);
            elf->names = &elf->sections[section->sh_link];
        }
    }
    return NULL;
}

static const char *check_symbols(const us_elf *elf)
{
    const Elf64_Shdr *names = elf->names;
    if (!names || names->sh_type != SHT_STRTAB || !names->sh_size ||
        elf->bytes[names->sh_offset + names->sh_size - 1] != '\0')
        return damaged;
    for (size_t i = 0; i < elf->symbol_count; i++) {
        const Elf64_Sym *symbol = &elf->symbols[i];
        if (symbol->st_name >= names->sh_size ||
            (symbol->st_shndx >= elf->section_count && symbol->st_shndx != SHN_ABS))
            return damaged;
        const Elf64_Shdr *home = us_elf_home(elf, symbol);
        if (home && !holds(home->sh_size, symbol->st_value, symbol->st_size))
            return damaged;
    }
    return NULL;
}

const char *us_elf_open(us_bytes image, uint16_t machine, us_elf *out)
{
    *out = (us_elf){0};
    if (image.size < sizeof(Elf64_Ehdr))
        return damaged;
    out->bytes = malloc(image.size);
    if (!out->bytes)
        return "there is no memory for it";
    memcpy(out->bytes, image.data, image.size);
    out->size = image.size;

    const char *problem = find_sections(out, machine);
    return problem ? problem : check_symbols(out);
}

const char *us_elf_name(const us_elf *elf, const Elf64_Sym *symbol)
{
    return (const char *)elf->bytes + elf->names->sh_offset + symbol->st_name;
}

const Elf64_Shdr *us_elf_home(const us_elf *elf, const Elf64_Sym *symbol)
{
    bool defined = symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS;
    return defined ? &elf->sections[symbol->st_shndx] : NULL;
}
