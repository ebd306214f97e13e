/* `pgkeeper import` and `pgkeeper export`: the ways from Apache ZooKeeper's files, and back. */
#pragma once

#include <glib.h>

/* Each returns the exit status. `arguments` begins with the command's name. */
int import_command(char **arguments, GError **error);
int export_command(char **arguments, GError **error);
