//! What the fixtures' function `steps_to_one` must count, worked out on the CPU.

/// Its counters after a call with each of `starts`: the calls, the rounds of the loop, and the
/// rounds with an even number.
pub fn steps_to_one_counters(starts: impl IntoIterator<Item = u64>) -> [u64; 3] {
    let [mut calls, mut rounds, mut even] = [0; 3];
    for mut number in starts {
        calls += 1;
        while number != 1 {
            rounds += 1;
            if number.is_multiple_of(2) {
                (even, number) = (even + 1, number / 2);
            } else {
                number = 3 * number + 1;
            }
        }
    }
    [calls, rounds, even]
}
