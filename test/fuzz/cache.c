/* The input is taken for a whole cache file; then for the code in one, so that it gets past the
 * checksum to the loader; and last its hash chooses some damage to that file, which must be a miss.
 */
#include "backends/native_cpu/object.h"
#include "compiler/cpu_abi.h"
#include "support/disk_cache.h"
#include "test/fuzz/target.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const us_cache_key key;
static char folder[] = "/dev/shm/understudy-fuzz-XXXXXX", shard[64], entry[128];

static void remove_cache(void)
{
    unlink(entry);
    rmdir(shard);
    rmdir(folder);
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *argc, __attribute__((unused)) char ***argv)
{
    REQUIRE(mkdtemp(folder) && setenv("UNDERSTUDY_CACHE_DIR", folder, true) == 0);
    REQUIRE(atexit(remove_cache) == 0);
    (void)snprintf(shard, sizeof shard, "%s/code-00", folder);
    (void)snprintf(entry, sizeof entry, "%s/%032d", shard, 0);
    us_cache_store(key, (us_bytes){"-", 1});
    REQUIRE(access(entry, W_OK) == 0);
    return 0;
}

/* Returns whether there was a hit, which must then be `expected`. */
static bool loads(us_bytes expected)
{
    void *data;
    size_t size;
    if (!us_cache_load(key, &data, &size))
        return false;
    REQUIRE(size == expected.size && memcmp(data, expected.data, size) == 0);
    free(data);
    return true;
}

static void try_as_file(us_bytes input)
{
    enum { HEADER_BYTES = 32 };
    int file = open(entry, O_WRONLY | O_CLOEXEC);
    REQUIRE(write(file, input.data, input.size) == (ssize_t)input.size);
    REQUIRE(ftruncate(file, (off_t)input.size) == 0 && close(file) == 0);
    size_t header = input.size < HEADER_BYTES ? input.size : HEADER_BYTES;
    loads((us_bytes){(const char *)input.data + header, input.size - header});
}

static void *resolve(const char *name)
{
    static char anything;
    return name[0] == 'u' ? &anything : NULL;
}

static void try_as_code(us_bytes input)
{
    us_cache_store(key, input);
    REQUIRE(loads(input) == (input.size > 0));
    us_log log = {0};
    us_object *object = us_object_load(input, "kernel", resolve, &log);
    REQUIRE(object || log.text);
    size_t size = 0;
    const char *traits = object ? us_object_symbol(object, US_CPU_TRAITS, &size) : NULL;
    if (traits) {
        us_bytes extent = us_object_extent(object);
        size_t offset = traits - (const char *)extent.data;
        REQUIRE(offset <= extent.size && size <= extent.size - offset);
    }
    us_object_unload(object);
    us_log_free(&log);
}

static void try_damage(us_bytes input)
{
    uint32_t choice[4];
    memcpy(choice, us_cache_key_of(&input, 1).bytes, sizeof choice);
    int file = open(entry, O_RDWR | O_CLOEXEC);
    REQUIRE(file >= 0);
    off_t size = lseek(file, 0, SEEK_END), place = choice[0] % size;
    if (choice[1] % 2) {
        REQUIRE(ftruncate(file, choice[2] % 2 ? place : size + 1 + place) == 0);
    } else {
        uint8_t byte;
        REQUIRE(pread(file, &byte, 1, place) == 1);
        byte ^= 1 + choice[3] % UINT8_MAX;
        REQUIRE(pwrite(file, &byte, 1, place) == 1);
    }
    close(file);
    REQUIRE(!loads(input));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    us_bytes input = {data, size};
    try_as_file(input);
    try_as_code(input);
    try_damage(input);
    return 0;
}
