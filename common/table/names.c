#include "table/names.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Where the brackets that end the name open, or its length. */
static size_t unit_start(struct cell name)
{
    if (name.size == 0)
        return 0;
    char close = name.text[name.size - 1];
    if (close != ')' && close != ']')
        return name.size;
    char open = close == ')' ? '(' : '[';
    size_t depth = 0;
    for (size_t i = name.size - 1; i > 0; i--) {
        depth += name.text[i] == close;
        /* x[3] and Temp(2) are elements of an array, and have no unit. */
        if (name.text[i] == open && --depth == 0)
            return i + 2 + strspn(name.text + i + 1, "0123456789,") == name.size ? name.size : i;
    }
    return name.size;
}

struct cell name_stem(const char *name)
{
    return cell_trimmed((struct cell){name, unit_start(cell_of(name))});
}

struct cell name_unit(const char *name)
{
    size_t size = strlen(name), start = unit_start(cell_of(name));
    return start < size ? cell_trimmed((struct cell){name + start + 1, size - start - 2}) : cell_of("");
}

char *name_folded(struct cell name)
{
    char *bytes = cell_copy(name), *folded = text_to_utf8(bytes), *out = folded;
    free(bytes);
    for (const char *in = folded; *in; in++) {
        bool accented_capital = out > folded && out[-1] == '\xc3' && (uint8_t)*in < 0x9f;
        if (!strchr(" \t_-", *in))
            *out++ = (char)(accented_capital ? *in + 0x20 : ascii_lower(*in));
    }
    *out = '\0';
    return folded;
}

bool names_alike(struct cell a, struct cell b)
{
    char *first = name_folded(a), *second = name_folded(b);
    bool alike = strcmp(first, second) == 0;
    free(first);
    free(second);
    return alike;
}

bool name_refers_to(const char *given, const char *name)
{
    return names_alike(cell_of(given), cell_of(name)) || names_alike(cell_of(given), name_stem(name));
}

size_t names_find(const char *const *names, size_t count, const char *given)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], given) == 0)
            return i;
    size_t found = NOWHERE, stems = 0;
    for (size_t i = 0; i < count; i++) {
        if (names_alike(cell_of(given), cell_of(names[i])))
            return i;
        if (names_alike(cell_of(given), name_stem(names[i]))) {
            found = i;
            stems++;
        }
    }
    return stems == 1 ? found : NOWHERE;
}

static const char *nearest_by_stem(const char *const *names, size_t count, const char *given)
{
    char **stems = allocate(count, sizeof *stems);
    for (size_t i = 0; i < count; i++)
        stems[i] = cell_copy(name_stem(names[i]));
    const char *stem = text_nearest(given, (const char *const *)stems, count), *nearest = NULL;
    for (size_t i = 0; i < count; i++)
        if (stems[i] == stem)
            nearest = names[i];
    texts_free(stems, count);
    return nearest;
}

void names_suggest(const char *const *names, size_t count, const char *given, struct buffer *out)
{
    enum { MOST_LISTED = 12 };
    const char *nearest = text_nearest(given, names, count);
    if (!nearest)
        nearest = nearest_by_stem(names, count, given);
    if (nearest) {
        buffer_printf(out, "did you mean '%s'?", nearest);
        return;
    }
    buffer_append_text(out, "the columns are ");
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++)
        buffer_printf(out, "%s%.40s", i > 0 ? ", " : "", names[i]);
    if (count > MOST_LISTED)
        buffer_printf(out, " and %zu more", count - MOST_LISTED);
}

/* Takes the next run of letters from `rest`; a capital after a small letter starts one. */
static struct cell next_word(struct cell *rest)
{
    const char *at = rest->text, *end = at + rest->size;
    while (at < end && !is_letter(*at))
        at++;
    const char *start = at;
    while (at < end && is_letter(*at) && !(at > start && *at < 'a' && at[-1] >= 'a'))
        at++;
    *rest = (struct cell){at, (size_t)(end - at)};
    return (struct cell){start, (size_t)(at - start)};
}

bool name_has_word(const char *name, const char *words)
{
    for (struct cell rest = cell_of(name); rest.size > 0;)
        if (cell_among(next_word(&rest), words))
            return true;
    return false;
}

