/* The cache is FOLDER/code-NN/KEY. Each of the shards NN keeps to its share of the limit, so a
 * store looks at one small directory, and no index or lock is shared between processes. */
#include "support/disk_cache.h"

#include "support/options.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SHARDS = 32,
    DEFAULT_LIMIT_MB = 512,
    KEY_DIGITS = 2 * sizeof(us_cache_key),
    NAME_SIZE = KEY_DIGITS + 32,
    TOUCH_AFTER_SECONDS = 600, /* spares most hits a write to the disk */
};

static const char magic[8] = "USCODE1";

typedef struct {
    char magic[8];
    us_cache_key key;
    uint64_t checksum;
} entry_header;

typedef struct {
    char name[NAME_SIZE];
    struct timespec used;
    uint64_t bytes;
} cached_file;

typedef struct {
    cached_file *files;
    size_t count;
    uint64_t bytes;
} listing;

us_cache_key us_cache_key_of(const us_bytes *parts, size_t count)
{
    XXH128_hash_t chain[2] = {0};
    for (size_t i = 0; i < count; i++) {
        chain[1] = XXH3_128bits(parts[i].data, parts[i].size);
        chain[0] = XXH3_128bits(chain, sizeof chain);
    }
    us_cache_key key;
    memcpy(&key, &chain[0], sizeof key);
    return key;
}

static uint64_t limit_bytes(void)
{
    return us_option_number(US_OPTION_CACHE_MAX_MB, DEFAULT_LIMIT_MB) << 20;
}

/* Returns 0 or an errno value. Leaves room for a shard's name. */
static int find_folder(char path[PATH_MAX])
{
    const char *chosen = us_option_text(US_OPTION_CACHE_DIR);
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    int length;
    if (chosen)
        length = snprintf(path, PATH_MAX, "%s", chosen);
    else if (xdg && *xdg == '/')
        length = snprintf(path, PATH_MAX, "%s/understudy", xdg);
    else if (home && *home)
        length = snprintf(path, PATH_MAX, "%s/.cache/understudy", home);
    else
        return ENOENT;
    return length < PATH_MAX - NAME_SIZE ? 0 : ENAMETOOLONG;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

/* Entries are code that we run, so nobody else may have been able to write them. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Returns a descriptor, or -1 with errno set. */
static int open_shard(unsigned shard, bool create)
{
    char path[PATH_MAX];
    int error = find_folder(path);
    if (error) {
        errno = error;
        return -1;
    }
    snprintf(path + strlen(path), NAME_SIZE, "/code-%02u", shard);

    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int folder = open(path, flags);
    if (folder < 0 && errno == ENOENT && create) {
        make_folders(path);
        folder = open(path, flags);
    }
    return folder;
}

static void name_entry(us_cache_key key, char name[NAME_SIZE])
{
    for (size_t i = 0; i < sizeof key; i++)
        snprintf(name + 2 * i, 3, "%02x", key.bytes[i]);
}

static bool read_entry(int file, us_cache_key key, void **data, size_t *size)
{
    struct stat status;
    entry_header header;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        status.st_size <= (off_t)sizeof header || (uint64_t)status.st_size > limit_bytes())
        return false;

    size_t length = status.st_size - sizeof header;
    void *contents = malloc(length);
    struct iovec parts[] = {{&header, sizeof header}, {contents, length}};
    if (!contents || readv(file, parts, 2) != status.st_size ||
        memcmp(header.magic, magic, sizeof magic) != 0 ||
        memcmp(&header.key, &key, sizeof key) != 0 ||
        header.checksum != XXH3_64bits(contents, length)) {
        free(contents);
        return false;
    }
    if (time(NULL) - status.st_mtime > TOUCH_AFTER_SECONDS)
        futimens(file, NULL);
    *data = contents;
    *size = length;
    return true;
}

