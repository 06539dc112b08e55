//! Loads, stores and atomics, in each kind of memory.

use crate::compile::{CDNA2, CDNA3, CDNA4, RDNA};
use crate::snippets::{Lane, check};

fn word_at(lane: Lane, offset: usize) -> u32 {
    u32::from_le_bytes(lane.bytes()[offset..][..4].try_into().unwrap())
}

#[test]
#[rustfmt::skip]
fn global_and_buffer() {
    check::<u32>(&[CDNA2, CDNA3, RDNA], &[
        ("global_load_dword v8, v1, s[4:5] offset:5", |l| word_at(l, 5)),
        ("global_load_sbyte v8, v1, s[4:5] offset:8", |l| l.b as i8 as u32),
        ("global_load_ushort v8, v1, s[4:5] offset:10", |l| l.b >> 16),
        ("global_load_sbyte_d16_hi v8, v1, s[4:5]", |l| l.d & 0xffff | (l.a as i8 as u32) << 16),
        ("global_load_short_d16 v8, v1, s[4:5]", |l| l.d & !0xffff | l.a & 0xffff),
        ("global_load_dwordx3 v[6:8], v1, s[4:5]", |l| l.b),
        ("v_lshlrev_b32 v2, 2, v0; global_load_dword v8, v2, s[4:5]", |l| word_at(l.other(l.index / 8), l.index % 8 * 4)),
        ("global_store_byte_d16_hi v1, v4, s[4:5] offset:1; global_load_dword v8, v1, s[4:5]", |l| l.a & !0xff00 | l.b >> 8 & 0xff00),
        ("v_add_co_u32 v10, VCC, s4, v1; v_mov_b32 v11, s5; flat_load_dword v8, v[10:11] offset:16", |l| l.c),
        ("s_mov_b64 s[20:21], s[4:5]; s_mov_b64 s[22:23], 64; buffer_load_dword v8, v1, s[20:23], 8 offen", |l| if l.index < 2 { l.b } else { 0 }),
        ("s_mov_b32 s20, s4; s_or_b32 s21, s5, 32 << 16; s_mov_b64 s[22:23], 9; buffer_load_dword v8, v0, s[20:23], 0 idxen offset:16", |l| if l.index < 9 { l.c } else { 0 }),
        ("s_mov_b64 s[20:21], s[4:5]; s_mov_b64 s[22:23], 64; buffer_store_dword v4, v1, s[20:23], 0 offen; global_load_dword v8, v1, s[4:5]", |l| if l.index < 2 { l.b } else { l.a }),
    ]);
}

#[test]
#[rustfmt::skip]
fn global_atomics() {
    check::<u32>(&[CDNA2, CDNA3, RDNA], &[
        ("global_atomic_swap v8, v1, v4, s[4:5] RETURN", |l| l.a),
        ("global_atomic_smin v1, v4, s[4:5]; global_load_dword v8, v1, s[4:5]", |l| (l.a as i32).min(l.b as i32) as u32),
        ("global_atomic_umax v1, v4, s[4:5]; global_load_dword v8, v1, s[4:5]", |l| l.a.max(l.b)),
        ("global_atomic_inc v1, v4, s[4:5]; global_load_dword v8, v1, s[4:5]", |l| if l.a < l.b { l.a + 1 } else { 0 }),
        ("global_atomic_dec v1, v4, s[4:5]; global_load_dword v8, v1, s[4:5]", |l| l.a.wrapping_sub(1).min(l.b)),
        ("v_or_b32 v5, 1, v2; global_atomic_cmpswap v1, v[4:5], s[4:5]; global_load_dword v8, v1, s[4:5]", |l| if l.a % 2 == 1 { l.b } else { l.a }),
        ("v_mov_b32 v10, 0; global_atomic_add v8, v10, v4, s[4:5] RETURN", |l| (0..l.index).fold(l.other(0).a, |sum, at| sum.wrapping_add(l.other(at).b))),
        ("v_cvt_f32_u32 v2, v0; global_store_dword v1, v2, s[4:5]; global_atomic_add_f32 v1, v2, s[4:5]; global_load_dword v8, v1, s[4:5]", |l| (2.0 * l.index as f32).to_bits()),
    ]);
    check::<u64>(&[CDNA2, CDNA3, RDNA], &[
        ("global_atomic_sub_x2 v1, v[4:5], s[4:5]; global_load_dwordx2 v[8:9], v1, s[4:5]", |l| l.wide()[0].wrapping_sub(l.wide()[1])),
        ("global_atomic_smax_x2 v1, v[4:5], s[4:5]; global_load_dwordx2 v[8:9], v1, s[4:5]", |l| (l.wide()[0] as i64).max(l.wide()[1] as i64) as u64),
        ("v_mov_b32 v6, v2; v_mov_b32 v7, v3; global_atomic_cmpswap_x2 v1, v[4:7], s[4:5]; global_load_dwordx2 v[8:9], v1, s[4:5]", |l| l.wide()[1]),
    ]);
}

