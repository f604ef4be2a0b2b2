/* The script's `on PATTERN ACTION` lines. */
#include "stand_in.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/resource.h>

static const char *action_for(const section *from, const char *function) {
    const char *rule;
    for (int i = 0; from && (rule = nth(from, "on", i)); i++) {
        char pattern[128];
        int action = 0;
        if (sscanf(rule, "%127s %n", pattern, &action) == 1 && fnmatch(pattern, function, 0) == 0)
            return rule + action;
    }
    return NULL;
}

/* Carries out the first rule that matches. Returns the code that the call must fail with, or 0. */
int obey(const section *from, const char *function) {
    const char *action = action_for(from, function);
    if (is(action, "stall") || is(action, "hang")) record("stuck", "%s", function);
    while (is(action, "stall")) {
        usleep(5000);
        action = action_for(from->uuid ? find_device(from->uuid) : machine(), function);
    }
    if (is(action, "hang")) hang();
    if (is(action, "crash")) crash();
    return is(action, "fail") ? atoi(action + strlen("fail")) : 0;
}

void hang(void) {
    for (;;) {
        usleep(200000);
        machine();
    }
}

void crash(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}
