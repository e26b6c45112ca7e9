#include "base/crc32.h"

/* A year of readings is a kilobyte, so a table would gain nothing. */
uint32_t crc32_extend(uint32_t crc, const uint8_t *bytes, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0xedb88320U;
    }
    return ~crc;
}
