#include "simulator/config/settings.h"
#include "tools/commands.h"
#include "tools/survey.h"

#include <getopt.h>
#include <stdlib.h>

static void print_device(uint32_t index, const us_unit_info *unit)
{
    printf("\n%u: %s (%s, %u compute units)\n", index, unit->name,
           unit->type == UR_DEVICE_TYPE_CPU ? "CPU" : "GPU", unit->compute_units);
    printf("   memory       %s, at most %s at once\n", us_format_size(unit->memory_bytes).text,
           us_format_size(unit->max_allocation_bytes).text);
    printf("   work-group   %u items (%u x %u x %u), %s of local memory\n", unit->max_group_items,
           unit->max_group_size[0], unit->max_group_size[1], unit->max_group_size[2],
           us_format_size(unit->local_bytes).text);
    printf("   sub-groups  ");
    for (int i = 0; i < 4 && unit->sub_group_sizes[i]; i++)
        printf(" %u", unit->sub_group_sizes[i]);
    printf("\n   features    %s%s%s%s\n", unit->fp16 ? " fp16" : "", unit->fp64 ? " fp64" : "",
           unit->atomic64 ? " atomic64" : "",
           unit->fp16 || unit->fp64 || unit->atomic64 ? "" : " none");
}

static char link_letter(us_link link)
{
    if (!link.access)
        return '-';
    return link.atomics ? 'A' : 'P';
}

static void print_peers(const us_machine *machine)
{
    printf("\nPeer access from row to column (P access, A access and atomics, - none)\n   ");
    for (uint32_t to = 0; to < machine->device_count; to++)
        printf("%3u", to);
    for (uint32_t from = 0; from < machine->device_count; from++) {
        printf("\n%3u", from);
        for (uint32_t to = 0; to < machine->device_count; to++)
            printf("%3c", from == to ? '.' : link_letter(machine->links[from][to]));
    }
    putchar('\n');
}

int us_command_devices(int argc, char **argv)
{
    const char *json = NULL;
    const us_argument own[] = {{"json", 0, true, &json}, {0}};
    int status = 0;
    if (!us_arguments_parse(argc, argv, &(us_syntax){own, .takes_options = true}, &status))
        return status;
    if (optind < argc)
        return us_usage_error("devices takes no '%s'", argv[optind]);

    static us_survey survey;
    us_log log = {0};
    if (!us_settings_check(&log))
        return us_log_error(&log, US_EXIT_USAGE);
    unsetenv(us_options[US_OPTION_REPORT].variable);
    unsetenv(us_options[US_OPTION_TIMELINE].variable);
    if (!us_survey_take(&survey, &log))
        return us_log_error(&log, EXIT_FAILURE);

    const us_machine *machine = &survey.machine;
    if (json)
        return us_machine_write(stdout, machine) ? EXIT_SUCCESS : us_error("cannot write the JSON");
    printf("%s: %u device%s\n", survey.platform, machine->device_count,
           machine->device_count == 1 ? "" : "s");
    for (uint32_t i = 0; i < machine->device_count; i++)
        print_device(i, &machine->devices[i]);
    if (machine->device_count > 1)
        print_peers(machine);
    return EXIT_SUCCESS;
}
