#include "sender/meter.h"

#include "base/crc32.h"
#include "base/file.h"

#include <math.h>
#include <stdlib.h>

enum { COPY_VERSION = 1, COPY_MAX_BYTES = 4096 };

void meter_spend(struct meter *meter, struct traffic traffic, int64_t now_s)
{
    if (traffic.billed_bytes > 0)
        budget_spend(meter->budget, (double)traffic.billed_bytes, now_s);
    meter->reserved_bytes = fmax(meter->reserved_bytes - (double)traffic.billed_bytes, 0);
    meter->totals->stream_bytes += (int64_t)traffic.stream_bytes;
    meter->totals->billed_bytes += (int64_t)traffic.billed_bytes;
}

void meter_refresh(struct meter *meter, int64_t now_s)
{
    struct budget_status status = budget_status(meter->budget, now_s);
    meter->totals->cycle_bytes = (int64_t)status.spent_bytes;
    meter->totals->cap_bytes = (int64_t)status.cap_bytes;
    meter->totals->cycle_end_s = status.cycle_end_s;
}

void meter_save(const struct meter *meter, struct buffer *out)
{
    buffer_put_varint(out, (uint64_t)ceil(meter->reserved_bytes));
    budget_save(meter->budget, out);
}

bool meter_restore(struct meter *meter, struct cursor in, int64_t now_s)
{
    uint64_t reserved_bytes = cursor_varint(&in);
    struct error ignored;
    if (in.failed || !budget_restore(meter->budget, in.bytes, in.left, &ignored))
        return false;
    if (reserved_bytes > 0)
        budget_spend(meter->budget, (double)reserved_bytes, now_s);
    return true;
}

static char *copy_path(const char *folder)
{
    return path_join(folder, "spent");
}

bool meter_write_copy(const struct meter *meter, const char *folder, struct error *err)
{
    struct buffer state = {0}, file = {0};
    meter_save(meter, &state);
    buffer_put_varint(&file, COPY_VERSION);
    buffer_put_varint(&file, crc32_extend(0, state.bytes, state.size));
    buffer_append(&file, state.bytes, state.size);
    char *path = copy_path(folder);
    bool ok = file_write(path, file.bytes, file.size, err);
    free(path);
    buffer_free(&file);
    buffer_free(&state);
    return ok;
}

void meter_read_copy(struct meter *meter, const char *folder, int64_t now_s)
{
    struct buffer file = {0};
    struct error ignored;
    char *path = copy_path(folder);
    if (file_read(path, COPY_MAX_BYTES, &file, &ignored)) {
        struct cursor in = {file.bytes, file.size, false};
        uint64_t version = cursor_varint(&in), checksum = cursor_varint(&in);
        if (version == COPY_VERSION && !in.failed && checksum == crc32_extend(0, in.bytes, in.left))
            meter_restore(meter, in, now_s);
    }
    free(path);
    buffer_free(&file);
}
