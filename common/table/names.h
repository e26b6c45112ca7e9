/* Column names and units: when two are the same, and what a name suggests about its column. */
#pragma once

#include "base/buffer.h"
#include "table/words.h"

/* "T (degC)" and "T [degC]" have the stem "T" and the unit "degC". Without brackets the unit is empty. */
struct cell name_stem(const char *name);
struct cell name_unit(const char *name);

/* What is compared: UTF-8 in lower case, without spaces, underscores and hyphens. The caller frees it. */
char *name_folded(struct cell name);

bool names_alike(struct cell a, struct cell b);

/* Whether a user who writes `given` may mean the column `name`. */
bool name_refers_to(const char *given, const char *name);

/* The position of the name that `given` means: exactly, or else whatever its case, or else by its stem, if
 * only one has that. NOWHERE if there is none. */
size_t names_find(const char *const *names, size_t count, const char *given);

/* Appends what to say after a name that was not found: the nearest, or else some of those that there are. */
void names_suggest(const char *const *names, size_t count, const char *given, struct buffer *out);

/* Whether one of the name's words is among the lower-case `words`: "WindDir_avg" has wind, dir and avg. */
bool name_has_word(const char *name, const char *words);

bool name_suggests_time(const char *name);
bool name_suggests_direction(const char *name);
bool name_suggests_row_number(const char *name);
bool name_suggests_identifier(const char *name);

/* How surely a column so named tells stations apart. A plain `id` may as well number the rows. */
enum station_hint { STATION_UNLIKELY, STATION_PERHAPS, STATION_NAME, STATION_ID };
enum station_hint name_suggests_station(const char *name);

bool unit_is_known(struct cell unit);

/* "°C", "degC" and "Celsius" are the same, as are "hPa" and "mbar". */
bool units_same(struct cell a, struct cell b);

bool unit_is_degrees(const char *unit);
