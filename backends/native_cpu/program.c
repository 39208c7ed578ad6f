#include "backends/native_cpu/program.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct kernel_node {
    us_jit_kernel *kernel;
    struct kernel_node *next;
} kernel_node;

struct us_cpu_program {
    us_module *module;
    pthread_mutex_t lock;
    uint32_t kernel_count;
    kernel_node *kernels[]; /* by index */
};

static ur_result_t out_of_memory(us_log *log)
{
    us_log_add(log, "no memory for the program");
    return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

ur_result_t us_cpu_program_create(const us_build *build, us_log *log, us_cpu_program **out)
{
    *out = NULL;
    us_module *module;
    ur_result_t result = us_module_create(build, log, &module);
    if (result != UR_RESULT_SUCCESS)
        return result;

    uint32_t count = us_module_kernel_count(module);
    us_cpu_program *program = calloc(1, sizeof *program + count * sizeof(kernel_node *));
    if (!program) {
        us_module_destroy(module);
        return out_of_memory(log);
    }
    program->module = module;
    program->kernel_count = count;
    pthread_mutex_init(&program->lock, NULL);
    *out = program;
    return UR_RESULT_SUCCESS;
}

void us_cpu_program_destroy(us_cpu_program *program)
{
    if (!program)
        return;
    for (uint32_t i = 0; i < program->kernel_count; i++) {
        for (kernel_node *node = program->kernels[i], *next; node; node = next) {
            next = node->next;
            us_jit_kernel_destroy(node->kernel);
            free(node);
        }
    }
    us_module_destroy(program->module);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

us_module *us_cpu_program_module(us_cpu_program *program)
{
    return program->module;
}

static ur_result_t find_or_add(us_cpu_program *program, uint32_t index,
                               const us_cpu_settings *settings, us_log *log, us_jit_kernel **out)
{
    for (kernel_node *node = program->kernels[index]; node; node = node->next) {
        const us_cpu_settings *has = us_jit_kernel_settings(node->kernel);
        if (has->checks == settings->checks && has->sub_group_size == settings->sub_group_size) {
            *out = node->kernel;
            return UR_RESULT_SUCCESS;
        }
    }
    kernel_node *node = malloc(sizeof *node);
    if (!node)
        return out_of_memory(log);
    ur_result_t result = us_jit_kernel_create(program->module, index, settings, log, out);
    if (result != UR_RESULT_SUCCESS) {
        free(node);
        return result;
    }
    *node = (kernel_node){*out, program->kernels[index]};
    program->kernels[index] = node;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cpu_program_kernel(us_cpu_program *program, uint32_t index,
                                  const us_cpu_settings *settings, us_log *log, us_jit_kernel **out)
{
    *out = NULL;
    if (index >= program->kernel_count) {
        us_log_add(log, "there is no kernel %u", index);
        return UR_RESULT_ERROR_INVALID_KERNEL;
    }
    pthread_mutex_lock(&program->lock);
    ur_result_t result = find_or_add(program, index, settings, log, out);
    pthread_mutex_unlock(&program->lock);
    return result;
}
