#include "support/options.h"
#include "tools/commands.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OWN = 4, FIRST_OWN = UCHAR_MAX + 1, FIRST_OPTION = FIRST_OWN + MAX_OWN };

typedef struct {
    struct option names[1 + MAX_OWN + US_OPTION_COUNT + 1];
    char letters[sizeof "+:h" + 2UL * MAX_OWN];
} getopt_tables;

static getopt_tables make_tables(const us_syntax *syntax)
{
    getopt_tables tables = {.names = {{"help", no_argument, NULL, 'h'}}};
    struct option *name = &tables.names[1];
    char *letter = stpcpy(tables.letters, syntax->takes_command ? "+:h" : ":h");
    for (int i = 0; syntax->own && syntax->own[i].name; i++) {
        const us_argument *own = &syntax->own[i];
        *name++ = (struct option){own->name, !own->is_switch, NULL, FIRST_OWN + i};
        if (own->letter) {
            *letter++ = own->letter;
            letter = stpcpy(letter, own->is_switch ? "" : ":");
        }
    }
    for (int i = 0; syntax->takes_options && i < US_OPTION_COUNT; i++)
        *name++ = (struct option){us_options[i].option, *us_options[i].argument != '\0', NULL,
                                  FIRST_OPTION + i};
    return tables;
}

static int store(const us_syntax *syntax, int code)
{
    if (code >= FIRST_OPTION) {
        const us_option_info *option = &us_options[code - FIRST_OPTION];
        if (optarg && !*optarg)
            return us_usage_error("--%s needs %s", option->option, option->argument);
        return setenv(option->variable, optarg ? optarg : "1", 1) == 0 ? EXIT_SUCCESS
                                                                       : us_error("out of memory");
    }
    for (int i = 0; syntax->own && syntax->own[i].name; i++)
        if (code == FIRST_OWN + i || code == syntax->own[i].letter)
            *syntax->own[i].to = optarg ? optarg : syntax->own[i].name;
    return EXIT_SUCCESS;
}

bool us_arguments_parse(int argc, char **argv, const us_syntax *syntax, int *status)
{
    getopt_tables tables = make_tables(syntax);
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == 'h')
            *status = us_command_help(1, argv);
        else if (code == ':')
            *status = us_usage_error("%s needs a value", argv[optind - 1]);
        else if (code == '?' && optopt && optopt < FIRST_OWN)
            *status = us_usage_error("%s has no option -%c", argv[0], optopt);
        else if (code == '?')
            *status = us_usage_error("%s has no option %s", argv[0], argv[optind - 1]);
        else if ((*status = store(syntax, code)) == EXIT_SUCCESS)
            continue;
        return false;
    }
    return true;
}
