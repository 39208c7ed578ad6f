/* ptx_record [FILE.ptx...]: runs the table through libcuda.so.1 and prints what recorded.txt holds,
 * or the cases in those files and what cases/recorded.txt holds. Every result also goes to
 * descriptor 3, if that is open, to look into a digest that differs. */
#include "test/common/files.h"
#include "test/ptx/cases.h"
#include "test/ptx/table.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DETAILS = 3 };

static void *driver;
static bool has_details;

static void *find(const char *name)
{
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function) {
        (void)fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return function;
}

static void check(const char *name, int result)
{
    if (result) {
        (void)fprintf(stderr, "%s gave %d\n", name, result);
        exit(1);
    }
}

/* Each call states its parameters, so that the toolkit's header is not needed. */
#define CALL(name, parameters, ...) check(#name, ((int(*) parameters)find(#name))(__VA_ARGS__))

#define SHAPE void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *

static uint64_t upload(const void *data, size_t size)
{
    uint64_t memory;
    CALL(cuMemAlloc_v2, (uint64_t *, size_t), &memory, size);
    CALL(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), memory, data, size);
    return memory;
}

static void download(void *data, uint64_t memory, size_t size)
{
    CALL(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), data, memory, size);
    check("write", has_details && write(DETAILS, data, size) != (ssize_t)size);
}

static void launch(void *module, const ptx_case *kernel, unsigned blocks, uint64_t first,
                   uint64_t second)
{
    void *function, *arguments[] = {&first, &second};
    CALL(cuModuleGetFunction, (void **, void *, const char *), &function, module, kernel->name);
    if (kernel->cooperative)
        CALL(cuLaunchCooperativeKernel, (SHAPE, void **), function, blocks, 1, 1, kernel->block[0],
             kernel->block[1], 1, 0, NULL, arguments);
    else
        CALL(cuLaunchKernel, (SHAPE, void **, void **), function, blocks, 1, 1, kernel->block[0],
             kernel->block[1], 1, 0, NULL, arguments, NULL);
}

static void *load(const char *text)
{
    void *module;
    CALL(cuModuleLoadData, (void **, const void *), &module, text);
    return module;
}

static void record_table(void)
{
    size_t count, operand_bytes;
    const table_row *rows = table_rows(&count);
    const uint64_t *operands = table_operands(&operand_bytes);
    size_t size = count * TABLE_THREADS * sizeof(uint64_t);
    uint64_t *results = calloc(1, size);
    check("calloc", !results);
    uint64_t out = upload(results, size), in = upload(operands, operand_bytes);
    void *module = load(table_ptx());
    for (size_t i = 0; i * TABLE_ROWS_PER_KERNEL < count; i++) {
        ptx_case kernel = {.block = {128, 1}};
        (void)snprintf(kernel.name, sizeof kernel.name, "table%zu", i);
        launch(module, &kernel, TABLE_THREADS / kernel.block[0], out, in);
    }
    download(results, out, size);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *values = results + i * TABLE_THREADS;
        printf("%s\t", rows[i].text);
        if (rows[i].tolerance == 0)
            printf("%016" PRIx64, table_digest(&rows[i], values));
        for (int j = 0; rows[i].tolerance != 0 && j < TABLE_APPROXIMATE_VALUES; j++)
            printf("%s%" PRIx64, j ? " " : "", values[j]);
        printf("\n");
    }
    free(results);
}

static void record_cases(const char *path)
{
    static uint32_t in[CASE_WORDS], out[CASE_WORDS];
    char *text = (char *)read_whole_file(path).data;
    void *module = load(text);
    ptx_case kernel;
    for (const char *rest = text; case_next(&rest, &kernel);) {
        case_prepare(in, out);
        uint64_t results = upload(out, sizeof out);
        launch(module, &kernel, CASE_BLOCKS, upload(in, sizeof in), results);
        download(out, results, sizeof out);
        printf("%s\t%016" PRIx64 "\n", kernel.name, case_digest(out));
        check("fflush", fflush(stdout));
    }
    free(text);
}

int main(int argc, char **argv)
{
    char device[256];
    void *context;
    has_details = fcntl(DETAILS, F_GETFD) >= 0;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CALL(cuInit, (unsigned), 0);
    CALL(cuDeviceGetName, (char *, int, int), device, (int)sizeof device, 0);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    CALL(cuCtxSetCurrent, (void *), context);
    printf("version 1, recorded on %s\n", device);
    if (argc == 1)
        record_table();
    for (int i = 1; i < argc; i++)
        record_cases(argv[i]);
    return 0;
}
