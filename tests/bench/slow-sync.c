// With LD_PRELOAD, makes each sync a millisecond slower, as it is on most network disks.
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
  usleep(1000);
  return syscall(SYS_fsync, file);
}

int fdatasync(int file) {
  usleep(1000);
  return syscall(SYS_fdatasync, file);
}
