#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fail(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = 0;
    error->cause[0] = '\0';
    return false;
}

bool fail_in(struct error *error, const char *format, ...)
{
    struct error outer;
    char context[sizeof outer.message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    fail(&outer, "%s: %s", context, error->message);
    memcpy(error->message, outer.message, sizeof error->message);
    return false;
}
