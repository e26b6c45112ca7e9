#include "receiver/tally.h"

#include <math.h>

/* An error that one side lacks is the other's. */
static double blend(double error, double other, double other_share)
{
    if (isnan(error) || other_share >= 1)
        return other;
    return isnan(other) ? error : error + other_share * (other - error);
}

void tally_add(struct tally *sum, const struct tally *part)
{
    sum->readings += part->readings;
    sum->payload_bits += part->payload_bits;
    sum->bound_bits += part->bound_bits;
    sum->traffic.stream_bytes += part->traffic.stream_bytes;
    sum->traffic.billed_bytes += part->traffic.billed_bytes;
    sum->skipped_lines += part->skipped_lines;
    if (!part->scored)
        return;
    sum->scored += part->scored;
    const double share = (double)part->scored / (double)sum->scored;
    sum->served_error = blend(sum->served_error, part->served_error, share);
    sum->model_error = blend(sum->model_error, part->model_error, share);
    sum->persistence_error = blend(sum->persistence_error, part->persistence_error, share);
}

bool tally_is_empty(const struct tally *tally)
{
    return !tally->readings && !tally->traffic.stream_bytes && !tally->traffic.billed_bytes &&
           !tally->skipped_lines && !tally->scored;
}

void tally_save(const struct tally *tally, struct buffer *out)
{
    buffer_put_signed(out, tally->day);
    buffer_put_varint(out, tally->readings);
    if (tally->readings) {
        buffer_put_double(out, tally->payload_bits);
        buffer_put_double(out, tally->bound_bits);
    }
    buffer_put_varint(out, tally->traffic.stream_bytes);
    buffer_put_varint(out, tally->traffic.billed_bytes);
    buffer_put_varint(out, tally->skipped_lines);
    buffer_put_varint(out, tally->scored);
    if (tally->scored) {
        buffer_put_double(out, tally->served_error);
        buffer_put_double(out, tally->model_error);
        buffer_put_double(out, tally->persistence_error);
    }
}

void tally_restore(struct tally *tally, struct cursor *in)
{
    *tally = (struct tally){.day = cursor_signed(in)};
    tally->readings = cursor_varint(in);
    if (tally->readings) {
        tally->payload_bits = cursor_double(in);
        tally->bound_bits = cursor_double(in);
    }
    tally->traffic.stream_bytes = cursor_varint(in);
    tally->traffic.billed_bytes = cursor_varint(in);
    tally->skipped_lines = cursor_varint(in);
    tally->scored = cursor_varint(in);
    if (tally->scored) {
        tally->served_error = cursor_double(in);
        tally->model_error = cursor_double(in);
        tally->persistence_error = cursor_double(in);
    }
}
