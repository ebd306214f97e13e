/* `pgkeeper user`: prints a line for the users file. */
#pragma once

#include <glib.h>

/* `arguments` begins with the command's name. Returns the exit status, with an error unless 0. */
int user_command(char **arguments, GError **error);
