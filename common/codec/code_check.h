/* Whether a code from a file can be run: every table has its size, and no sum of its integers can overflow.
 */
#pragma once

#include "codec/code.h"

bool code_check(const Slipcast__Code *code, size_t dimensions, struct error *err);
