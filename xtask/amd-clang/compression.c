// ROCm 10.0's LLVM wants zlib and zstd under ROCm's own names and symbol
// version. This passes its calls on to the system's.
#include <dlfcn.h>

// None has over five parameters, and all are integers or pointers.
typedef long Function(long, long, long, long, long);

#define FORWARD(library, name)                                                                     \
  long name(long a, long b, long c, long d, long e) {                                              \
    void *real = dlopen(library, RTLD_NOW | RTLD_DEEPBIND);                                        \
    return ((Function *)dlsym(real, #name))(a, b, c, d, e);                                        \
  }

FORWARD("libz.so.1", compress2)
FORWARD("libz.so.1", compressBound)
FORWARD("libz.so.1", crc32)
FORWARD("libz.so.1", uncompress)
FORWARD("libzstd.so.1", ZSTD_CCtx_setParameter)
FORWARD("libzstd.so.1", ZSTD_compress2)
FORWARD("libzstd.so.1", ZSTD_compressBound)
FORWARD("libzstd.so.1", ZSTD_createCCtx)
FORWARD("libzstd.so.1", ZSTD_decompress)
FORWARD("libzstd.so.1", ZSTD_freeCCtx)
FORWARD("libzstd.so.1", ZSTD_getErrorName)
FORWARD("libzstd.so.1", ZSTD_isError)
