//! DPP, permutations and single lanes.

use crate::compile::{CDNA2, CDNA4, RDNA, RDNA_WAVE64};
use crate::snippets::{Lane, check};

fn from(lane: Lane, index: usize) -> u32 {
    lane.other(index).a
}

#[test]
#[rustfmt::skip]
fn data_parallel_primitives() {
    check::<u32>(&[CDNA2, CDNA4, RDNA, RDNA_WAVE64], &[
        ("v_mov_b32_dpp v8, v2 quad_perm:[3,3,0,1]", |l| from(l, l.index / 4 * 4 + [3, 3, 0, 1][l.index % 4])),
        ("v_xor_b32_dpp v8, v2, v4 row_shr:2", |l| if l.index % 16 < 2 { l.d } else { from(l, l.index - 2) ^ l.b }),
        ("v_xor_b32_dpp v8, v2, v4 row_shl:3 bound_ctrl:1", |l| if l.index % 16 > 12 { l.b } else { from(l, l.index + 3) ^ l.b }),
        ("v_mov_b32_dpp v8, v2 row_ror:1", |l| from(l, if l.index % 16 == 0 { l.index + 15 } else { l.index - 1 })),
        ("v_mov_b32_dpp v8, v2 row_mirror row_mask:0x2 bank_mask:0x4", |l| if (24..28).contains(&l.index) { from(l, 47 - l.index) } else { l.d }),
        ("v_mov_b32_dpp v8, v2 row_half_mirror", |l| from(l, l.index / 8 * 8 + 7 - l.index % 8)),
        ("s_mov_MASK EXEC, 14; v_mov_b32_dpp v8, v2 row_shr:1", |l| if matches!(l.index, 2 | 3) { from(l, l.index - 1) } else { l.d }),
    ]);
    check::<u32>(&[CDNA2, CDNA4], &[
        ("v_mov_b32_dpp v8, v2 wave_shr:1", |l| if l.index == 0 { l.d } else { from(l, l.index - 1) }),
        ("v_mov_b32_dpp v8, v2 wave_rol:1", |l| from(l, (l.index + 1) % 64)),
        ("v_mov_b32_dpp v8, v2 row_bcast:15 row_mask:0xa", |l| match l.index / 16 { 1 => from(l, 15), 3 => from(l, 47), _ => l.d }),
        ("v_mov_b32_dpp v8, v2 row_bcast:31 row_mask:0xc", |l| if l.index < 32 { l.d } else { from(l, 31) }),
    ]);
    check::<u32>(&[RDNA, RDNA_WAVE64], &[
        ("v_mov_b32_dpp v8, v2 row_share:5", |l| from(l, l.index / 16 * 16 + 5)),
        ("v_mov_b32_dpp v8, v2 dpp8:[7,6,5,4,3,2,1,1]", |l| from(l, l.index / 8 * 8 + (7 - l.index % 8).max(1))),
        ("v_xor3_b32_e64_dpp v8, v2, v4, v6 row_xmask:9", |l| from(l, l.index ^ 9) ^ l.b ^ l.c),
        ("s_mov_MASK EXEC, 2; v_mov_b32_dpp v8, v2 row_shr:1 fi:1", |l| if l.index == 1 { from(l, 0) } else { l.d }),
    ]);
}

#[test]
#[rustfmt::skip]
fn permutations() {
    check::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("ds_bpermute_b32 v8, v4, v2 offset:4", |l| from(l, (l.b as usize / 4 + 1) % l.wave.len())),
        ("v_lshlrev_b32 v4, 2, v0; ds_permute_b32 v8, v4, v2 offset:4", |l| from(l, (l.index + 63) % l.wave.len())),
        ("s_mov_MASK EXEC, 2; v_mov_b32 v4, 0; ds_bpermute_b32 v8, v4, v2", |l| if l.index == 1 { 0 } else { l.d }),
        ("ds_swizzle_b32 v8, v2 offset:swizzle(SWAP,4)", |l| from(l, l.index ^ 4)),
        ("ds_swizzle_b32 v8, v2 offset:swizzle(BROADCAST,32,15)", |l| from(l, l.index / 32 * 32 + 15)),
        ("ds_swizzle_b32 v8, v2 offset:swizzle(QUAD_PERM,1,2,3,0)", |l| from(l, l.index / 4 * 4 + (l.index + 1) % 4)),
        ("ds_swizzle_b32 v8, v2 offset:swizzle(ROTATE,0,3)", |l| from(l, l.index / 32 * 32 + (l.index + 3) % 32)),
        ("v_readlane_b32 s20, v2, s14; v_mov_b32 v8, s20", |l| from(l, l.other(0).b as usize % l.wave.len())),
        ("s_mov_MASK EXEC, 24; v_readfirstlane_b32 s20, v2; s_mov_MASK EXEC, -1; v_mov_b32 v8, s20", |l| from(l, 3)),
        ("s_mov_MASK EXEC, 0; v_writelane_b32 v8, s12, 7", |l| if l.index == 7 { from(l, 0) } else { l.d }),
    ]);
    check::<u32>(&[RDNA, RDNA_WAVE64], &[
        ("s_mov_b32 s20, 0x89abcdef; v_permlane16_b32 v8, v2, s20, 0x01234567", |l| from(l, l.index ^ 15)),
        ("v_permlanex16_b32 v8, v2, -1, -1", |l| from(l, (l.index ^ 16) | 15)),
        ("v_permlane64_b32 v8, v2", |l| if l.wave.len() == 64 { from(l, l.index ^ 32) } else { l.d }),
        ("ds_bpermute_b32 v8, v4, v2", |l| from(l, l.index / 32 * 32 + l.b as usize / 4 % 32)),
    ]);
}

#[test]
#[rustfmt::skip]
fn swapped_rows() {
    check::<u32>(&[CDNA4], &[
        ("v_permlane32_swap_b32 v8, v2", |l| if l.index < 32 { l.d } else { from(l, l.index - 32) }),
        ("v_permlane32_swap_b32 v2, v8", |l| if l.index < 32 { from(l, l.index + 32) } else { l.d }),
        ("v_permlane16_swap_b32 v8, v2", |l| if l.index % 32 < 16 { l.d } else { from(l, l.index - 16) }),
        ("v_permlane16_swap_b32_e64 v2, v8", |l| if l.index % 32 < 16 { from(l, l.index + 16) } else { l.d }),
    ]);
}
