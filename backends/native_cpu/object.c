/* An object's memory is two runs of pages: the links, code and constants, which end up readable
 * and executable; then the variables, which stay writable. */
#include "backends/native_cpu/object.h"

#include "backends/native_cpu/debugger.h"
#include "backends/native_cpu/imports.h"
#include "backends/native_cpu/pages.h"
#include "backends/native_cpu/relocation.h"
#include "support/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
static const us_architecture *const host = &us_x86_64;
#else
static const us_architecture *const host = &us_aarch64;
#endif

enum { MAX_OBJECT_BYTES = 1 << 30 }; /* within reach of every relative address */

struct us_object {
    us_elf elf; /* with each loaded section's address in its sh_addr */
    uint8_t *memory;
    size_t code_bytes, total_bytes;
    us_debug_entry *debug_entry;
};

static bool refuse(us_log *log, const char *problem)
{
    us_log_add(log, "cannot load a kernel's code: %s", problem);
    return false;
}

/* Gives the sections of one run their offsets, and moves *end to the next free page. */
static bool place_sections(us_elf *elf, bool writable, size_t *end)
{
    size_t page = us_page_size();
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr *section = &elf->sections[i];
        if (!(section->sh_flags & SHF_ALLOC) || writable != !!(section->sh_flags & SHF_WRITE))
            continue;
        if (section->sh_addralign > page || section->sh_size > MAX_OBJECT_BYTES ||
            (section->sh_flags & SHF_TLS))
            return false;
        section->sh_addr = us_round_up(*end, us_max(section->sh_addralign, 1));
        *end = section->sh_addr + section->sh_size;
    }
    *end = us_round_up(*end, page);
    return *end <= MAX_OBJECT_BYTES;
}

static bool map_sections(us_object *object, us_log *log)
{
    us_elf *elf = &object->elf;
    object->code_bytes = elf->symbol_count * sizeof(us_symbol_link);
    bool placed = place_sections(elf, false, &object->code_bytes);
    object->total_bytes = object->code_bytes;
    if (!placed || !place_sections(elf, true, &object->total_bytes))
        return refuse(log, "a section is too large, too strictly aligned or thread-local");

    void *memory =
        mmap(NULL, object->total_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return refuse(log, strerror(errno));
    object->memory = memory;
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr *section = &elf->sections[i];
        if (!(section->sh_flags & SHF_ALLOC))
            continue;
        if (section->sh_type != SHT_NOBITS)
            memcpy(object->memory + section->sh_addr, elf->bytes + section->sh_offset,
                   section->sh_size);
        section->sh_addr += (uintptr_t)memory;
    }
    return true;
}

static us_symbol_link *links_of(const us_object *object)
{
    return (us_symbol_link *)object->memory;
}

static bool link_symbols(us_object *object, us_resolver *resolve, us_log *log)
{
    const us_elf *elf = &object->elf;
    for (size_t i = 1; i < elf->symbol_count; i++) {
        const Elf64_Sym *symbol = &elf->symbols[i];
        const Elf64_Shdr *home = us_elf_home(elf, symbol);
        us_symbol_link *link = &links_of(object)[i];
        memcpy(link->stub, host->stub, sizeof link->stub);
        link->address = (home ? home->sh_addr : 0) + symbol->st_value;
        if (symbol->st_shndx != SHN_UNDEF)
            continue;

        const char *name = us_elf_name(elf, symbol);
        void *address = resolve ? resolve(name) : NULL;
        if (!address)
            address = us_cpu_import(name, log);
        if (!address)
            return false;
        link->address = (uintptr_t)address;
    }
    return true;
}

static bool relocate_section(us_object *object, const Elf64_Shdr *table, us_log *log)
{
    const Elf64_Shdr *section = &object->elf.sections[table->sh_info];
    if (!(section->sh_flags & SHF_ALLOC))
        return true; /* debug information, which gdb relocates itself */

    const Elf64_Rela *entries = (const Elf64_Rela *)(object->elf.bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *entries; i++) {
        const Elf64_Rela *entry = &entries[i];
        if (ELF64_R_SYM(entry->r_info) >= object->elf.symbol_count ||
            entry->r_offset > section->sh_size)
            return refuse(log, "a relocation is damaged");
        const us_symbol_link *link = &links_of(object)[ELF64_R_SYM(entry->r_info)];
        uint64_t place = section->sh_addr + entry->r_offset;
        us_relocation relocation = {
            .type = ELF64_R_TYPE(entry->r_info),
            .bytes = object->memory + (place - (uintptr_t)object->memory),
            .room = section->sh_size - entry->r_offset,
            .place = place,
            .symbol = link->address,
            .link = (uintptr_t)link,
            .addend = entry->r_addend,
        };
        const char *problem = host->relocate(&relocation);
        if (problem) {
            us_log_add(log, "cannot load a kernel's code: relocation of type %u: %s",
                       relocation.type, problem);
            return false;
        }
    }
    return true;
}

static bool load(us_object *object, us_bytes image, us_resolver *resolve, us_log *log)
{
    us_elf *elf = &object->elf;
    const char *problem = us_elf_open(image, host->elf_machine, elf);
    if (problem)
        return refuse(log, problem);
    if (!map_sections(object, log) || !link_symbols(object, resolve, log))
        return false;
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].sh_type == SHT_RELA &&
            !relocate_section(object, &elf->sections[i], log))
            return false;

    __builtin___clear_cache((char *)object->memory, (char *)object->memory + object->code_bytes);
    if (mprotect(object->memory, object->code_bytes, PROT_READ | PROT_EXEC) != 0)
        return refuse(log, strerror(errno));
    return true;
}

us_object *us_object_load(us_bytes image, const char *label, us_resolver *resolve, us_log *log)
{
    us_object *object = calloc(1, sizeof *object);
    if (!object) {
        refuse(log, strerror(ENOMEM));
        return NULL;
    }
    if (!load(object, image, resolve, log)) {
        us_object_unload(object);
        return NULL;
    }
    object->debug_entry = us_debugger_add(&object->elf, label);
    return object;
}

void us_object_unload(us_object *object)
{
    if (!object)
        return;
    us_debugger_remove(object->debug_entry);
    if (object->memory)
        munmap(object->memory, object->total_bytes);
    free(object->elf.bytes);
    free(object);
}

void *us_object_symbol(const us_object *object, const char *name, size_t *size)
{
    const us_elf *elf = &object->elf;
    for (size_t i = 1; i < elf->symbol_count; i++) {
        const Elf64_Sym *symbol = &elf->symbols[i];
        const Elf64_Shdr *home = us_elf_home(elf, symbol);
        if (!home || !(home->sh_flags & SHF_ALLOC) || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
            strcmp(us_elf_name(elf, symbol), name) != 0)
            continue;
        if (size)
            *size = symbol->st_size;
        return object->memory + (links_of(object)[i].address - (uintptr_t)object->memory);
    }
    return NULL;
}

us_bytes us_object_extent(const us_object *object)
{
    return (us_bytes){object->memory, object->total_bytes};
}
