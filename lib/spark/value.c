#include "lib/spark/value.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The bytes that a unit's first letter stands for, or 0. */
static int64_t unit_bytes(char letter)
{
    static const char letters[] = "bkmgtp";
    const char *found = letter ? strchr(letters, tolower((unsigned char)letter)) : NULL;
    return found ? INT64_C(1) << (10 * (found - letters)) : 0;
}

bool spark_parse_size(const char *text, int64_t unit, int64_t *size)
{
    if (!isdigit((unsigned char)text[*text == '-']))
        return false;
    char *suffix;
    errno = 0;
    int64_t count = strtoll(text, &suffix, 10);
    int64_t written = *suffix ? unit_bytes(*suffix) : unit;
    const char *rest = *suffix ? suffix + 1 : suffix;
    bool ends_well = !*rest || (written != SPARK_BYTE && strcasecmp(rest, "b") == 0); /* "mb" */
    if (errno || !written || !ends_well)
        return false;
    if (written >= unit)
        return !__builtin_mul_overflow(count, written / unit, size);
    *size = count / (unit / written);
    return true;
}

const char *spark_respell_size(struct arena *arena, const char *text)
{
    char *suffix;
    double count = strtod(text, &suffix);
    suffix += strspn(suffix, " ");
    double mib = ceil(count * (double)unit_bytes(*suffix) / SPARK_MIB);
    if (!(mib >= 1 && mib <= INT32_MAX) || suffix[1 + strspn(suffix + 1, "iIbB ")])
        return NULL;
    int64_t whole = (int64_t)mib;
    return whole % 1024 ? arena_printf(arena, "%" PRId64 "m", whole)
                        : arena_printf(arena, "%" PRId64 "g", whole / 1024);
}

bool spark_parse_int(const char *text, int32_t *value)
{
    bool negative = *text == '-';
    long count;
    if (!text_to_count(text + (negative || *text == '+'), INT32_MAX, &count))
        return false;
    *value = (int32_t)(negative ? -count : count);
    return true;
}

bool spark_parse_double(const char *text, double *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;
    *value = strtod(text, &end);
    if (text_is(digits, "Infinity") || text_is(digits, "NaN"))
        return true;
    /* Unlike C, Java wants an exponent after hex digits, and allows a type suffix. */
    bool number = end > text && (isdigit((unsigned char)*digits) || *digits == '.');
    if (!number || (strpbrk(digits, "xX") && !strpbrk(digits, "pP")))
        return false;
    return !*end || (strchr("fFdD", *end) && !end[1]);
}

const char *spark_trim(struct arena *arena, const char *text)
{
    while (*text && (unsigned char)*text <= ' ')
        text++;
    size_t length = strlen(text);
    while (length && (unsigned char)text[length - 1] <= ' ')
        length--;
    return text[length] ? arena_strndup(arena, text, length) : text;
}
