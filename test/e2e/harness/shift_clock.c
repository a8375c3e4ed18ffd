/*
 * For LD_PRELOAD. time() is ahead by as many seconds as the file $CLOCK_SHIFT has bytes, which a
 * test may change at any time.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

time_t time(time_t *timer)
{
    const char *path = getenv("CLOCK_SHIFT");
    struct stat shift;
    struct timespec now;
    if (!path || stat(path, &shift) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0)
        abort();
    time_t shifted = now.tv_sec + shift.st_size;
    if (timer)
        *timer = shifted;
    return shifted;
}
