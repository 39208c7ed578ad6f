#include "simulator/config/machine.h"

#include "simulator/config/json_field.h"
#include "simulator/config/presets.h"
#include "simulator/config/text_file.h"
#include "support/json_text.h"
#include "support/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, GROUP_LIMIT = 1 << 16 };
#define MEMORY_LIMIT (UINT64_C(1) << 44)

static const us_unit_info generic_device = {
    .name = "Understudy virtual GPU",
    .vendor = "Understudy",
    .driver_version = "1.0",
    .target = "generic",
    .type = UR_DEVICE_TYPE_GPU,
    .compute_units = 32,
    .tiles = 1,
    .clock_mhz = 1500,
    .memory_bytes = UINT64_C(16) << 30,
    .cache_bytes = 16 << 20,
    .cache_line_bytes = 128,
    .local_bytes = 64 << 10,
    .max_group_items = 1024,
    .sub_group_sizes = {32, 16, 8},
    .fp16 = true,
    .fp64 = true,
    .atomic64 = true,
};

typedef enum { TEXT, FLAG, NUMBER, NUMBERS } field_type;

typedef struct {
    const char *key;
    field_type type;
    size_t offset, size;
    uint64_t least, most;
} device_field;

#define FIELD(key, member, type, least, most) \
    {key, type, offsetof(us_unit_info, member), sizeof generic_device.member, least, most}
static const device_field device_fields[] = {
    FIELD("name", name, TEXT, 0, 0),
    FIELD("vendor", vendor, TEXT, 0, 0),
    FIELD("architecture", target, TEXT, 0, 0),
    FIELD("compute_units", compute_units, NUMBER, 1, 1 << 20),
    FIELD("tiles", tiles, NUMBER, 1, 64),
    FIELD("clock_mhz", clock_mhz, NUMBER, 0, 1 << 20),
    FIELD("memory_bytes", memory_bytes, NUMBER, 1, MEMORY_LIMIT),
    FIELD("max_allocation_bytes", max_allocation_bytes, NUMBER, 1, MEMORY_LIMIT),
    FIELD("cache_bytes", cache_bytes, NUMBER, 0, MEMORY_LIMIT),
    FIELD("cache_line_bytes", cache_line_bytes, NUMBER, 0, 1 << 16),
    FIELD("local_bytes", local_bytes, NUMBER, 0, 1 << 26),
    FIELD("max_group_items", max_group_items, NUMBER, 1, GROUP_LIMIT),
    FIELD("max_group_size", max_group_size, NUMBERS, 1, GROUP_LIMIT),
    FIELD("sub_group_sizes", sub_group_sizes, NUMBERS, 8, 32),
    FIELD("fp16", fp16, FLAG, 0, 0),
    FIELD("fp64", fp64, FLAG, 0, 0),
    FIELD("atomic64", atomic64, FLAG, 0, 0),
};
#undef FIELD

static const char *quote_hint(const us_json_field *field)
{
    return json_is_string(field->value) ? ", without quotes" : "";
}

/* Takes 16.0 and 16e9 too. A double holds every number up to MEMORY_LIMIT exactly. */
static bool read_number(const us_json_field *field, uint64_t least, uint64_t most, uint64_t *out)
{
    double number = json_is_number(field->value) ? json_number_value(field->value) : -1;
    *out = number >= (double)least && number <= (double)most ? (uint64_t)number : least;
    return (double)*out == number ||
           us_json_refuse(field, "must be a whole number from %" PRIu64 " to %" PRIu64 "%s", least,
                          most, quote_hint(field));
}

static bool read_flag(const us_json_field *field, bool *out)
{
    *out = json_is_true(field->value);
    return json_is_boolean(field->value) ||
           us_json_refuse(field, "must be true or false%s", quote_hint(field));
}

static bool read_numbers(const us_json_field *field, const device_field *format, uint32_t *out)
{
    size_t count = json_array_size(field->value);
    if (count == 0 || count > format->size / sizeof *out)
        return us_json_refuse(field, "must be a list of 1 to %zu numbers",
                              format->size / sizeof *out);
    memset(out, 0, format->size);
    for (size_t i = 0; i < count; i++) {
        us_json_field element = us_json_element(field, i);
        uint64_t number = 0;
        if (!read_number(&element, format->least, format->most, &number))
            return false;
        out[i] = (uint32_t)number;
    }
    return true;
}

static bool read_device_field(const us_json_field *field, us_unit_info *device)
{
    const device_field *format = device_fields;
    while (strcmp(format->key, field->key) != 0)
        if (++format == device_fields + US_COUNT(device_fields))
            return us_json_refuse(field, "a device has no such field");
    void *member = (char *)device + format->offset;
    if (format->type == FLAG)
        return read_flag(field, member);
    if (format->type == NUMBERS)
        return read_numbers(field, format, member);
    if (format->type == TEXT) {
        if (!json_is_string(field->value) || json_string_length(field->value) >= format->size)
            return us_json_refuse(field, "must be text of under %zu bytes", format->size);
        (void)snprintf(member, format->size, "%s", json_string_value(field->value));
        return true;
    }
    uint64_t number = 0;
    if (!read_number(field, format->least, format->most, &number))
        return false;
    if (format->size == sizeof number)
        *(uint64_t *)member = number;
    else
        *(uint32_t *)member = (uint32_t)number;
    return true;
}

