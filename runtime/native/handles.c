/* handles.c: the vendor's handles, both ways.
 *
 * On a backend with no API below it, an object's native handle is its own, and that of a buffer is
 * its address. */
#include "runtime/entry_points.h"
#include "runtime/memory/buffer.h"
#include "runtime/native/command.h"
#include "runtime/programs/kernel.h"
#include "runtime/query.h"
#include "runtime/scheduler/held.h"

#define IS_OWNED(properties) ((properties) && (properties)->isNativeHandleOwned)

/* libsycl would pass the handle to OpenCL, which it takes for the backend. */
static ur_result_t check_client(void)
{
    if (!us_has_libsycl || us_shown_backend() == us_driver.id)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                   "SYCL takes this platform for OpenCL, which has none of its native handles");
}

static ur_result_t unsupported(const char *what)
{
    return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "%s cannot make %s from this native handle",
                   us_driver.platform_name, what);
}

static ur_result_t check_adoption(bool is_possible, const char *what)
{
    US_TRY(check_client());
    return is_possible ? UR_RESULT_SUCCESS : unsupported(what);
}

/* For a backend without natives. */
static ur_result_t give_own(void *handle, ur_native_handle_t *out)
{
    US_TRY(check_client());
    *out = (ur_native_handle_t)handle;
    return UR_RESULT_SUCCESS;
}

static ur_result_t get(us_native_kind kind, void *handle, void *object, ur_native_handle_t *out)
{
    if (!us_driver.natives)
        return give_own(handle, out);
    US_TRY(check_client());
    return us_driver.natives->get(kind, object, out);
}

/* For a backend without natives: the handle itself, retained if it is counted. */
static ur_result_t share(ur_native_handle_t native, us_kind kind, void *out)
{
    US_TRY(check_client());
    us_object *object = (us_object *)native;
    if (!us_object_is(object, kind))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the native handle is not of this kind");
    if (kind == US_KIND_DEVICE)
        us_device_retain((ur_device_handle_t)object);
    else if (kind != US_KIND_PLATFORM)
        us_object_retain(object);
    *(void **)out = object;
    return UR_RESULT_SUCCESS;
}

static bool is_native_of(us_native_kind kind, void *object, ur_native_handle_t native)
{
    ur_native_handle_t own;
    return us_driver.natives->get(kind, object, &own) == UR_RESULT_SUCCESS && own == native;
}

ur_result_t us_urPlatformGetNativeHandle(ur_platform_handle_t platform, ur_native_handle_t *out)
{
    return get(US_NATIVE_PLATFORM, platform, NULL, out);
}

