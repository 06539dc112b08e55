#!/bin/bash
# Runs the bundle's programs on this machine's GPU, and leaves results.tar.gz in the current
# directory. It needs NVIDIA's driver and nothing else. Nothing is judged here.
set -u

BUNDLE=$(cd "$(dirname "$0")" && pwd)
export BUNDLE TESTS=$BUNDLE/tests-gpu STEP=record PATH=$BUNDLE/bin:$PATH
export LD_LIBRARY_PATH=$BUNDLE/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

rm -rf "$BUNDLE/results"
mkdir "$BUNDLE/results"
cp "$BUNDLE/id" "$BUNDLE/results"
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader | tee "$BUNDLE/results/hardware"

for test in "$BUNDLE"/work/*; do
  echo "running ${test##*/}"
  # A copy, so that a second run does not add to the first one's profiles.
  scratch=$(mktemp -d)
  cp -a "$test/." "$scratch"
  # The lines also call LLVM's tools, which are not here, so their status means nothing.
  (cd "$scratch" && WORK=$scratch bash gpu.sh > /dev/null 2>&1)
  rm -rf "$scratch"
done
tar -czf results.tar.gz -C "$BUNDLE" results && echo "wrote results.tar.gz"