bool us_cache_load(us_cache_key key, void **data, size_t *size)
{
    int shard = open_shard(key.bytes[0] % SHARDS, false);
    if (shard < 0)
        return false;
    char name[NAME_SIZE];
    name_entry(key, name);
    /* Without O_NONBLOCK, a pipe in an entry's place would hang us. */
    int file = openat(shard, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(shard);
    if (file < 0)
        return false;
    bool found = read_entry(file, key, data, size);
    close(file);
    return found;
}

/* An entry, or what a killed writer left of one. */
static int has_our_name(const struct dirent *file)
{
    const char *name = file->d_name;
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && strlen(name) < NAME_SIZE &&
           (!name[KEY_DIGITS] || strncmp(name + KEY_DIGITS, ".new-", 5) == 0);
}

/* Returns 0 or an errno value. The caller frees out->files either way. */
static int list_shard(int shard, listing *out)
{
    *out = (listing){0};
    struct dirent **names;
    int count = scandirat(shard, ".", &names, has_our_name, NULL);
    if (count < 0)
        return errno;

    out->files = calloc(count + 1, sizeof *out->files);
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (out->files && fstatat(shard, names[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !S_ISDIR(status.st_mode)) {
            cached_file *file = &out->files[out->count++];
            *file = (cached_file){.used = status.st_mtim, .bytes = status.st_size};
            memcpy(file->name, names[i]->d_name, strlen(names[i]->d_name));
            out->bytes += file->bytes;
        }
        free(names[i]);
    }
    free((void *)names);
    return out->files ? 0 : ENOMEM;
}

static int oldest_first(const void *left, const void *right)
{
    struct timespec a = ((const cached_file *)left)->used, b = ((const cached_file *)right)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static void shrink_shard(int shard, uint64_t limit)
{
    listing list;
    if (list_shard(shard, &list) == 0 && list.bytes > limit) {
        qsort(list.files, list.count, sizeof *list.files, oldest_first);
        for (size_t i = 0; i < list.count && list.bytes > limit; i++) {
            unlinkat(shard, list.files[i].name, 0);
            list.bytes -= list.files[i].bytes;
        }
    }
    free(list.files);
}

/* No fsync: an entry that a power cut has torn fails its checksum. */
static void write_entry(int shard, us_cache_key key, us_bytes data)
{
    char name[NAME_SIZE], draft[NAME_SIZE];
    name_entry(key, name);
    snprintf(draft, sizeof draft, "%.*s.new-%08x%08x", KEY_DIGITS, name, arc4random(),
             arc4random());
    int file = openat(shard, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return;

    entry_header header = {.key = key, .checksum = XXH3_64bits(data.data, data.size)};
    memcpy(header.magic, magic, sizeof magic);
    struct iovec parts[] = {{&header, sizeof header}, {(void *)data.data, data.size}};
    bool whole = writev(file, parts, 2) == (ssize_t)(sizeof header + data.size);
    if (close(file) != 0 || !whole || renameat(shard, draft, shard, name) != 0)
        unlinkat(shard, draft, 0);
}

void us_cache_store(us_cache_key key, us_bytes data)
{
    uint64_t share = limit_bytes() / SHARDS, bytes = sizeof(entry_header) + data.size;
    struct rlimit file_size; /* a write past it would raise SIGXFSZ */
    if (bytes > share || getrlimit(RLIMIT_FSIZE, &file_size) != 0 || bytes > file_size.rlim_cur)
        return;
    int shard = open_shard(key.bytes[0] % SHARDS, true);
    if (shard < 0)
        return;
    struct stat status;
    if (fstat(shard, &status) == 0 && is_private(&status)) {
        shrink_shard(shard, share - bytes);
        write_entry(shard, key, data);
    }
    close(shard);
}

static int visit_shard(int shard, bool remove, us_cache_usage *usage)
{
    listing list;
    int error = list_shard(shard, &list);
    for (size_t i = 0; i < list.count && !error; i++) {
        if (remove && unlinkat(shard, list.files[i].name, 0) != 0 && errno != ENOENT) {
            error = errno;
        } else {
            usage->entries += !list.files[i].name[KEY_DIGITS];
            usage->bytes += list.files[i].bytes;
        }
    }
    free(list.files);
    return error;
}

static int visit_cache(bool remove, us_cache_usage *usage)
{
    *usage = (us_cache_usage){.limit_bytes = limit_bytes()};
    int error = find_folder(usage->directory);
    for (unsigned i = 0; i < SHARDS && !error; i++) {
        int shard = open_shard(i, false);
        if (shard < 0) {
            error = errno == ENOENT ? 0 : errno;
            continue;
        }
        error = visit_shard(shard, remove, usage);
        close(shard);
    }
    return error;
}

int us_cache_measure(us_cache_usage *out)
{
    return visit_cache(false, out);
}

int us_cache_clear(us_cache_usage *removed)
{
    return visit_cache(true, removed);
}