ur_result_t us_urPlatformCreateWithNativeHandle(ur_native_handle_t native,
                                                ur_adapter_handle_t adapter,
                                                const ur_platform_native_properties_t *properties,
                                                ur_platform_handle_t *out)
{
    (void)adapter, (void)properties;
    if (!us_driver.natives)
        return share(native, US_KIND_PLATFORM, (void *)out);
    if (!is_native_of(US_NATIVE_PLATFORM, NULL, native))
        return unsupported("a platform");
    *out = &us_platform;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urDeviceGetNativeHandle(ur_device_handle_t device, ur_native_handle_t *out)
{
    return get(US_NATIVE_DEVICE, device, device->unit, out);
}

static ur_device_handle_t find_device(ur_device_handle_t devices, uint32_t count,
                                      ur_native_handle_t native)
{
    ur_device_handle_t found = NULL;
    for (uint32_t i = 0; i < count && !found; i++) {
        ur_device_handle_t parts;
        uint32_t part_count = us_device_tile_count(&devices[i]);
        if (is_native_of(US_NATIVE_DEVICE, devices[i].unit, native))
            found = &devices[i];
        else if (part_count && us_device_tiles(&devices[i], &parts) == UR_RESULT_SUCCESS)
            found = find_device(parts, part_count, native);
    }
    return found;
}

ur_result_t us_urDeviceCreateWithNativeHandle(ur_native_handle_t native,
                                              ur_adapter_handle_t adapter,
                                              const ur_device_native_properties_t *properties,
                                              ur_device_handle_t *out)
{
    (void)adapter, (void)properties;
    if (!us_driver.natives)
        return share(native, US_KIND_DEVICE, (void *)out);
    *out = find_device(us_platform.devices, us_platform.device_count, native);
    return *out ? UR_RESULT_SUCCESS
                : us_fail(UR_RESULT_ERROR_INVALID_VALUE, "no device has this native handle");
}

ur_result_t us_urContextGetNativeHandle(ur_context_handle_t context, ur_native_handle_t *out)
{
    return get(US_NATIVE_CONTEXT, context, context->homes[0].device->unit, out);
}

static bool has_context(ur_device_handle_t device, ur_native_handle_t native)
{
    if (us_device_open(device) != UR_RESULT_SUCCESS)
        return false;
    bool found = is_native_of(US_NATIVE_CONTEXT, device->unit, native);
    us_device_close(device);
    return found;
}

/* Only a context that the backend uses itself can be adopted. */
ur_result_t us_urContextCreateWithNativeHandle(ur_native_handle_t native,
                                               ur_adapter_handle_t adapter, uint32_t count,
                                               const ur_device_handle_t *devices,
                                               const ur_context_native_properties_t *properties,
                                               ur_context_handle_t *out)
{
    (void)adapter, (void)properties;
    if (!us_driver.natives)
        return share(native, US_KIND_CONTEXT, (void *)out);
    if (count && devices)
        return has_context(*devices, native) ? us_urContextCreate(count, devices, NULL, out)
                                             : unsupported("a context");
    for (ur_device_handle_t each = us_platform.devices;
         each < us_platform.devices + us_platform.device_count; each++)
        if (has_context(each, native))
            return us_urContextCreate(1, &each, NULL, out);
    return unsupported("a context");
}

ur_result_t us_urQueueGetNativeHandle(ur_queue_handle_t queue, ur_queue_native_desc_t *desc,
                                      ur_native_handle_t *out)
{
    US_TRY(get(US_NATIVE_QUEUE, queue, queue->lanes[0].stream, out));
    if (us_driver.natives && !us_in_native_command())
        queue->is_exposed = true;
    if (desc && desc->pNativeData && us_driver.id == UR_BACKEND_LEVEL_ZERO)
        *(int32_t *)desc->pNativeData = 1; /* an immediate command list */
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urQueueCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                             ur_device_handle_t device,
                                             const ur_queue_native_properties_t *properties,
                                             ur_queue_handle_t *out)
{
    if (!us_driver.natives)
        return share(native, US_KIND_QUEUE, (void *)out);
    US_TRY(check_adoption(us_driver.natives->adopt_stream, "a queue"));
    const ur_queue_native_desc_t *desc =
        properties ? us_find_extension(properties->pNext, UR_STRUCTURE_TYPE_QUEUE_NATIVE_DESC)
                   : NULL;
    if (us_driver.id == UR_BACKEND_LEVEL_ZERO && desc && desc->pNativeData &&
        !*(const int32_t *)desc->pNativeData)
        return unsupported("a queue, unless it is an immediate command list,");
    device = device ? device : context->devices[0];
    const ur_queue_properties_t *more =
        properties ? us_find_extension(properties->pNext, UR_STRUCTURE_TYPE_QUEUE_PROPERTIES)
                   : NULL;
    uint32_t home;
    us_stream *stream;
    US_TRY(us_context_home(context, device, &home));
    US_TRY(us_driver.natives->adopt_stream(device->unit, native, IS_OWNED(properties), &stream));
    ur_result_t result = us_queue_create(context, device, more ? more->flags : 0, stream, out);
    if (result == UR_RESULT_SUCCESS)
        (*out)->is_exposed = true;
    else
        us_driver.stream_destroy(stream);
    return result;
}

ur_result_t us_urEventGetNativeHandle(ur_event_handle_t handle, ur_native_handle_t *out)
{
    if (!us_driver.natives)
        return give_own(handle, out);
    ur_event_handle_t event = us_event_resolve(handle);
    ur_result_t result =
        us_event_is_held(event) || !event->marker
            ? us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the event's command is not on a device")
            : get(US_NATIVE_EVENT, event, event->marker, out);
    us_event_release(event);
    return result;
}

ur_result_t us_urEventCreateWithNativeHandle(ur_native_handle_t native, ur_context_handle_t context,
                                             const ur_event_native_properties_t *properties,
                                             ur_event_handle_t *out)
{
    if (!us_driver.natives)
        return share(native, US_KIND_EVENT, (void *)out);
    US_TRY(check_adoption(us_driver.natives->adopt_marker, "an event"));
    ur_event_handle_t event;
    us_marker *marker;
    US_TRY(us_queue_loose_event(context, 0, UR_COMMAND_EVENTS_WAIT, &event));
    ur_result_t result = us_driver.natives->adopt_marker(context->homes[0].device->unit, native,
                                                         IS_OWNED(properties), &marker);
    if (result != UR_RESULT_SUCCESS) {
        us_event_release(event);
        return result;
    }
    event->marker = marker;
    *out = event;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urMemGetNativeHandle(ur_mem_handle_t buffer, ur_device_handle_t device,
                                    ur_native_handle_t *out)
{
    US_TRY(check_client());
    us_site site = {buffer->context, 0};
    if (device)
        US_TRY(us_context_home(site.context, device, &site.home));
    char *address = NULL;
    us_operation unused;
    us_operation_init(&unused, UR_COMMAND_ENQUEUE_NATIVE_EXP);
    /* A native command has brought the buffers that it lists. */
    US_TRY(us_in_native_command() ? us_buffer_use(buffer, site, (us_use){0}, &address, &unused)
                                  : us_buffer_bring(buffer, site, 0, buffer->size, &address));
    *out = (ur_native_handle_t)address;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urMemBufferCreateWithNativeHandle(ur_native_handle_t native,
                                                 ur_context_handle_t context,
                                                 const ur_mem_native_properties_t *properties,
                                                 ur_mem_handle_t *out)
{
    US_TRY(check_client());
    bool owned = IS_OWNED(properties);
    us_bytes memory = {(const void *)native, 0};
    us_block *block = us_block_find(memory.data);
    if (block && block->context == context) {
        memory.size = block->size - (size_t)((const char *)memory.data - block->base);
        return us_buffer_adopt((us_site){context, block->home}, block->kind, memory, owned, out);
    }
    if (!us_driver.natives || !us_driver.natives->describe_memory)
        return unsupported("a buffer");
    us_unit *unit;
    US_TRY(us_driver.natives->describe_memory(native, &unit, &memory.size));
    for (uint32_t home = 0; home < context->home_count; home++)
        if (context->homes[home].device->unit == unit)
            return us_buffer_adopt((us_site){context, home}, US_MEMORY_DEVICE, memory, owned, out);
    return us_fail(UR_RESULT_ERROR_INVALID_CONTEXT,
                   "the memory is on a device outside the context");
}

static ur_result_t first_built(ur_program_handle_t program, uint32_t *home, us_code **code)
{
    *home = US_ANY_HOME;
    pthread_mutex_lock(&program->lock);
    ur_result_t result = us_program_code(program, home, code);
    pthread_mutex_unlock(&program->lock);
    return result;
}

ur_result_t us_urProgramGetNativeHandle(ur_program_handle_t program, ur_native_handle_t *out)
{
    us_instance *instance = NULL;
    if (us_driver.natives) {
        uint32_t home;
        us_code *code;
        if (first_built(program, &home, &code) != UR_RESULT_SUCCESS)
            return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                           "a program has no native handle until it is built");
        US_TRY(us_program_instance(program, home, &instance));
    }
    return get(US_NATIVE_PROGRAM, program, instance, out);
}

ur_result_t us_urProgramCreateWithNativeHandle(ur_native_handle_t native,
                                               ur_context_handle_t context,
                                               const ur_program_native_properties_t *properties,
                                               ur_program_handle_t *out)
{
    if (!us_driver.natives)
        return share(native, US_KIND_PROGRAM, (void *)out);
    US_TRY(check_adoption(us_driver.natives->adopt_code, "a program"));
    ur_program_handle_t program;
    us_code *code;
    US_TRY(us_program_create(context, 1, context->devices, &program));
    ur_result_t result = us_driver.natives->adopt_code(context->homes[0].device->unit, native,
                                                       IS_OWNED(properties), &code);
    if (result == UR_RESULT_SUCCESS)
        result = us_cached_build_adopt(code, &program->states[0].built);
    if (result != UR_RESULT_SUCCESS) {
        us_program_release(program);
        return result;
    }
    program->states[0].made.type = UR_PROGRAM_BINARY_TYPE_EXECUTABLE;
    *out = program;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urKernelGetNativeHandle(ur_kernel_handle_t kernel, ur_native_handle_t *out)
{
    if (!us_driver.natives)
        return give_own(kernel, out);
    uint32_t home;
    us_code *code;
    const us_binding *binding;
    US_TRY(check_client());
    US_TRY(first_built(kernel->program, &home, &code));
    US_TRY(us_kernel_bind_to(kernel, kernel->program->context->homes[home].device, &binding));
    return us_driver.natives->get_kernel(binding->instance, binding->function, out);
}

ur_result_t us_urKernelCreateWithNativeHandle(ur_native_handle_t native,
                                              ur_context_handle_t context,
                                              ur_program_handle_t program,
                                              const ur_kernel_native_properties_t *properties,
                                              ur_kernel_handle_t *out)
{
    (void)context;
    if (!us_driver.natives)
        return share(native, US_KIND_KERNEL, (void *)out);
    if (!program)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the kernel's program is needed");
    uint32_t home;
    us_code *code = NULL;
    US_TRY(first_built(program, &home, &code));
    const char *name;
    for (uint32_t i = 0; (name = us_driver.code_kernel_name(code, i)); i++) {
        ur_kernel_handle_t kernel = NULL;
        ur_native_handle_t own = 0;
        if (us_urKernelCreate(program, name, &kernel) == UR_RESULT_SUCCESS &&
            us_urKernelGetNativeHandle(kernel, &own) == UR_RESULT_SUCCESS && own == native) {
            *out = kernel;
            return UR_RESULT_SUCCESS;
        }
        us_kernel_release(kernel);
    }
    US_TRY(check_adoption(us_driver.natives->adopt_kernel, "a kernel"));
    uint32_t index;
    US_TRY(us_driver.natives->adopt_kernel(code, native, IS_OWNED(properties), &index));
    return us_urKernelCreate(program, us_driver.code_kernel_name(code, index), out);
}
