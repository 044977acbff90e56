// Stands in for libFuzzer: gives the target each file named.
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        struct stat about;
        FILE *file = fopen(paths[i], "rb");
        if (!file || fstat(fileno(file), &about)) {
            perror(paths[i]);
            abort();
        }
        // Just as long as the file, so that a sanitizer sees any read past its end.
        uint8_t *data = malloc((size_t)about.st_size);
        size_t size = fread(data, 1, (size_t)about.st_size, file);
        fclose(file);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return count < 2;
}
