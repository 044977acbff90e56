#include "frontend/debug/lasting_path.h"

#include <dwarf.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *known_paths; // a search tree

static int compare_paths(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *sb_lasting_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = unit ? dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) : NULL;
    bool is_relative = file && folder && *file != '/';
    char *path;
    if (!file || asprintf(&path, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", file) < 0)
        return NULL;
    pthread_mutex_lock(&lock);
    char **node = tsearch(path, &known_paths, compare_paths), *kept = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    if (kept != path)
        free(path);
    return kept;
}
