// The host's copy of the Fortran module's elemental procedures.
#define SB_PROCEDURE SB_API
#define SB_MATH_NAME(name) sb_##name
#include "../fortran/procedures.h"
