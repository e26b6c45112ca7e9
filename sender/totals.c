#include "sender/totals.h"

#include "base/memory.h"

static const size_t integer_offsets[] = {
    offsetof(struct totals, readings),        offsetof(struct totals, last_reading_s),
    offsetof(struct totals, open_readings),   offsetof(struct totals, bad_lines),
    offsetof(struct totals, repeated_rows),   offsetof(struct totals, wild_rows),
    offsetof(struct totals, stream_bytes),    offsetof(struct totals, billed_bytes),
    offsetof(struct totals, last_delivery_s), offsetof(struct totals, cycle_bytes),
    offsetof(struct totals, cap_bytes),       offsetof(struct totals, cycle_end_s),
};

void totals_save(const struct totals *totals, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(integer_offsets); i++)
        buffer_put_signed(out, *(const int64_t *)((const char *)totals + integer_offsets[i]));
    buffer_put_double(out, totals->payload_bits);
}

bool totals_restore(struct totals *totals, struct cursor in)
{
    for (size_t i = 0; i < COUNT_OF(integer_offsets); i++)
        *(int64_t *)((char *)totals + integer_offsets[i]) = cursor_signed(&in);
    totals->payload_bits = cursor_double(&in);
    return !in.failed;
}
