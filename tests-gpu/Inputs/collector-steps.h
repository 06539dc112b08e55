// A thread that collects without pause while other steps are taken.
#pragma once

#include "hip-steps.h"
#include <pthread.h>

static bool isCollecting;
static pthread_t collector;

STEP(keep_collecting) {
  isCollecting = true;
  auto loop = [](void *) -> void * {
    while (__atomic_load_n(&isCollecting, __ATOMIC_RELAXED))
      collect();
    return nullptr;
  };
  REQUIRE(!pthread_create(&collector, nullptr, loop, nullptr));
}

STEP(stop_collecting) {
  __atomic_store_n(&isCollecting, false, __ATOMIC_RELAXED);
  pthread_join(collector, nullptr);
}
