// Each rank adds its share of the same terms.
#include <samebits/mpi.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sb_accumulator totals[2] = {0};
    for (int i = 1 + rank; i <= 200; i += ranks) {
        double x = (i % 2 ? -1 : 1) * (double)(1LL << 7 * i % 60) / i;
        sb_accumulator_add(&totals[0], x);
        sb_accumulator_add_product(&totals[1], x, x);
    }
    if (sb_mpi_allreduce(totals, 2, MPI_COMM_WORLD) != MPI_SUCCESS)
        return 1;
    printf("%.17g %.17g\n", sb_accumulator_round(&totals[0]), sb_accumulator_round(&totals[1]));
    return MPI_Finalize();
}
