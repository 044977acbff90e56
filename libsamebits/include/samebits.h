// libsamebits: results that are correctly rounded, and so have the same bits on every CPU and GPU. Link with
// -lsamebits. MPI programs also include <samebits/mpi.h>.
#ifndef SAMEBITS_H
#define SAMEBITS_H

#include "samebits/accumulator.h"
#include "samebits/dd.h"
#include "samebits/math.h"
#include "samebits/partial.h"

#ifndef __CUDACC_RTC__
#include "samebits/arrays.h"
#include "samebits/device.h"
#endif

#endif
