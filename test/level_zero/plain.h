/* plain.h: scenarios that call Level Zero on the simulated driver, each in a process of its own.
 *
 * child.h runs them, after it has opened the driver, the context and the devices below. */
#pragma once
#include "test/simulator/child.h"

#include <level_zero/ze_api.h>
#include <stdbool.h>

#define GIVES(call, code) REQUIRE((call) == ZE_RESULT_##code)
#define OK(call) GIVES(call, SUCCESS)

enum { ITEMS = 64, BYTES = ITEMS * sizeof(uint32_t), COMPUTE = 0, COPY = 1 };

extern ze_driver_handle_t driver;
extern ze_context_handle_t context;
extern ze_device_handle_t devices[4];

ze_command_list_handle_t immediate_list(uint32_t device, uint32_t ordinal);
ze_command_list_handle_t regular_list(uint32_t device);
ze_command_queue_handle_t command_queue(uint32_t device);

/* In a pool of its own. */
ze_event_handle_t event_of(ze_event_pool_flags_t flags, ze_event_scope_flags_t signal);
ze_event_handle_t event(void); /* which shows all to the host */

uint32_t *device_values(uint32_t device); /* ITEMS, not yet written */
uint32_t *shared_values(void);            /* ITEMS zeros */
bool all_are(const uint32_t *values, uint32_t expected);

/* `file` is such as "kernels.spv". Its bytes live for ever. */
ze_module_desc_t spirv_desc(const char *file);
ze_module_handle_t module_of(uint32_t device, const char *file);
/* With groups of ITEMS, and `values` as its first argument unless that is NULL. */
ze_kernel_handle_t kernel_of(ze_module_handle_t module, const char *name, const uint32_t *values);
ze_kernel_handle_t increment_of(uint32_t device, const uint32_t *values);

/* One group. Either event may be NULL. */
ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   ze_event_handle_t after, ze_event_handle_t done);
void finish(ze_command_list_handle_t list); /* an immediate one */
