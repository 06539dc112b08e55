#define KERNEL in_module
#include "kernel.h"
