/* Reads the file that STAND_IN_SCRIPT names, at every call. README.md has its grammar. */
#include "stand_in.h"

struct setting {
    const char *key, *value;
};

static const section *parse(char *source) {
    section *head = calloc(1, sizeof *head), *last = head, *gpu = NULL;
    for (char *line; (line = strsep(&source, "\r\n"));) {
        line += strspn(line, " \t");
        if (!*line || *line == '#') continue;
        const char *key = strsep(&line, " \t");
        const char *value = line ? line + strspn(line, " \t") : "1";

        if (is(key, "gpu") || is(key, "slice")) {
            section *device = calloc(1, sizeof *device);
            device->uuid = value;
            if (is(key, "gpu")) gpu = device;
            else device->parent = gpu;
            last->next = device;
            last = device;
        } else {
            last->settings = realloc(last->settings, (last->count + 1) * sizeof *last->settings);
            last->settings[last->count++] = (struct setting){key, value};
        }
    }
    return head;
}

const section *machine(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char *known_source;
    static const section *known;

    const char *path = getenv("STAND_IN_SCRIPT");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) {
        /* Tests delete the script as they end, so nothing that hangs in here outlives them. */
        fprintf(stderr, "stand-in driver: STAND_IN_SCRIPT names no readable file\n");
        _exit(70);
    }
    char *source = NULL;
    size_t room = 0;
    if (getdelim(&source, &room, '\0', file) < 0) {
        free(source);
        source = strdup("");
    }
    fclose(file);

    pthread_mutex_lock(&lock);
    if (!known || strcmp(source, known_source) != 0) {
        free(known_source);
        known_source = strdup(source);
        known = parse(source);
    } else {
        free(source);
    }
    const section *now = known;
    pthread_mutex_unlock(&lock);
    return now;
}

const section *find_device(const char *uuid) {
    const section *device = machine()->next;
    while (device && strcmp(device->uuid, uuid) != 0) device = device->next;
    return device;
}

const section *card_of(const section *device) { return device->parent ? device->parent : device; }

const char *nth(const section *from, const char *key, int n) {
    for (int i = 0; i < from->count; i++)
        if (is(from->settings[i].key, key) && n-- == 0) return from->settings[i].value;
    return NULL;
}

const char *text(const section *from, const char *key, const char *otherwise) {
    const char *value = nth(from, key, 0);
    return value ? value : otherwise;
}

/* The rest of the line that begins `key subject`. */
const char *text_about(const section *from, const char *key, const char *subject) {
    const char *value;
    for (int i = 0; (value = nth(from, key, i)); i++)
        if (is(value, subject)) return value + strlen(subject) + strspn(value + strlen(subject), " ");
    return NULL;
}

long long number(const section *from, const char *key, long long otherwise) {
    const char *value = nth(from, key, 0);
    return value ? atoll(value) : otherwise;
}

/* Whether `word` is the first word of `value`. */
bool is(const char *value, const char *word) {
    size_t length = strlen(word);
    return value && strncmp(value, word, length) == 0 && (!value[length] || value[length] == ' ');
}
