/* bench_coding MODEL DATA BLOCK: prints the seconds that one core takes to encode a reading (features,
 * encoder, search and range coder), and to decode one to its forecast. Files are read beforehand; the best of
 * five. */
#include "base/memory.h"
#include "base/units.h"
#include "stream/sending.h"
#include "table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 5 };

struct blocks {
    struct buffer bytes;
    size_t *ends, count;
};

static double encode_s(const struct model *model, const struct table *table, size_t length,
                       struct blocks *blocks)
{
    struct sending *sending = sending_create(model);
    buffer_truncate(&blocks->bytes, 0);
    blocks->count = 0;
    const double start_s = monotonic_s();
    for (size_t row = 0; row < table->row_count; row++) {
        sending_add(sending, table->times_s[row], table_row(table, row));
        if (sending_pending(sending) == length || sending_full(sending) || row + 1 == table->row_count) {
            sending_close(sending, &blocks->bytes);
            blocks->ends[blocks->count++] = blocks->bytes.size;
        }
    }
    const double taken_s = monotonic_s() - start_s;
    sending_free(sending);
    return taken_s;
}

static void predict(void *outputs, const struct serving *state, const struct block_summary *block)
{
    (void)block;
    serving_predict(state, outputs);
}

static bool decode_s(const struct model *model, const struct blocks *blocks, double *best_s,
                     struct error *err)
{
    struct serving *serving = serving_create(model);
    float outputs[MODEL_MAX_OUTPUTS];
    struct block_summary summary;
    bool ok = true;
    const double start_s = monotonic_s();
    for (size_t i = 0, from = 0; ok && i < blocks->count; from = blocks->ends[i++])
        ok = serving_decode(serving, blocks->bytes.bytes + from, blocks->ends[i] - from, predict, outputs,
                            &summary, err);
    *best_s = fmin(*best_s, monotonic_s() - start_s);
    serving_free(serving);
    return ok;
}

static bool time_coding(const struct model *model, const struct table *table, size_t length,
                        struct error *err)
{
    struct blocks blocks = {.ends = allocate(table->row_count, sizeof(size_t))};
    double encoding_s = INFINITY, decoding_s = INFINITY;
    bool ok = true;
    for (size_t i = 0; ok && i < REPEATS; i++) {
        encoding_s = fmin(encoding_s, encode_s(model, table, length, &blocks));
        ok = decode_s(model, &blocks, &decoding_s, err);
    }
    if (ok)
        printf("%g %g\n", encoding_s / (double)table->row_count, decoding_s / (double)table->row_count);
    buffer_free(&blocks.bytes);
    free(blocks.ends);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: bench_coding MODEL DATA BLOCK\n", stderr);
        return STATUS_USAGE;
    }
    struct error err;
    struct model *model = model_read(argv[1], &err);
    struct table *table =
        model ? table_load_as(model->schema, (const char *[]){argv[2]}, 1, NULL, &err) : NULL;
    const bool ok = table && time_coding(model, table, strtoul(argv[3], NULL, 10), &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    table_free(table);
    model_free(model);
    return ok ? STATUS_OK : STATUS_FAILED;
}
