/* Preloaded, makes the system worse in the way that OLD_SYSTEM names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int lacks(const char *what) { return getenv("OLD_SYSTEM") && strstr(getenv("OLD_SYSTEM"), what); }
static long fail(int error) { return errno = error, -1; }

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

long syscall(long number, ...) {
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_close_range && lacks("close_range")) return fail(ENOSYS);
  return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void *mmap(void *at, size_t length, int protection, int flags, int file, off_t offset) {
  if (flags & MAP_SHARED && protection & PROT_WRITE && lacks("shared_mappings")) return (void *)fail(ENODEV);
  return REAL(mmap)(at, length, protection, flags, file, offset);
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long n, const struct iovec *from, unsigned long m, unsigned long flags) {
  return lacks("process_vm_readv") ? fail(EPERM) : REAL(process_vm_readv)(pid, to, n, from, m, flags);
}

/* The disk fills up in the middle of the write that takes a file past 500 kB. */
ssize_t pwrite64(int file, const void *data, size_t length, off_t offset) {
  const off_t room = 500000;
  if (lacks("disk_space") && offset + (off_t)length > room) {
    if (offset >= room) return fail(ENOSPC);
    length = room - offset;
  }
  return REAL(pwrite64)(file, data, length, offset);
}
