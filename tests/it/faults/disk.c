/* Preloaded into the server, to watch its disk and to spoil it.
 *
 * DISK_FOLDER names a folder. Its `trace` gains a letter for each Write to SQLite's log, each
 * finished Sync of it, and each successful HTTP Reply. These files there are switches:
 *
 *   full         writes fail with ENOSPC
 *   lossy        writes are dropped, and said to succeed
 *   sync-fails   syncs fail with EIO
 *   sync-skipped syncs do nothing
 *   sync-late    syncs return at once, and happen only after the next reply
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_bool sync_is_owed;

static int open_in_folder(const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("DISK_FOLDER"), name);
    return open(path, flags | O_CLOEXEC, 0600);
}

static bool is_on(const char *name) {
    int file = open_in_folder(name, O_RDONLY);
    return file >= 0 && close(file) == 0;
}

static void trace(char letter) {
    int file = open_in_folder("trace", O_WRONLY | O_APPEND | O_CREAT);
    if (write(file, &letter, 1) != 1) abort();
    close(file);
}

static bool is_log(int file) {
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path);
    return length > 4 && memcmp(path + length - 4, "-wal", 4) == 0;
}

ssize_t pwrite64(int file, const void *bytes, size_t length, off64_t offset) {
    if (is_on("full")) return errno = ENOSPC, -1;
    if (is_on("lossy")) return length;
    if (is_log(file)) trace('W');
    return REAL(pwrite64)(file, bytes, length, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
    return pwrite64(file, bytes, length, offset);
}

int fsync(int file) {
    if (!is_log(file)) return REAL(fsync)(file);
    if (is_on("sync-fails")) return errno = EIO, -1;
    if (is_on("sync-skipped")) return 0;
    if (is_on("sync-late")) {
        sync_is_owed = true;
        return 0;
    }
    /* A slow disk gives a reply that does not wait every chance to come first. */
    usleep(10000);
    int result = REAL(fsync)(file);
    if (result == 0) trace('S');
    return result;
}

int fdatasync(int file) { return fsync(file); }

static void sending(const void *bytes, size_t length) {
    if (length < 10 || memcmp(bytes, "HTTP/1.1 2", 10) != 0) return;
    trace('R');
    if (atomic_exchange(&sync_is_owed, false)) trace('S');
}

ssize_t send(int socket, const void *bytes, size_t length, int flags) {
    sending(bytes, length);
    return REAL(send)(socket, bytes, length, flags);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
    if (message->msg_iovlen > 0) sending(message->msg_iov->iov_base, message->msg_iov->iov_len);
    return REAL(sendmsg)(socket, message, flags);
}

ssize_t writev(int file, const struct iovec *parts, int count) {
    if (count > 0) sending(parts->iov_base, parts->iov_len);
    return REAL(writev)(file, parts, count);
}
