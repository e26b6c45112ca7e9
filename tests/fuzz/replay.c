/* Runs a fuzz target once on each named file, in builds without libFuzzer. */
#include "base/file.h"
#include "fuzz/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct buffer content = {0};
        struct error err;
        bool ok = file_read(argv[i], (size_t)1 << 28, &content, &err);
        if (ok)
            LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&content), content.size);
        else
            fprintf(stderr, "%s\n", err.message);
        buffer_free(&content);
        if (!ok)
            return 1;
    }
    return 0;
}
