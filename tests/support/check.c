#include "support/check.h"

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    print_error("\"%s\" is %s:\n%s\n", part, wanted ? "not in" : "in", text ? text : "NULL");
    _fail(file, line);
}

void check_near(double value, double expected, double tolerance, const char *what, const char *file, int line)
{
    if (value == expected || fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %.10g, not within %g of %.10g\n", what, value, tolerance, expected);
    _fail(file, line);
}

void check_between(double value, double low, double high, const char *what, const char *file, int line)
{
    if (value >= low && value <= high)
        return;
    print_error("%s is %.10g, not between %.10g and %.10g\n", what, value, low, high);
    _fail(file, line);
}
