// Exact totals across MPI ranks: the same bits for any number of ranks, and on each of them. It is compiled with the
// user's own MPI. Each function returns MPI's error code.
#ifndef SAMEBITS_MPI_H
#define SAMEBITS_MPI_H

#include "accumulator.h"

#include <mpi.h>

static inline void sb_mpi_merge(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        sb_accumulator_merge((sb_accumulator *)into + i, (const sb_accumulator *)from + i);
}

// The datatype of one sb_accumulator, and the operation that totals them, for MPI_Allreduce, MPI_Reduce, MPI_Scan and
// the like. They are the caller's, to release with MPI_Type_free and MPI_Op_free.
static inline int sb_mpi_create(MPI_Datatype *type, MPI_Op *sum)
{
    int error = MPI_Type_contiguous(SB_ACCUMULATOR_DIGITS + 1, MPI_LONG_LONG, type);
    if (error == MPI_SUCCESS)
        error = MPI_Type_commit(type);
    return error == MPI_SUCCESS ? MPI_Op_create(sb_mpi_merge, 1, sum) : error;
}

// Replaces each of the totals with its sum over all ranks.
static inline int sb_mpi_allreduce(sb_accumulator *totals, int count, MPI_Comm ranks)
{
    MPI_Datatype type;
    MPI_Op sum;
    int error = sb_mpi_create(&type, &sum);
    if (error != MPI_SUCCESS)
        return error;
    error = MPI_Allreduce(MPI_IN_PLACE, totals, count, type, sum, ranks);
    MPI_Op_free(&sum);
    MPI_Type_free(&type);
    return error;
}

#endif