#[test]
#[rustfmt::skip]
fn local_data_share() {
    check::<u32>(&[CDNA2, CDNA3, RDNA], &[
        ("ds_write_b128 v1, v[2:5]; ds_read_i16 v8, v1 offset:10", |l| (l.b as i32 >> 16) as u32),
        ("ds_write_b64 v1, v[2:3]; ds_read_b32 v8, v1 offset:3", |l| word_at(l, 3)),
        ("ds_write2_b32 v1, v2, v4 offset0:3 offset1:1; ds_read_b32 v8, v1 offset:4", |l| l.b),
        ("ds_write2st64_b64 v1, v[2:3], v[4:5] offset0:4 offset1:8; ds_read_b32 v8, v1 offset:4096", |l| l.b),
        ("ds_write_b128 v1, v[2:5]; v_mov_b32 v6, v1; ds_read2_b64 v[6:9], v6 offset0:1 offset1:0", |l| l.a),
        ("ds_write_b32 v1, v2 offset:65000; ds_read_b32 v8, v1 offset:65000", |_| 0),
        ("ds_write_b32 v1, v2; ds_rsub_u32 v1, v4; ds_read_b32 v8, v1", |l| l.b.wrapping_sub(l.a)),
        ("ds_write_b32 v1, v2; ds_mskor_b32 v1, v4, v6; ds_read_b32 v8, v1", |l| l.a & !l.b | l.c),
        ("ds_write_b32 v1, v2; ds_min_i32 v1, v4; ds_wrxchg_rtn_b32 v8, v1, v6", |l| (l.a as i32).min(l.b as i32) as u32),
        ("ds_write_b32 v1, v2; s_mov_b64 s[20:21], src_shared_base; v_mov_b32 v10, v1; v_mov_b32 v11, s21; flat_load_dword v8, v[10:11]", |l| l.a),
    ]);
    check::<u32>(&[CDNA2, CDNA3], &[
        ("ds_write_b32 v1, v2; ds_cmpst_b32 v1, v2, v4; ds_read_b32 v8, v1", |l| l.b),
        ("ds_write_b32 v1, v2; ds_read_b32 a5, v1; v_accvgpr_read_b32 v8, a5", |l| l.a),
    ]);
    check::<u32>(&[RDNA], &[("ds_store_b32 v1, v2; ds_cmpstore_b32 v1, v4, v2; ds_load_b32 v8, v1", |l| l.b)]);
}