static bool stem_among(const char *name, const char *words)
{
    char *stem = name_folded(name_stem(name));
    bool among = cell_among(cell_of(stem), words);
    free(stem);
    return among;
}

static bool stem_ends_with(const char *name, const char *ending)
{
    char *stem = name_folded(name_stem(name));
    bool ends = text_ends_with(stem, ending);
    free(stem);
    return ends;
}

bool name_suggests_time(const char *name)
{
    return name_has_word(name, "time date datetime timestamp stamp epoch unix unixtime utc gmt dateutc datum "
                               "zeit uhrzeit zeitstempel tijd tid fecha hora heure ora yyyymmdd yyyymmddhh "
                               "yyyymmddhhmm") ||
           stem_among(name, "ts dt data valid when createdat");
}

bool name_suggests_direction(const char *name)
{
    return name_has_word(name, "dir direction direccion direcci direcao dire direzione wd wdir wdr mwd drct "
                               "heading bearing azimuth vane") ||
           stem_among(name, "dd ddd ddvec") || stem_ends_with(name, "dir") ||
           stem_ends_with(name, "richtung") || stem_ends_with(name, "richting");
}

bool name_suggests_row_number(const char *name)
{
    return stem_among(name,
                      "# no no. nr nr. row rowid rownumber index idx id record recordid recno recnbr seq "
                      "sequence entryid sample line unnamed:0 column1");
}

bool name_suggests_identifier(const char *name)
{
    return name_has_word(name, "id uuid guid serial") || name_suggests_station(name) != STATION_UNLIKELY;
}

enum station_hint name_suggests_station(const char *name)
{
    if (stem_among(name, "stationid stationsid stationno stationnumber stationcode stn stnid staid siteid "
                         "siteno sitecode climateid wmo wmoid wban icao deviceid deveui sensorid loggerid "
                         "nodeid locationid codigo numposte"))
        return STATION_ID;
    if (stem_among(name, "station stationname site sitename location locationname city device devicename "
                         "estacao estacion stazione"))
        return STATION_NAME;
    return stem_among(name, "id name sensor node logger serial entityid parameter variable")
               ? STATION_PERHAPS
               : STATION_UNLIKELY;
}

/* Each line spells one unit, folded. */
static const char *const unit_spellings[] = {
    "c °c ºc ℃ degc deg.c celsius degreec degreesc degreecelsius degreescelsius gradc",
    "f °f ºf ℉ degf deg.f fahrenheit degreef degreesf degreesfahrenheit",
    "k kelvin degk",
    "% percent pct %rh rh%",
    "hpa mbar mb millibar millibars",
    "kpa",
    "pa",
    "inhg",
    "mmhg",
    "m/s ms1 mps m/sec meters/second metres/second",
    "km/h kmh kph km/hr kmh1",
    "mph mi/h miles/hour",
    "kt kn kts knot knots",
    "mm millimeters millimetres",
    "cm",
    "m meter meters metre metres",
    "km",
    "in inch inches",
    "ft feet",
    "mi miles",
    "mm/h mm/hr",
    "in/h in/hr",
    "w/m2 w/m² w/m^2 w/m**2 wm2",
    "ug/m3 µg/m3 µg/m³ μg/m3 μg/m³",
    "ppm",
    "ppb",
    "lx lux",
    "v volt volts",
    "mv",
    "kw",
    "kwh",
    "s sec seconds",
    "rad radian radians",
    "deg ° º degree degrees degt degtrue degreestrue °t grad gr °(gr) graden",
};

static size_t find_unit(struct cell unit)
{
    char *folded = name_folded(unit);
    size_t found = NOWHERE;
    for (size_t i = 0; i < COUNT_OF(unit_spellings) && found == NOWHERE; i++)
        if (cell_among(cell_of(folded), unit_spellings[i]))
            found = i;
    free(folded);
    return found;
}

bool unit_is_known(struct cell unit)
{
    return unit.size > 0 && unit.size < 24 && find_unit(unit) != NOWHERE;
}

bool units_same(struct cell a, struct cell b)
{
    return cells_equal(a, b) || names_alike(a, b) || (unit_is_known(a) && find_unit(a) == find_unit(b));
}

bool unit_is_degrees(const char *unit)
{
    return units_same(cell_of(unit), cell_of("deg"));
}
