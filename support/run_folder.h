/* run_folder.h: the private folder through which the processes of one `understudy run` tell the
 * launcher what happened. Each note is a file.
 *
 * Threads: any call, from any thread of any process. */
#pragma once

#define US_RUN_VARIABLE "UNDERSTUDY_RUN_DIR"

#define US_RUN_USED "used"       /* a process called Understudy */
#define US_RUN_REFUSED "refused" /* and was turned away, with a message */

/* Creates that empty file. Does nothing outside the launcher. */
void us_run_note(const char *name);
