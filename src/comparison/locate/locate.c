#include "comparison/locate/locate.h"

sb_location_outcome sb_locate(sb_report *report, const char *folder, const sb_pair *pair)
{
    (void)report, (void)folder, (void)pair;
    return SB_NOT_LOCATED;
}
