#include "model/rating.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

static double between(double from, double to, double share)
{
    return from + share * (to - from);
}

struct block_rating rating_at(const struct rating *rating, size_t readings)
{
    const struct block_rating *low = rating->blocks;
    while (low + 2 < rating->blocks + RATING_LENGTHS && readings >= low[1].readings)
        low++;
    const struct block_rating *high = low + 1;
    /* A block loses a fixed amount at its end, so figures are close to linear in 1 / length. */
    const double from = 1.0 / (double)low->readings, to = 1.0 / (double)high->readings;
    const double share = CLAMP((from - 1.0 / (double)MAX(readings, 1)) / (from - to), 0, 1);
    return (struct block_rating){
        .readings = readings,
        .payload_bits = between(low->payload_bits, high->payload_bits, share),
        .error = between(low->error, high->error, share),
        .bound_bits = between(low->bound_bits, high->bound_bits, share),
        .independent_bound_bits = between(low->independent_bound_bits, high->independent_bound_bits, share),
    };
}

void rating_half_widths(const struct rating *rating, size_t outputs, int64_t age, float *half_widths)
{
    const double place = age < 1 ? 0 : MIN(1 + log2((double)age), RATING_AGES - 1);
    const size_t row = MIN((size_t)place, RATING_AGES - 2);
    const float *low = rating->half_widths + row * outputs, *high = low + outputs;
    for (size_t i = 0; i < outputs; i++)
        half_widths[i] = (float)between(low[i], high[i], place - (double)row);
}

Slipcast__Rating *rating_to_message(const struct rating *rating, size_t outputs)
{
    struct {
        Slipcast__Rating rating;
        Slipcast__BlockRating blocks[RATING_LENGTHS], *list[RATING_LENGTHS];
    } *whole = allocate(1, sizeof *whole);
    for (size_t i = 0; i < RATING_LENGTHS; i++) {
        Slipcast__BlockRating *block = whole->list[i] = &whole->blocks[i];
        slipcast__block_rating__init(block);
        block->readings = (uint32_t)rating->blocks[i].readings;
        block->payload_bits = rating->blocks[i].payload_bits;
        block->error = rating->blocks[i].error;
        block->bound_bits = rating->blocks[i].bound_bits;
        block->independent_bound_bits = rating->blocks[i].independent_bound_bits;
    }
    Slipcast__Rating *message = &whole->rating;
    slipcast__rating__init(message);
    message->n_blocks = RATING_LENGTHS;
    message->blocks = whole->list;
    message->uncompressed_error = rating->uncompressed_error;
    message->has_persistence_error = !isnan(rating->persistence_error);
    message->persistence_error = rating->persistence_error;
    message->saturated = rating->saturated;
    message->out_of_reach = rating->out_of_reach;
    message->kernel_bound = rating->kernel_bound;
    message->n_half_widths = RATING_AGES * outputs;
    message->half_widths = rating->half_widths;
    return message;
}

static bool is_size(double value)
{
    return isfinite(value) && value >= 0;
}

static bool is_sound(const Slipcast__Rating *message, size_t outputs)
{
    bool sound = message->n_blocks == RATING_LENGTHS && message->n_half_widths == RATING_AGES * outputs &&
                 is_size(message->uncompressed_error) && is_size(message->persistence_error);
    for (size_t i = 0; sound && i < RATING_LENGTHS; i++) {
        const Slipcast__BlockRating *block = message->blocks[i];
        sound = block->readings > (i ? message->blocks[i - 1]->readings : 0) &&
                is_size(block->payload_bits) && is_size(block->error) && is_size(block->bound_bits) &&
                is_size(block->independent_bound_bits);
    }
    for (size_t i = 0; sound && i < message->n_half_widths; i++)
        sound = is_size(message->half_widths[i]);
    return sound;
}

bool rating_from_message(struct rating *rating, const Slipcast__Rating *message, size_t outputs,
                         struct error *err)
{
    if (!is_sound(message, outputs))
        return FAIL(err, "its held-out figures are incomplete or not numbers");
    *rating = (struct rating){
        .uncompressed_error = message->uncompressed_error,
        .persistence_error = message->has_persistence_error ? message->persistence_error : NAN,
        .saturated = message->saturated,
        .out_of_reach = message->out_of_reach,
        .kernel_bound = message->kernel_bound,
        .half_widths = duplicate(message->half_widths, message->n_half_widths, sizeof(float)),
    };
    for (size_t i = 0; i < RATING_LENGTHS; i++) {
        const Slipcast__BlockRating *block = message->blocks[i];
        rating->blocks[i] = (struct block_rating){block->readings, block->payload_bits, block->error,
                                                  block->bound_bits, block->independent_bound_bits};
    }
    return true;
}

void rating_free(struct rating *rating)
{
    free(rating->half_widths);
    *rating = (struct rating){0};
}
