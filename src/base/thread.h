// Threads of our own inside the user's process.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// The thread has all signals blocked. Returns false if it could not be started.
bool sb_start_thread(pthread_t *thread, void *(*work)(void *context), void *context);
