#include "simulator/config/settings.h"

#include "simulator/config/kinds.h"
#include "simulator/config/text_file.h"

#include <string.h>

bool us_checks_parse(const char *text, uint32_t *checks, us_log *log)
{
    *checks = !text || *text == '-' ? US_CHECKS_ALL : 0;
    if (text && strcmp(text, "none") == 0)
        return true;
    for (const char *at = text; at; at = *at ? at + 1 : NULL) {
        bool leave_out = *at == '-';
        at += leave_out;
        size_t length = strcspn(at, ",");
        unsigned kinds = us_kinds_named(at, length);
        if (!kinds) {
#define X(ID, name, hint) ", " name
            us_log_add(log,
                       "--check: there is no check '%.*s'; it takes none, or a list of all, "
                       "memory" US_FINDING_KINDS(X),
                       (int)length, at);
#undef X
            return false;
        }
        *checks = leave_out ? *checks & ~kinds : *checks | kinds;
        at += length;
    }
    return true;
}

static bool read_suppressions(us_suppressions *list, us_log *log)
{
    *list = (us_suppressions){0};
    const char *path = us_option_text(US_OPTION_SUPPRESS);
    if (!path)
        return true;
    char *text = us_text_file_read(path, log);
    return text && us_suppressions_parse(path, text, list, log);
}

bool us_settings_read(us_settings *settings, us_log *log)
{
    settings->seed = us_option_number(US_OPTION_SEED, 0);
    return us_options_check(log) &&
           us_machine_load(us_option_text(US_OPTION_MACHINE),
                           (uint32_t)us_option_number(US_OPTION_DEVICES, 0), &settings->machine,
                           log) &&
           us_checks_parse(us_option_text(US_OPTION_CHECK), &settings->checks, log) &&
           us_fault_plan_parse(us_option_text(US_OPTION_FAIL), settings->machine.device_count,
                               &settings->faults, log) &&
           read_suppressions(&settings->suppressions, log);
}

bool us_settings_check(us_log *log)
{
    us_settings settings;
    if (!us_settings_read(&settings, log))
        return false;
    us_suppressions_free(&settings.suppressions);
    return true;
}
