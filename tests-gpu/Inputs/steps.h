// A test program's arguments are steps that it takes in turn, such as
// `launch=1 collect launch=2`. One build then serves many scenarios.
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Leaves at once, so that no exit handler can hide the failure.
static void expect(bool holds, const char *failure) {
  if (!holds) {
    fprintf(stderr, "%s\n", failure);
    _exit(1);
  }
}

#define REQUIRE(condition) expect(bool(condition), "failed: " #condition)

struct Step {
  using Action = void(const char *text, int number);
  static inline Step *all;
  const char *name;
  Action *action;
  Step *next;
  Step(const char *name, Action *action) : name(name), action(action), next(all) { all = this; }
};

// Defines the step `name=VALUE`. Its body sees VALUE as `text` and `number`.
#define STEP(name)                                                                                 \
  static Step::Action name##_action;                                                               \
  static Step name##_step(#name, name##_action);                                                   \
  static void name##_action(const char *text, int number)

static char **remainingSteps;

static void takeStep(const char *word) {
  size_t length = strcspn(word, "=");
  const char *text = word + length + (word[length] == '=');
  Step *step = Step::all;
  while (step && (strncmp(step->name, word, length) || step->name[length]))
    step = step->next;
  REQUIRE(step && "the step exists");
  step->action(text, atoi(text));
}

STEP(exit) { exit(number); }
STEP(_exit) { _exit(number); }
STEP(kill) { raise(SIGKILL); }
STEP(sleep_ms) { usleep(number * 1000); }

// `repeat=N ... end`
STEP(repeat) {
  char **body = remainingSteps;
  for (int round = 0; round < number; ++round)
    for (remainingSteps = body; strcmp(*remainingSteps, "end");)
      takeStep(*remainingSteps++);
  ++remainingSteps;
}

int main(int, char **arguments) {
  for (remainingSteps = arguments + 1; *remainingSteps;)
    takeStep(*remainingSteps++);
}