static bool check_device(const us_json_field *entry, const us_unit_info *device)
{
    us_json_field field = us_json_member(entry, "max_allocation_bytes");
    if (device->max_allocation_bytes > device->memory_bytes)
        return us_json_refuse(&field, "exceeds memory_bytes");
    field = us_json_member(entry, "tiles");
    if (device->tiles > device->compute_units)
        return us_json_refuse(&field, "exceeds compute_units");
    field = us_json_member(entry, "max_group_size");
    if (field.value && !device->max_group_size[2])
        return us_json_refuse(&field, "must give x, y and z");
    field = us_json_member(entry, "sub_group_sizes");
    for (size_t i = 0; i < json_array_size(field.value); i++)
        if (!us_is_power_of_two(device->sub_group_sizes[i]))
            return us_json_refuse(&field, "each size must be 8, 16 or 32");
    return true;
}

static void add_devices(us_machine *machine, const us_unit_info *model, uint64_t count)
{
    while (count--) {
        uint32_t index = machine->device_count++;
        us_unit_info *device = &machine->devices[index];
        *device = *model;
        if (!device->max_allocation_bytes)
            device->max_allocation_bytes = device->memory_bytes;
        for (size_t i = 0; i < 3 && !model->max_group_size[0]; i++)
            device->max_group_size[i] = device->max_group_items;
        (void)snprintf((char *)device->uuid, sizeof device->uuid, "understudy-%02u", index % 100);
        (void)snprintf(device->pci_address, sizeof device->pci_address, "0000:%02x:00.0",
                       (index + 1) & 0xff);
    }
}

static bool read_device(const us_json_field *entry, us_machine *machine)
{
    if (!json_is_object(entry->value))
        return us_json_refuse(entry, "must be an object");
    us_unit_info device = generic_device;
    uint64_t count = 1;
    for (void *it = json_object_iter(entry->value); it;
         it = json_object_iter_next(entry->value, it)) {
        us_json_field field = us_json_member(entry, json_object_iter_key(it));
        if (strcmp(field.key, "count") == 0 ? !read_number(&field, 1, US_MAX_DEVICES, &count)
                                            : !read_device_field(&field, &device))
            return false;
    }
    if (machine->device_count + count > US_MAX_DEVICES)
        return us_json_refuse(entry, "a machine has at most %d devices", US_MAX_DEVICES);
    if (!check_device(entry, &device))
        return false;
    add_devices(machine, &device, count);
    return true;
}

/* true, false, or for each device the list of those that it reaches. True is all of `allowed`. */
static bool read_peers(const us_json_field *field, uint32_t count, const uint64_t *allowed,
                       uint64_t *peers)
{
    if (!field->value || json_is_boolean(field->value)) {
        for (uint32_t from = 0; from < count; from++)
            peers[from] = json_is_false(field->value) ? 0 : allowed[from];
        return true;
    }
    if (json_array_size(field->value) != count)
        return us_json_refuse(field, "must be true, false, or %u lists, one for each device",
                              count);
    for (uint32_t from = 0; from < count; from++) {
        us_json_field row = us_json_element(field, from);
        if (!json_is_array(row.value))
            return us_json_refuse(&row, "must be a list of device numbers");
        for (size_t i = 0; i < json_array_size(row.value); i++) {
            us_json_field element = us_json_element(&row, i);
            uint64_t to = 0;
            if (!read_number(&element, 0, count - 1, &to))
                return false;
            if (!(allowed[from] >> to & 1))
                return us_json_refuse(&element, to == from ? "a device is not its own peer"
                                                           : "peer_access lacks this pair");
            peers[from] |= UINT64_C(1) << to;
        }
    }
    return true;
}

static bool read_links(const us_json_field *root, us_machine *machine)
{
    uint32_t count = machine->device_count;
    uint64_t others[US_MAX_DEVICES];
    uint64_t access[US_MAX_DEVICES] = {0};
    uint64_t atomics[US_MAX_DEVICES] = {0};
    for (uint32_t from = 0; from < US_MAX_DEVICES; from++)
        others[from] = ~(UINT64_C(1) << from);
    us_json_field access_field = us_json_member(root, "peer_access");
    us_json_field atomics_field = us_json_member(root, "peer_atomics");
    if (!read_peers(&access_field, count, others, access) ||
        !read_peers(&atomics_field, count, access, atomics))
        return false;
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; to < count; to++)
            machine->links[from][to] = (us_link){access[from] >> to & 1, atomics[from] >> to & 1};
    return true;
}

static bool check_keys(const us_json_field *root)
{
    static const char *const keys[] = {"version",     "comment",      "devices",
                                       "peer_access", "peer_atomics", "gpu_aware_mpi"};
    for (void *it = json_object_iter(root->value); it;
         it = json_object_iter_next(root->value, it)) {
        us_json_field field = us_json_member(root, json_object_iter_key(it));
        size_t i = 0;
        while (strcmp(keys[i], field.key) != 0)
            if (++i == US_COUNT(keys))
                return us_json_refuse(&field, "a machine has no such field");
    }
    return true;
}

