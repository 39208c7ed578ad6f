/* presets.h: machines that need no file. */
#pragma once

/* The preset's machine file, or NULL if there is none of that name. */
const char *us_machine_preset(const char *name);
