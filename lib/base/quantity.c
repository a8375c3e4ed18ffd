#include "lib/base/quantity.h"

#include "lib/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const binary_suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

/* digits × 10^tens × 2^twos */
struct number {
    quantity digits;
    long tens;
    int twos;
};

/* Digits past those that QUANTITY_MAX has only round up. */
static const char *read_digits(const char *text, struct number *number)
{
    bool fraction = false;
    bool any = false;
    bool dropped = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        any = true;
        if (number->digits <= QUANTITY_MAX) {
            number->digits = number->digits * 10 + (*text - '0');
            number->tens -= fraction;
        } else {
            dropped |= *text != '0';
            number->tens += !fraction;
        }
    }
    number->digits += dropped;
    return any ? text : NULL;
}

static bool read_suffix(const char *text, struct number *number)
{
    static const char decimal[] = "num kMGTPE";
    for (size_t i = 0; i < COUNT(binary_suffixes); i++) {
        if (text_is(text, binary_suffixes[i])) {
            number->twos = 10 * (int)i;
            return true;
        }
    }
    const char *letter = strchr(decimal, text[0]);
    if (letter && text[0] != ' ' && !text[1]) {
        number->tens += 3 * (letter - decimal) - 9;
        return true;
    }
    long exponent;
    if (tolower((unsigned char)text[0]) != 'e' ||
        !text_to_count(text + 1 + (text[1] == '-' || text[1] == '+'), INT32_MAX, &exponent))
        return false;
    number->tens += text[1] == '-' ? -exponent : exponent;
    return true;
}

bool quantity_parse(const char *text, quantity *value)
{
    struct number number = {.tens = 3};
    if (!text)
        return false;
    text = read_digits(text + (*text == '+'), &number);
    if (!text || !read_suffix(text, &number))
        return false;
    for (; number.digits >> (126 - number.twos); number.tens++) /* Room for the shift. */
        number.digits = (number.digits + 9) / 10;
    quantity result = number.digits << number.twos;
    for (; number.tens > 0 && result && result <= QUANTITY_MAX; number.tens--)
        result *= 10;
    for (; number.tens < 0 && result > 1; number.tens++)
        result = (result + 9) / 10;
    *value = quantity_clamp(result);
    return true;
}

bool quantity_from_json(const json_t *json, quantity *value)
{
    char text[32];
    if (json_is_integer(json))
        snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else if (json_is_real(json))
        snprintf(text, sizeof text, "%.15g", json_real_value(json));
    else
        return quantity_parse(json_string_value(json), value);
    return quantity_parse(text, value);
}

const char *quantity_format(struct arena *arena, quantity value, bool binary)
{
    int64_t whole = (int64_t)(value / QUANTITY_ONE);
    int thousandths = (int)(value % QUANTITY_ONE);
    if (thousandths && whole)
        return arena_printf(arena, "%" PRId64 "%03dm", whole, thousandths);
    if (thousandths)
        return arena_printf(arena, "%dm", thousandths);
    size_t suffix = 0;
    for (; binary && whole && whole % 1024 == 0; whole /= 1024)
        suffix++;
    return arena_printf(arena, "%" PRId64 "%s", whole, binary_suffixes[suffix]);
}