static bool read_machine(const us_json_field *root, us_machine *machine)
{
    if (!json_is_object(root->value))
        return us_json_refuse(root, "must be an object");
    us_json_field field = us_json_member(root, "version");
    if (json_number_value(field.value) != FORMAT_VERSION)
        return us_json_refuse(&field, "must be %d, the version that this Understudy reads%s",
                              FORMAT_VERSION, quote_hint(&field));
    if (!check_keys(root))
        return false;
    field = us_json_member(root, "gpu_aware_mpi");
    if (field.value && !read_flag(&field, &machine->gpu_aware_mpi))
        return false;
    field = us_json_member(root, "devices");
    if (json_array_size(field.value) == 0)
        return us_json_refuse(&field, "must be a list of at least one device");
    for (size_t i = 0; i < json_array_size(field.value); i++) {
        us_json_field entry = us_json_element(&field, i);
        if (!read_device(&entry, machine))
            return false;
    }
    return read_links(root, machine);
}

bool us_machine_parse(const char *name, const char *text, us_machine *machine, us_log *log)
{
    json_error_t error;
    us_json_source source = {name, text, log};
    errno = 0;
    us_json_field root = {&source, .value = json_loads(text, JSON_REJECT_DUPLICATES, &error)};
    if (!root.value) {
        if (errno == ENOMEM) /* Jansson takes that for bad syntax */
            us_log_add(log, "%s: no memory to read it", name);
        else
            us_log_add(log, "%s:%d: not valid JSON: %s", name, error.line, error.text);
        return false;
    }
    memset(machine, 0, sizeof *machine);
    bool ok = read_machine(&root, machine);
    json_decref(root.value);
    return ok;
}

static bool load_named(const char *source, us_machine *machine, us_log *log)
{
    const char *preset = us_machine_preset(source);
    if (preset)
        return us_machine_parse(source, preset, machine, log);
    if (access(source, F_OK) != 0) {
        us_log_add(log, "--machine: '%s' is neither a file nor a preset (" US_MACHINE_PRESETS ")",
                   source);
        return false;
    }
    char *text = us_text_file_read(source, log);
    bool ok = text && us_machine_parse(source, text, machine, log);
    free(text);
    return ok;
}

bool us_machine_load(const char *source, uint32_t count, us_machine *machine, us_log *log)
{
    if (!source) {
        char text[64];
        (void)snprintf(text, sizeof text, "{\"version\": %d, \"devices\": [{\"count\": %u}]}",
                       FORMAT_VERSION, count ? count : 1);
        return us_machine_parse("--devices", text, machine, log);
    }
    if (!load_named(source, machine, log))
        return false;
    if (count > machine->device_count) {
        us_log_add(log, "--devices asks for %u devices, but %s has %u", count, source,
                   machine->device_count);
        return false;
    }
    if (count)
        machine->device_count = count;
    return true;
}

static json_t *field_to_json(const us_unit_info *device, const device_field *format)
{
    const void *member = (const char *)device + format->offset;
    const uint32_t *words = member;
    if (format->type == TEXT)
        return us_json_text(member);
    if (format->type == FLAG)
        return json_boolean(*(const bool *)member);
    if (format->type == NUMBER)
        return json_integer(format->size == sizeof *words ? *words : *(const json_int_t *)member);
    json_t *list = json_array();
    for (size_t i = 0; i < format->size / sizeof *words; i++)
        if (words[i] >= format->least)
            json_array_append_new(list, json_integer((json_int_t)us_min(words[i], format->most)));
    return list;
}

static json_t *devices_to_json(const us_machine *machine)
{
    json_t *devices = json_array();
    for (uint32_t d = 0; d < machine->device_count; d++) {
        json_t *device = json_object();
        for (size_t i = 0; i < US_COUNT(device_fields); i++)
            json_object_set_new(device, device_fields[i].key,
                                field_to_json(&machine->devices[d], &device_fields[i]));
        json_array_append_new(devices, device);
    }
    return devices;
}

static json_t *peers_to_json(const us_machine *machine, bool atomics)
{
    json_t *rows = json_array();
    for (uint32_t from = 0; from < machine->device_count; from++) {
        json_t *row = json_array();
        for (uint32_t to = 0; to < machine->device_count; to++) {
            us_link link = machine->links[from][to];
            if (to != from && link.access && (link.atomics || !atomics))
                json_array_append_new(row, json_integer(to));
        }
        json_array_append_new(rows, row);
    }
    return rows;
}

bool us_machine_write(FILE *file, const us_machine *machine)
{
    json_t *root = json_pack("{si so so so sb}", "version", FORMAT_VERSION, "devices",
                             devices_to_json(machine), "peer_access", peers_to_json(machine, false),
                             "peer_atomics", peers_to_json(machine, true), "gpu_aware_mpi",
                             machine->gpu_aware_mpi);
    bool ok = root && json_dumpf(root, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
    json_decref(root);
    return ok;
}
