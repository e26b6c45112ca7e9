/* CRC-32 as in zip and PNG. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The checksum of what gave `crc` (0 for nothing) followed by these bytes. */
uint32_t crc32_extend(uint32_t crc, const uint8_t *bytes, size_t size);
