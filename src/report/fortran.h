// Cures for OpenACC and OpenMP in Fortran.
#pragma once

#include "report/finding.h"

// NULL if the file is not Fortran, or the general wording serves.
const char *sb_fortran_cure(const char *file, sb_remedy remedy);
