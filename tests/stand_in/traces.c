/* What other processes can see of this one, in files beside the script. A read-only folder is fine. */
#include "stand_in.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>

char *beside_script(char path[static 4096], const char *format, ...) {
    char *script = strdup(getenv("STAND_IN_SCRIPT"));
    int length = snprintf(path, 4096, "%s/", dirname(script));
    free(script);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + length, 4096 - length, format, arguments);
    va_end(arguments);
    return path;
}

/* Appends `PID FUNCTION ARGUMENTS` to `calls`. The line is buffered, and so written whole. */
void record(const char *function, const char *format, ...) {
    char path[4096];
    FILE *calls = fopen(beside_script(path, "calls"), "ae");
    if (!calls) return;
    fprintf(calls, "%d %s ", getpid(), function);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(calls, format, arguments);
    va_end(arguments);
    fputc('\n', calls);
    fclose(calls);
}

/* Opens `dev/nvidiaN`, or `dev/nvidiactl` for no device. */
int open_device_file(const section *device) {
    char path[4096];
    mkdir(beside_script(path, "dev"), 0777);
    if (device) beside_script(path, "dev/nvidia%d", index_of(card_of(device)));
    else beside_script(path, "dev/nvidiactl");
    return open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
}

/* A context is a lock on `contexts/UUID.PID`, so it ends with its process, as a real one does. */
int announce_context(const char *uuid) {
    char path[4096];
    mkdir(beside_script(path, "contexts"), 0777);
    beside_script(path, "contexts/%s.%d", uuid, getpid());
    int file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    flock(file, LOCK_EX);
    return file;
}

int context_owners(const char *uuid, unsigned pids[], int room) {
    char pattern[4096];
    glob_t found;
    int count = 0;
    if (glob(beside_script(pattern, "contexts/%s.*", uuid), 0, NULL, &found) != 0) return 0;
    for (size_t i = 0; i < found.gl_pathc && count < room; i++) {
        int file = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (file < 0) continue;
        if (flock(file, LOCK_SH | LOCK_NB) != 0)
            pids[count++] = atoi(strrchr(found.gl_pathv[i], '.') + 1);
        close(file);
    }
    globfree(&found);
    return count;
}
