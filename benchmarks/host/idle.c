// Prints the microseconds that a process which never uses a GPU spends in the runtime. That opens at
// constructor priority 100, and closes in a handler which it registers then.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long nanoseconds;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void start(void) { nanoseconds -= now(); }
static void stop(void) { nanoseconds += now(); }

static void report(void) {
  stop();
  printf("%ld\n", nanoseconds / 1000);
}

__attribute__((constructor(99))) static void beforeOpen(void) {
  atexit(report);
  start();
}

__attribute__((constructor(101))) static void afterOpen(void) {
  stop();
  atexit(start);
}

int main(void) { return 0; }
