#include "meaning/approximate.h"

#include <stddef.h>

sb_meaning *sb_meaning_of_approximate(const sb_form *form)
{
    (void)form;
    return NULL;
}
