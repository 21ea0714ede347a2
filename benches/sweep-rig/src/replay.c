/* Every fake tool: prints what the lab rendered for its arguments on the dialled host.
 *
 * FLEET is the rig's folder. A reading is `answers/ADDRESS/HASH.SECONDS`: a byte for the status,
 * then stderr, a NUL and stdout. A call gets the latest reading that is no later than the time
 * since the first such call, so counters never outrun the link. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const int GAPS_S[] = {GAPS};
static char answer[1 << 20];

static uint64_t hash(char **words) {
    uint64_t sum = 0xcbf29ce484222325;
    for (; *words; words++)
        for (size_t at = 0; at <= strlen(*words); at++)
            sum = (sum ^ (unsigned char)(*words)[at]) * 0x100000001b3;
    return sum;
}

static double seconds_since_first_call(const char *flag) {
    struct stat first;
    struct timespec now;
    if (stat(flag, &first) != 0) {
        close(creat(flag, 0600));
        return 0;
    }
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec - first.st_mtim.tv_sec) + (now.tv_nsec - first.st_mtim.tv_nsec) / 1e9;
}

int main(int argc, char **argv) {
    char address[64], path[512];
    const char *connection = getenv("SSH_CONNECTION"), *slash = strrchr(argv[0], '/');
    if (!connection || sscanf(connection, "%*s %*s %63s", address) != 1) return 125;
    if (slash) argv[0] = (char *)slash + 1;
    unsigned long long call = hash(argv);

    snprintf(path, sizeof path, FLEET "/seen/%s.%016llx", address, call);
    double elapsed = seconds_since_first_call(path);
    int file = -1;
    for (int gap = sizeof GAPS_S / sizeof *GAPS_S - 1; gap >= 0 && file < 0; gap--) {
        /* The two readings of a 1 s window can be a hair less than that apart. */
        if (GAPS_S[gap] > elapsed * 1.1) continue;
        snprintf(path, sizeof path, FLEET "/answers/%s/%016llx.%d", address, call, GAPS_S[gap]);
        file = open(path, O_RDONLY);
    }
    ssize_t length = file < 0 ? 0 : read(file, answer, sizeof answer);
    if (length < 2) {
        FILE *misses = fopen(FLEET "/misses", "a");
        for (int word = 0; misses && word < argc; word++)
            fprintf(misses, "%s%c", argv[word], word + 1 < argc ? ' ' : '\n');
        return 125;
    }
    char *errors = answer + 1, *output = errors + strlen(errors) + 1;
    if (*errors && write(2, errors, strlen(errors)) < 0) return 125;
    if (write(1, output, answer + length - output) < 0) return 125;
    return (unsigned char)answer[0];
}