#[test]
#[rustfmt::skip]
fn private_memory() {
    check::<u32>(&[CDNA2, CDNA3, RDNA], &[
        ("s_mov_b32 s20, 64; scratch_store_dwordx4 off, v[2:5], s20; scratch_load_dword v8, off, s20 offset:7", |l| word_at(l, 7)),
        ("scratch_store_dwordx2 v1, v[2:3], off offset:1; scratch_load_dword v8, v1, off offset:4", |l| word_at(l, 3)),
        ("s_mov_b32 s20, 0; scratch_store_dword off, v2, s20; s_mov_MASK EXEC, 3; scratch_store_dword off, v4, s20; s_mov_MASK EXEC, -1; scratch_load_dword v8, off, s20",
            |l| if l.index < 2 { l.b } else { l.a }),
        // One instruction whose lanes reach two kinds of memory.
        ("scratch_store_dword v1, v2, off; ds_write_b32 v1, v4; s_mov_b64 s[20:21], src_shared_base; s_mov_b64 s[22:23], src_private_base
          v_mov_b32 v10, v1; v_mov_b32 v11, s21; v_mov_b32 v12, s23; v_cmp_lt_u32 VCC, v2, v4; v_cndmask_b32 v11, v11, v12, VCC; flat_load_dword v8, v[10:11]",
            |l| l.a.min(l.b)),
    ]);
}

#[test]
#[rustfmt::skip]
fn additions_of_gfx942_and_gfx950() {
    check::<u32>(&[CDNA3, CDNA4], &[
        ("s_mov_b32 s20, 64; scratch_store_dword v1, v2, s20; scratch_load_dword v8, v1, off offset:64", |l| l.a),
        // (1, 2) + (2, 3), in f16 and in bf16
        ("v_mov_b32 v2, 0x3c004000; v_mov_b32 v4, 0x40004200; ds_write_b32 v1, v2; ds_pk_add_f16 v1, v4; ds_read_b32 v8, v1", |_| 0x4200_4500),
        ("v_mov_b32 v2, 0x3f804000; v_mov_b32 v4, 0x40004040; global_store_dword v1, v2, s[4:5]
          global_atomic_pk_add_bf16 v1, v4, s[4:5]; global_load_dword v8, v1, s[4:5]", |_| 0x4040_40a0),
        // The offset counts in both memories.
        ("s_mov_b32 m0, 512; global_load_lds_dword v1, s[4:5] offset:8; v_lshlrev_b32 v2, 2, v0; ds_read_b32 v8, v2 offset:520", |l| l.b),
        ("s_mov_b32 m0, 0; global_load_lds_ubyte v1, s[4:5]; v_lshlrev_b32 v2, 2, v0; ds_read_b32 v8, v2", |l| l.a & 255),
        ("s_mov_b64 s[20:21], s[4:5]; s_mov_b64 s[22:23], 64; s_mov_b32 m0, 0; buffer_load_dword v1, s[20:23], 8 offen lds
          v_lshlrev_b32 v2, 2, v0; ds_read_b32 v8, v2", |l| if l.index < 2 { l.b } else { 0 }),
    ]);
    check::<u64>(&[CDNA4], &[
        ("s_mov_b32 m0, 0; global_load_lds_dwordx4 v1, s[4:5]; v_lshlrev_b32 v2, 4, v0; ds_read_b64 v[8:9], v2 offset:8", |l| l.wide()[1]),
        ("ds_write_b64 v1, v[2:3]; ds_read_b64_tr_b16 v[8:9], v1", |l| column(l, 16)),
        ("ds_write_b64 v1, v[2:3]; ds_read_b64_tr_b8 v[8:9], v1", |l| column(l, 8)),
        ("ds_write_b64 v1, v[2:3]; ds_read_b64_tr_b4 v[8:9], v1", |l| column(l, 4)),
    ]);
}

/// The first operands of 16 lanes make a matrix with 16 columns, and each lane gets one of those.
fn column(lane: Lane, bits: usize) -> u64 {
    let tile = lane.wave[lane.index / 16 * 16..][..16].iter();
    let elements = tile.flat_map(|operands| (0..64).step_by(bits).map(|at| operands[0] >> at));
    let column = elements.skip(lane.index % 16).step_by(16).enumerate();
    column
        .map(|(row, element)| (element % (1 << bits)) << (row * bits))
        .sum()
}
