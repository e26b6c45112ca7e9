/* exp, log and the activations in plain float arithmetic: loops over them vectorise, and they give the same
 * bits everywhere, which libm's do not. Errors are a few units in the last place. */
#pragma once

#include "base/vectorise.h"
#include "nn/network.h"

#include <string.h>

#define LN_2 0.693147181F
#define LOG2_E 1.442695041F

KERNEL_PART uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

KERNEL_PART float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* 2^x for x ≤ 127, held at 2^-80 and above so that products of results are seldom denormal, and slow. */
KERNEL_PART float elementary_exp2(float x)
{
    x = x > -80 ? x : -80;
    const float shifted = x + 0x1.8p23F; /* leaves the nearest integer in the low bits */
    const float r = x - (shifted - 0x1.8p23F), r2 = r * r;
    const float power = (1 + 0.693146978F * r) +
                        r2 * ((0.240222421F + 0.055507337F * r) + r2 * (0.009671513F + 0.001326473F * r));
    return float_of_bits(bits_of_float(power) + (bits_of_float(shifted) << 23));
}

KERNEL_PART float elementary_exp(float x)
{
    return elementary_exp2((x < 80 ? x : 80) * LOG2_E);
}

/* For normal x > 0: log m = 2 atanh((m - 1) / (m + 1)), with the mantissa m brought within √2 of 1. */
KERNEL_PART float elementary_log(float x)
{
    const uint32_t root_half = 0x3f3504f3, moved = bits_of_float(x) + (0x3f800000 - root_half);
    const float m = float_of_bits((moved & 0x7fffff) + root_half), s = (m - 1) / (m + 1), s2 = s * s;
    return (float)((int32_t)(moved >> 23) - 127) * LN_2 +
           s * (2 + s2 * (2.0F / 3 + s2 * (2.0F / 5 + s2 * (2.0F / 7))));
}

KERNEL_PART float elementary_sigmoid(float x)
{
    return 1 / (1 + elementary_exp(-x));
}

/* The activation of x; its derivative goes to *slope. */
KERNEL_PART float elementary_activate(enum activation activation, float x, float *slope)
{
    if (activation == ACTIVATION_RELU) {
        *slope = x > 0 ? 1.0F : 0.0F;
        return x > 0 ? x : 0;
    }
    const float s = elementary_sigmoid(activation == ACTIVATION_TANH ? 2 * x : x), bell = s * (1 - s);
    if (activation == ACTIVATION_SILU) {
        *slope = s + x * bell;
        return x * s;
    }
    *slope = activation == ACTIVATION_TANH ? 4 * bell : bell;
    return activation == ACTIVATION_TANH ? 2 * s - 1 : s;
}

KERNEL_PART void elementary_activate_each(enum activation activation, float *restrict values,
                                          float *restrict slopes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float unused;
        values[i] = elementary_activate(activation, values[i], slopes ? &slopes[i] : &unused);
    }
}

/* In place, with a loop of its own for each activation. `slopes` may be NULL. */
KERNEL_PART void elementary_activate_all(enum activation activation, float *values, float *slopes,
                                         size_t count)
{
    if (activation == ACTIVATION_RELU)
        elementary_activate_each(ACTIVATION_RELU, values, slopes, count);
    else if (activation == ACTIVATION_SILU)
        elementary_activate_each(ACTIVATION_SILU, values, slopes, count);
    else if (activation == ACTIVATION_TANH)
        elementary_activate_each(ACTIVATION_TANH, values, slopes, count);
    else
        elementary_activate_each(ACTIVATION_SIGMOID, values, slopes, count);
}

/* For other KERNEL_PARTs only: clang will not pass a vector straight from a VECTORISED function. */
KERNEL_PART float sum_of_lanes(floats v)
{
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

/* Reads `count` rounded up to whole vectors. */
KERNEL_PART float sum_of_vectors(const float *values, size_t count)
{
    floats sums = {0};
    for (size_t i = 0; i < count; i += LANES)
        sums += *(const floats *)(values + i);
    return sum_of_lanes(sums);
}
