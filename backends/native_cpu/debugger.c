#include "backends/native_cpu/debugger.h"

#include "backends/native_cpu/switches.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The layouts and the two names are gdb's JIT interface. They are protected, so that they outlive
 * `strip` and are never confused with another JIT's. */
struct us_debug_entry {
    us_debug_entry *next, *previous;
    const uint8_t *image;
    uint64_t size;
};

enum { JIT_REGISTER = 1, JIT_UNREGISTER = 2 };

__attribute__((visibility("protected"))) struct {
    uint32_t version, action;
    us_debug_entry *subject, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((visibility("protected"), noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory"); /* gdb's breakpoint */
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void unlock_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

static void watch_fork(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

static void notify(uint32_t action, us_debug_entry *entry)
{
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.subject = entry;
    __jit_debug_register_code();
}

static bool is_exported_function(const Elf64_Sym *symbol)
{
    return symbol->st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
}

static void extend_perf_map(const us_elf *elf, const char *label)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    for (size_t i = 0; i < elf->symbol_count; i++) {
        const Elf64_Sym *symbol = &elf->symbols[i];
        const Elf64_Shdr *home = us_elf_home(elf, symbol);
        if (home && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            dprintf(file, "%" PRIx64 " %" PRIx64 " %.*s\n", home->sh_addr + symbol->st_value,
                    symbol->st_size, (int)strcspn(label, "\n"), label);
    }
    close(file);
}

/* A copy of the object, followed by a new string table that ends with the label. */
static us_debug_entry *labelled_copy(const us_elf *elf, const char *label)
{
    size_t old_names = elf->names->sh_size, new_names = old_names + strlen(label) + 1;
    us_debug_entry *entry = malloc(sizeof *entry + elf->size + new_names);
    if (!entry)
        return NULL;
    uint8_t *image = (uint8_t *)(entry + 1);
    *entry = (us_debug_entry){.image = image, .size = elf->size + new_names};
    memcpy(image, elf->bytes, elf->size);
    memcpy(image + elf->size, elf->bytes + elf->names->sh_offset, old_names);
    memcpy(image + elf->size + old_names, label, new_names - old_names);

    Elf64_Shdr *names = (Elf64_Shdr *)(image + ((uint8_t *)elf->names - elf->bytes));
    names->sh_offset = elf->size;
    names->sh_size = new_names;
    Elf64_Sym *symbols = (Elf64_Sym *)(image + ((uint8_t *)elf->symbols - elf->bytes));
    for (size_t i = 0; i < elf->symbol_count; i++)
        if (is_exported_function(&symbols[i]))
            symbols[i].st_name = old_names;
    return entry;
}

us_debug_entry *us_debugger_add(const us_elf *elf, const char *label)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
    if (us_cpu_switches_get()->perf_map)
        extend_perf_map(elf, label);
    us_debug_entry *entry = labelled_copy(elf, label);
    if (!entry)
        return NULL;

    pthread_mutex_lock(&lock);
    entry->next = __jit_debug_descriptor.first;
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    notify(JIT_REGISTER, entry);
    pthread_mutex_unlock(&lock);
    return entry;
}

void us_debugger_remove(us_debug_entry *entry)
{
    if (!entry)
        return;
    pthread_mutex_lock(&lock);
    *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    notify(JIT_UNREGISTER, entry);
    pthread_mutex_unlock(&lock);
    free(entry);
}

bool us_debugger_is_attached(void)
{
    static const char field[] = "TracerPid:\t";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return false;
    char line[128];
    bool found = false;
    while (!found && fgets(line, sizeof line, status))
        found = strncmp(line, field, sizeof field - 1) == 0;
    fclose(status);
    return found && line[sizeof field - 1] != '0';
}
