// Keeps the pairs that the user's CPU code reports, for the command to read.
#include "base/settings.h"
#include "comparison/pair_reader.h"
#include "comparison/pair_writer.h"
#include "intercept/host/cpu_code.h"
#include "intercept/host/transfers.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

static char folder[PATH_MAX / 2];
static sb_pair_writer writer = {folder};
static pthread_mutex_t writer_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&writer_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&writer_lock);
}

static void start_afresh_in_child(void)
{
    sb_pair_writer_close(&writer);
    unlock();
}

__attribute__((constructor)) static void find_folder(void)
{
    sb_settings settings;
    if (sb_settings_import(&settings, NULL) || !settings.folder ||
        (settings.command != SB_COMMAND_WHY && !settings.logs_operations))
        return;
    snprintf(folder, sizeof folder, "%s", settings.folder);
    pthread_atfork(lock, unlock, start_afresh_in_child);
}

void samebits_pair(const sb_pair *pair)
{
    int reason = errno;
    lock();
    if (*folder && !sb_pair_write(&writer, pair)) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/" SB_PAIRS_LOST, folder);
        mknod(path, S_IFREG | S_IRUSR, 0);
    }
    unlock();
    sb_check_pair(pair, true);
    errno = reason;
}
