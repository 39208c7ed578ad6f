#include "simulator/report/names.h"

#include "simulator/intern.h"

#include <stdlib.h>

/* The C++ ABI has no header for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

static void erase_all(char *text, const char *word)
{
    size_t length = strlen(word);
    while ((text = strstr(text, word)))
        memmove(text, text + length, strlen(text + length) + 1);
}

/* Parameter lists make the name of a lambda in a lambda longer than a line. */
static void erase_parameters(char *text)
{
    char *to = text;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        depth += *at == '(';
        if (!depth)
            *to++ = *at;
        if (*at == ')' && depth && --depth == 0 && us_starts_with(at + 1, " const"))
            at += strlen(" const");
    }
    *to = 0;
}

/* WRAPPER<..., X> becomes X. */
static char *last_template_argument(char *name)
{
    char *argument = name;
    int depth = 0;
    for (char *at = name; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 1 && (*at == '<' || *at == ',')) {
            argument = at + 1 + (at[1] == ' ');
        } else if (depth == 0 && *at == '>') {
            at[at[-1] == ' ' ? -1 : 0] = 0;
            break;
        }
    }
    return argument;
}

const char *us_readable_name(const char *mangled)
{
    char *text =
        mangled && us_starts_with(mangled, "_Z") ? __cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
    if (!text)
        return mangled;
    erase_all(text, "typeinfo name for ");
    erase_all(text, "(anonymous namespace)::");
    erase_all(text, "_V1::");
    erase_all(text, "::operator()");
    erase_parameters(text);
    char *name = text;
    while (us_starts_with(name, "sycl::detail::RoundedRangeKernel") ||
           us_starts_with(name, "sycl::detail::__pf_kernel_wrapper<")) {
        char *inner = last_template_argument(name);
        if (inner == name)
            break;
        name = inner;
    }
    const char *interned = us_intern_text(name);
    free(text);
    return interned;
}
