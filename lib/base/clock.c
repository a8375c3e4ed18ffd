#include "lib/base/clock.h"

#include "lib/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

millis clock_now(void)
{
    return (millis)(clock_seconds() * 1e3);
}

millis clock_jitter(millis delay)
{
    uint32_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return delay;
    return delay + random % (delay / 2 + 1);
}

static millis take_unit(const char **text)
{
    static const struct {
        const char *name;
        millis length;
    } units[] = {{"ms", 1}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};
    for (size_t i = 0; i < COUNT(units); i++)
        if (text_starts(*text, units[i].name)) {
            *text += strlen(units[i].name);
            return units[i].length;
        }
    return 0;
}

bool clock_parse_duration(const char *text, millis *duration)
{
    const millis longest = 36500 * DAY;
    double total = 0;
    if (text_is(text, "0"))
        text = "0s";
    do {
        char *end;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return false;
        text = end;
        millis unit = take_unit(&text);
        total += number * (double)unit;
        if (!unit || total > (double)longest)
            return false;
    } while (*text);
    *duration = llround(total);
    return true;
}

static const char time_format[] = "%Y-%m-%dT%H:%M:%SZ";

time_t clock_parse_time(const char *text)
{
    struct tm parts = {0};
    return text && strptime(text, time_format, &parts) ? timegm(&parts) : 0;
}

struct timestamp clock_format_time(time_t time)
{
    struct timestamp stamp = {""};
    struct tm parts;
    if (gmtime_r(&time, &parts))
        strftime(stamp.text, sizeof stamp.text, time_format, &parts);
    return stamp;
}

struct timestamp clock_format_age(time_t seconds)
{
    static const struct {
        millis length;
        char letter;
    } units[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    millis age = seconds > 0 ? seconds * SECOND : 0;
    size_t i = 0;
    while (units[i].length > SECOND && age < 2 * units[i].length)
        i++;
    struct timestamp text;
    snprintf(text.text, sizeof text.text, "%d%c", (int)(age / units[i].length), units[i].letter);
    return text;
}
