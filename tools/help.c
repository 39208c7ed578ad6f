/* help.c: the tables of commands and options as help, a manual page, Markdown and completion. */
#include "simulator/config/machine.h"
#include "support/finding_kinds.h"
#include "support/numbers.h"
#include "tools/commands.h"

#include <stdlib.h>
#include <string.h>

#define SUMMARY \
    "run SYCL and Unified Runtime programs on the CPU, on simulated GPUs or on real GPUs"
#define KIND_WORD(ID, name, hint) " " name

#define X(name, arguments, help) {#name, arguments, help},
static const struct {
    const char *name, *arguments, *help;
} commands[] = {US_COMMANDS(X)};
#undef X

static const struct {
    const char *name, *text;
} topics[] = {
    {"PRESET", US_MACHINE_PRESETS},
    {"KIND", US_FINDING_KINDS(KIND_WORD) ". memory is the first five."},
    {"SPEC",
     "A comma-separated list. oom=N, build=N, launch=N: the Nth allocation, build or launch "
     "fails. lost=DEVICE[@N]: the device is lost at its Nth command. slow=A-B[@MS]: copies "
     "between two devices take longer."},
    {"Exit status",
     "That of CMD; 66 after any finding; 2 for a usage error; 1 if Understudy itself "
     "failed; 126 or 127 if CMD cannot be run."},
};

static void print_indented(const char *text)
{
    enum { WIDTH = 72 };
    while (*(text += strspn(text, " "))) {
        size_t length = strlen(text);
        if (length > WIDTH)
            length = (const char *)memrchr(text, ' ', WIDTH + 1) - text;
        printf("      %.*s\n", (int)length, text);
        text += length;
    }
}

static void text_section(const char *title)
{
    printf("\n%s:\n", title);
}

static void text_entry(const char *prefix, const char *name, const char *argument, const char *help)
{
    printf("  %s%s%s%s\n", prefix, name, *argument ? " " : "", argument);
    print_indented(help);
}

/* Prints `text` with a backslash before each `special` character. */
static void print_escaped(const char *text, char special)
{
    for (; *text; text++)
        printf(*text == special ? "\\%c" : "%c", *text);
}

static void man_section(const char *title)
{
    printf(".SH \"%s\"\n", title);
}

static void man_entry(const char *prefix, const char *name, const char *argument, const char *help)
{
    const char *const parts[] = {
        ".TP\n\\fB", prefix, name, "\\fR ", argument, "\n", help + strspn(help, " "), "\n"};
    for (size_t i = 0; i < US_COUNT(parts); i++)
        print_escaped(parts[i], '-');
}

static void print_manual(void (*section)(const char *),
                         void (*entry)(const char *, const char *, const char *, const char *))
{
    section("Commands");
    for (size_t i = 0; i < US_COUNT(commands); i++)
        entry("understudy ", commands[i].name, commands[i].arguments, commands[i].help);
    entry("understudy ", "--version", "", "Print the version.");
    section("Options");
    for (size_t i = 0; i < US_OPTION_COUNT; i++) {
        char help[256];
        snprintf(help, sizeof help, "%s [%s]", us_options[i].help, us_options[i].variable);
        entry("--", us_options[i].option, us_options[i].argument, help);
    }
    section("Values");
    for (size_t i = 0; i < US_COUNT(topics); i++)
        entry("", topics[i].name, "", topics[i].text);
}

static void print_markdown(void)
{
    puts("| Option | Variable | Meaning |\n|---|---|---|");
    for (size_t i = 0; i < US_OPTION_COUNT; i++) {
        printf("| `--%s%s", us_options[i].option, *us_options[i].argument ? " " : "");
        print_escaped(us_options[i].argument, '|');
        printf("` | `%s` | %s |\n", us_options[i].variable, us_options[i].help);
    }
}

#define COMMAND_WORD(name, ...) " " #name
#define OPTION_WORD(ID, option, ...) " --" option
// clang-format off
static const char completion[] =
    "_understudy() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
    "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
    "    case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in\n"
    "    1:*) words='--help --version" US_COMMANDS(COMMAND_WORD) "' ;;\n"
    "    2:cache:*) words='info clear' ;;\n"
    "    *:--backend:*) words='cpu sim cuda level_zero' ;;\n"
    "    *:--machine:*) words='" US_MACHINE_PRESETS "' ;;\n"
    "    *:--check:*) words='all memory none" US_FINDING_KINDS(KIND_WORD) "' ;;\n"
    "    *:--target:*) words='cpu sm_80 sm_90' ;;\n"
    "    *:compile:*:-*) words='--target -o' ;;\n"
    "    *:devices:*:-*) words='--json" US_OPTIONS(OPTION_WORD) "' ;;\n"
    "    *:run:*:-*) words='" US_OPTIONS(OPTION_WORD) "' ;;\n"
    "    esac\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"${words//,/}\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _understudy understudy\n";
// clang-format on

int us_command_help(int argc, char **argv)
{
    const char *form = argc > 1 ? argv[1] : "";
    if (strcmp(form, "man") == 0) {
        puts(".TH UNDERSTUDY 1 \"\" \"Understudy " US_VERSION
             "\"\n.SH NAME\nunderstudy \\- " SUMMARY);
        print_manual(man_section, man_entry);
    } else if (strcmp(form, "markdown") == 0) {
        print_markdown();
    } else if (strcmp(form, "bash") == 0) {
        fputs(completion, stdout);
    } else {
        puts("Usage: understudy COMMAND ...");
        print_indented(SUMMARY);
        print_manual(text_section, text_entry);
    }
    return EXIT_SUCCESS;
}
