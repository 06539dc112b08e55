#pragma once

// Fills steps[i] with the number of Collatz steps from i + 1 down to 1. Returns false if the GPU fails.
bool collatz_steps(unsigned *steps, unsigned count);
