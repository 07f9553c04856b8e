// Preloaded, this makes the files below SLOW_DISK behave as on a network file system: each open and
// each read waits for 5 ms. At exit it prints the most calls that waited at once.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DESCRIPTORS 65536

static atomic_bool is_slow[MAX_DESCRIPTORS];
static atomic_int waiting, most_waiting;

static void delay(void) {
  int now = ++waiting, most = most_waiting;
  while (now > most && !atomic_compare_exchange_weak(&most_waiting, &most, now)) {
  }
  usleep(5000);
  waiting--;
}

#define NEXT(name, type)                                                                           \
  static void *_Atomic found;                                                                      \
  if (!found)                                                                                      \
    found = dlsym(RTLD_NEXT, name);                                                                \
  __typeof__(type) next = found

int open64(const char *path, int flags, ...) {
  NEXT("open64", int (*)(const char *, int, ...));
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  const char *root = getenv("SLOW_DISK");
  int is_below = root && !strncmp(path, root, strlen(root));
  if (is_below)
    delay();
  int file = next(path, flags, mode);
  if (is_below && file >= 0 && file < MAX_DESCRIPTORS)
    is_slow[file] = 1;
  return file;
}

ssize_t read(int file, void *buffer, size_t count) {
  NEXT("read", ssize_t (*)(int, void *, size_t));
  if (file >= 0 && file < MAX_DESCRIPTORS && is_slow[file])
    delay();
  return next(file, buffer, count);
}

int close(int file) {
  NEXT("close", int (*)(int));
  if (file >= 0 && file < MAX_DESCRIPTORS)
    is_slow[file] = 0;
  return next(file);
}

__attribute__((destructor)) static void report(void) { fprintf(stderr, "waited at once: %d\n", most_waiting); }
