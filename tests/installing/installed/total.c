// A total that a plain loop gives as 0, and e.
#include <samebits.h>
#include <stdio.h>

int main(void)
{
    double terms[] = {1e100, 1, -1e100};
    printf("%.17g %.17g\n", sb_sum(terms, 3), sb_exp(1.0));
    return 0;
}
