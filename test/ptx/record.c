/* Runs the table through libcuda.so.1, and prints what recorded.txt holds. With an argument, it
 * also writes every result to that file, to look into a digest that differs. */
#include "test/ptx/table.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void *driver;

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

static void run_table(size_t count, uint64_t *results, size_t size)
{
    enum { BLOCK = 128 };
    size_t operand_bytes;
    const uint64_t *operands = table_operands(&operand_bytes);
    uint64_t out, in;
    void *context, *module, *function;
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuModuleLoadData, (void **, const void *), &module, table_ptx());
    CALL(cuMemAlloc_v2, (uint64_t *, size_t), &out, size);
    CALL(cuMemAlloc_v2, (uint64_t *, size_t), &in, operand_bytes);
    CALL(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), out, results, size);
    CALL(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), in, operands, operand_bytes);
    for (size_t kernel = 0; kernel * TABLE_ROWS_PER_KERNEL < count; kernel++) {
        char name[32];
        (void)snprintf(name, sizeof name, "table%zu", kernel);
        CALL(cuModuleGetFunction, (void **, void *, const char *), &function, module, name);
        CALL(cuLaunchKernel,
             (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
              void **, void **),
             function, TABLE_THREADS / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL, (void *[]){&out, &in},
             NULL);
    }
    CALL(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), results, out, size);
}

int main(int argc, char **argv)
{
    size_t count;
    const table_row *rows = table_rows(&count);
    size_t size = count * TABLE_THREADS * sizeof(uint64_t);
    uint64_t *results = calloc(1, size);
    char device[256];
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    check("calloc", !results);
    CALL(cuInit, (unsigned), 0);
    CALL(cuDeviceGetName, (char *, int, int), device, (int)sizeof device, 0);
    run_table(count, results, size);

    printf("version 1, recorded on %s\n", device);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *values = results + i * TABLE_THREADS;
        printf("%s\t", rows[i].text);
        if (rows[i].tolerance == 0)
            printf("%016" PRIx64, table_digest(&rows[i], values));
        for (int j = 0; rows[i].tolerance != 0 && j < TABLE_APPROXIMATE_VALUES; j++)
            printf("%s%" PRIx64, j ? " " : "", values[j]);
        printf("\n");
    }
    FILE *all = argc > 1 ? fopen(argv[1], "wb") : NULL;
    check("writing the results",
          argc > 1 && (!all || fwrite(results, size, 1, all) != 1 || fclose(all)));
    free(results);
    return 0;
}
