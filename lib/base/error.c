#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool fail(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = 0;
    return false;
}

bool fail_in(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    char context[sizeof cause.message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    fail(error, "%s: %s", context, cause.message);
    error->status = cause.status;
    return false;
}
