#include "model/calendar.h"

#include "base/memory.h"
#include "base/units.h"

#include <math.h>

enum { YEAR_S = 31556952, SEASONAL_DAY_HARMONICS = 2 };

static struct phasor phasor_product(struct phasor a, struct phasor b)
{
    return (struct phasor){a.sine * b.cosine + a.cosine * b.sine, a.cosine * b.cosine - a.sine * b.sine};
}

struct phasor phasor_at(double turns)
{
    /* Taylor's series of a quarter of the angle, which is then doubled twice. */
    const float x = (float)((turns - floor(turns + 0.5)) * (M_PI / 2)), xx = x * x;
    const struct phasor quarter = {
        x * (1 - xx * (1.0F / 6 - xx * (1.0F / 120 - xx * (1.0F / 5040)))),
        1 - xx * (0.5F - xx * (1.0F / 24 - xx * (1.0F / 720 - xx * (1.0F / 40320)))),
    };
    const struct phasor half = phasor_product(quarter, quarter);
    return phasor_product(half, half);
}

static size_t seasonal_day_terms(struct calendar calendar)
{
    return calendar.year_harmonics ? 2 * MIN(calendar.day_harmonics, SEASONAL_DAY_HARMONICS) : 0;
}

size_t calendar_size(struct calendar calendar)
{
    return 2 * (calendar.day_harmonics + calendar.year_harmonics + seasonal_day_terms(calendar));
}

static float *put_harmonics(float *terms, double turns, size_t count)
{
    if (!count)
        return terms;
    const struct phasor first = phasor_at(turns);
    struct phasor harmonic = first;
    for (size_t i = 0; i < count; i++) {
        *terms++ = harmonic.sine;
        *terms++ = harmonic.cosine;
        harmonic = phasor_product(harmonic, first);
    }
    return terms;
}

void calendar_terms(struct calendar calendar, int64_t time_s, float *terms)
{
    float *year = put_harmonics(terms, (double)(time_s % DAY_S) / DAY_S, calendar.day_harmonics);
    float *products = put_harmonics(year, (double)(time_s % YEAR_S) / YEAR_S, calendar.year_harmonics);
    for (size_t i = 0; i < seasonal_day_terms(calendar); i++) {
        *products++ = terms[i] * year[0];
        *products++ = terms[i] * year[1];
    }
}
