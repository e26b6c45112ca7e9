#include "codec/range_coder.h"

#include "base/memory.h"

#include <math.h>

/* The window is seven bytes, which leaves `low` a byte to carry into. */
enum { WINDOW_BYTES = 7, TOP_SHIFT = 48, LONGEST = 47, CHANCE_BITS = 16, LEARNING_SHIFT = 5 };
#define WINDOW (UINT64_C(1) << 56)
#define LEAST_RANGE (UINT64_C(1) << TOP_SHIFT)

struct range_coder range_writer(struct buffer *out)
{
    return (struct range_coder){.range = WINDOW, .out = out, .out_start = out->size};
}

static uint8_t byte_at(const struct range_coder *coder, size_t position)
{
    return position < coder->in_size ? coder->in[position] : 0;
}

struct range_coder range_reader(const uint8_t *bytes, size_t size)
{
    struct range_coder coder = {.range = WINDOW, .in = bytes, .in_size = size};
    for (size_t i = 0; i < WINDOW_BYTES; i++)
        coder.low = coder.low << 8 | byte_at(&coder, i);
    return coder;
}

static void raise_low(struct range_coder *coder, uint64_t by)
{
    coder->low += by;
    if (coder->low < WINDOW)
        return;
    coder->low -= WINDOW;
    for (size_t i = coder->out->size; ++coder->out->bytes[i - 1] == 0;)
        i--;
}

static void shift_out(struct range_coder *coder)
{
    *buffer_extend(coder->out, 1) = (uint8_t)(coder->low >> TOP_SHIFT);
    coder->low = (coder->low << 8) % WINDOW;
}

static inline void narrow(struct range_coder *coder, uint64_t start, uint64_t size)
{
    if (range_is_reading(coder)) {
        coder->low -= start;
        if (coder->low >= size) {
            coder->damaged = true;
            coder->low = 0;
        }
    } else {
        raise_low(coder, start);
    }
    for (coder->range = size; coder->range <= LEAST_RANGE; coder->range <<= 8, coder->position++) {
        if (range_is_reading(coder))
            coder->low = coder->low << 8 | byte_at(coder, coder->position + WINDOW_BYTES);
        else
            shift_out(coder);
    }
}

bool range_finish(struct range_coder *coder)
{
    if (range_is_reading(coder))
        return !coder->damaged && coder->in_size <= coder->position + 1 &&
               (!coder->in_size || coder->in[coder->in_size - 1]);
    /* The range is wider than one step of the top byte, so that byte settles it; a carry may do without even
     * that. */
    const uint64_t to_carry = (WINDOW - coder->low) % WINDOW;
    raise_low(coder, to_carry < coder->range ? to_carry : to_carry % LEAST_RANGE);
    shift_out(coder);
    size_t size = coder->out->size;
    while (size > coder->out_start && !coder->out->bytes[size - 1])
        size--;
    buffer_truncate(coder->out, size);
    return true;
}

double range_bits(const struct range_coder *coder)
{
    return 8 * (double)(coder->position + WINDOW_BYTES) - log2((double)coder->range);
}

size_t range_code_symbol(struct range_coder *coder, const uint32_t *weights, size_t count, size_t symbol)
{
    uint64_t total = 0, start = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    const uint64_t unit = coder->range / MAX(total, 1);
    if (range_is_reading(coder))
        for (symbol = 0; symbol + 1 < count && (start + weights[symbol]) * unit <= coder->low; symbol++)
            start += weights[symbol];
    else
        for (size_t i = 0; i < symbol; i++)
            start += weights[i];
    narrow(coder, start * unit, weights[symbol] * unit);
    return symbol;
}

bool range_code_flag(struct range_coder *coder, uint16_t chance, bool flag)
{
    const uint64_t for_true = (coder->range >> CHANCE_BITS) * chance, for_false = coder->range - for_true;
    if (range_is_reading(coder))
        flag = coder->low >= for_false;
    narrow(coder, flag ? for_false : 0, flag ? for_true : for_false);
    return flag;
}

bool range_code_adaptive(struct range_coder *coder, uint16_t *chance, bool flag)
{
    flag = range_code_flag(coder, *chance, flag);
    if (flag)
        *chance += (UINT16_MAX - *chance) >> LEARNING_SHIFT;
    else
        *chance -= *chance >> LEARNING_SHIFT;
    return flag;
}

uint64_t range_code_bits(struct range_coder *coder, unsigned count, uint64_t value)
{
    uint64_t result = 0;
    while (count--)
        result = result << 1 | range_code_flag(coder, 1 << (CHANCE_BITS - 1), value >> count & 1);
    return result;
}

static uint64_t magnitude_of(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static unsigned length_of(int64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(magnitude_of(value)) : 0;
}

/* The bits under the leading one, then the sign. */
static int64_t code_digits(struct range_coder *coder, unsigned length, int64_t value)
{
    coder->damaged |= length > LONGEST;
    if (!length || length > LONGEST)
        return 0;
    const uint64_t magnitude =
        UINT64_C(1) << (length - 1) | range_code_bits(coder, length - 1, magnitude_of(value));
    return range_code_bits(coder, 1, value < 0) ? -(int64_t)magnitude : (int64_t)magnitude;
}

int64_t range_code_small(struct range_coder *coder, int64_t value)
{
    unsigned length = 0;
    while (length <= LONGEST && range_code_bits(coder, 1, length < length_of(value)))
        length++;
    return code_digits(coder, length, value);
}

int64_t range_code_large(struct range_coder *coder, int64_t value)
{
    return code_digits(coder, (unsigned)range_code_bits(coder, 6, length_of(value)), value);
}

int64_t range_code_usual(struct range_coder *coder, uint16_t longer[LENGTH_CHANCES], int64_t value)
{
    unsigned length = 0;
    while (length <= LONGEST &&
           range_code_adaptive(coder, &longer[MIN(length, LENGTH_CHANCES - 1)], length < length_of(value)))
        length++;
    return code_digits(coder, length, value);
}
