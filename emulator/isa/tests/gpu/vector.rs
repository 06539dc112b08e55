//! Vector instructions and modifiers that generated programs rarely or never contain.

use crate::compile::{CDNA2, CDNA3, CDNA4, RDNA, RDNA_WAVE64};
use crate::snippets::check;

fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn byte(word: u32, index: u32) -> u32 {
    word >> (8 * index) & 255
}

fn halves(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

fn unit(value: f32) -> u32 {
    if value > 0.0 {
        value.min(1.0).to_bits()
    } else {
        0
    }
}

#[test]
#[rustfmt::skip]
fn integers() {
    check::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("v_mul_hi_u32_u24 v8, v2, v4", |l| ((u64::from(l.a % (1 << 24)) * u64::from(l.b % (1 << 24))) >> 32) as u32),
        ("v_mad_i32_i16 v8, v2, v4, v6 op_sel:[1,0,0,0]", |l| (((l.a as i32 >> 16) * i32::from(l.b as i16)) as u32).wrapping_add(l.c)),
        ("v_bfe_i32 v8, v2, 4, 8", |l| (l.a >> 4) as i8 as u32),
        ("v_bfe_i32 v8, v2, v4, 0", |_| 0),
        ("v_bfm_b32 v8, 3, v2", |l| 7 << (l.a % 32)),
        ("v_alignbyte_b32 v8, v2, v4, 1", |l| l.a << 24 | l.b >> 8),
        ("s_mov_b32 s20, 0x0d0c0b01; v_perm_b32 v8, v2, v4, s20", |l| 0xff00_0000 | ((l.a >> 31) * 0xff00) | byte(l.b, 1)),
        ("v_sad_u8 v8, v2, v4, v6", |l| (0..4).fold(l.c, |sum, at| sum.wrapping_add(byte(l.a, at).abs_diff(byte(l.b, at))))),
        ("v_sad_u32 v8, v2, v4, 1", |l| (l.a.max(l.b) - l.a.min(l.b)).wrapping_add(1)),
        ("v_lerp_u8 v8, v2, v4, -1", |l| (0..4).map(|at| (byte(l.a, at) + byte(l.b, at)).div_ceil(2) << (8 * at)).sum()),
        ("v_med3_i32 v8, v2, v4, v6", |l| { let mut all = [l.a, l.b, l.c]; all.sort_by_key(|&word| word as i32); all[1] }),
        ("v_mad_u32_u24 v8, v2, 2, v6 clamp", |l| (l.a % (1 << 24) * 2).saturating_add(l.c)),
        ("v_dot4_u32_u8 v8, v2, v4, v6 clamp", |l| l.c.saturating_add((0..4).map(|at| byte(l.a, at) * byte(l.b, at)).sum())),
        ("v_mbcnt_lo_u32_b32 v8, s12, 0; v_mbcnt_hi_u32_b32 v8, s13, v8", |l| (l.other(0).wide()[0] % (1 << l.index)).count_ones()),
        ("v_mad_i64_i32 v[10:11], VCC, v2, v4, v[6:7]; v_cndmask_b32 v8, 0, 1, VCC",
            |l| (i128::from(l.a as i32) * i128::from(l.b as i32) + i128::from(l.wide()[2] as i64) < 0).into()),
        ("v_swap_b32 v8, v2; v_xor_b32 v8, v8, v2", |l| l.a ^ l.d),
    ]);
    check::<u32>(&[CDNA2, CDNA4], &[
        ("v_dot4c_i32_i8 v8, v2, v4", |l| (0..4).fold(l.d, |sum, at| sum.wrapping_add_signed(i32::from(byte(l.a, at) as i8) * i32::from(byte(l.b, at) as i8)))),
        ("v_accvgpr_write_b32 a3, v2; v_accvgpr_mov_b32 a200, a3; v_mov_b32 v3, 0; v_accvgpr_read_b32 v8, a200", |l| l.a),
        ("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v8, v2; s_set_gpr_idx_off", |l| l.b),
        ("s_set_gpr_idx_on 5, gpr_idx(DST); v_mov_b32 v3, v2; s_set_gpr_idx_off", |l| l.a),
    ]);
    check::<u32>(&[RDNA, RDNA_WAVE64], &[
        ("v_dot4_i32_iu8 v8, v2, v4, 0 neg_lo:[1,0,0]", |l| (0..4).map(|at| i32::from(byte(l.a, at) as i8) * byte(l.b, at) as i32).sum::<i32>() as u32),
        ("s_mov_b32 m0, 4; v_movrels_b32 v8, v2", |l| l.c),
        ("s_mov_b32 m0, 5; v_movreld_b32 v3, v2", |l| l.a),
    ]);
}

#[test]
#[rustfmt::skip]
fn lane_masks() {
    check::<u32>(&[CDNA2, CDNA4, RDNA, RDNA_WAVE64], &[
        ("s_mov_MASK EXEC, 5; v_mov_b32 v8, v2", |l| if matches!(l.index, 0 | 2) { l.a } else { l.d }),
        ("s_mov_MASK EXEC, 4; v_xor_b32 v8, v2, v4", |l| if l.index == 2 { l.a ^ l.b } else { l.d }),
        ("s_mov_MASK EXEC, 6; v_cmp_eq_u32 VCC, v2, v2; s_mov_MASK EXEC, -1; v_mov_b32 v8, vcc_lo", |_| 6),
        ("s_mov_MASK EXEC, 0; v_cmp_eq_u32 VCC, v2, v2; s_mov_MASK EXEC, -1; v_mov_b32 v8, vcc_lo", |_| 0),
        ("v_cmpx_lt_u32 v2, v4; v_mov_b32 v8, v6", |l| if l.a < l.b { l.c } else { l.d }),
        ("v_cmp_nlg_f32 VCC, v2, v4; v_cndmask_b32 v8, 0, 1, VCC", |l| float(l.a).partial_cmp(&float(l.b)).is_none_or(|order| order.is_eq()).into()),
        ("v_cmp_class_f32_e64 VCC, v2, 18; v_cndmask_b32 v8, 0, 1, VCC", |l| (l.a << 1 >= 0xff80_0000 || float(l.a).is_subnormal() && float(l.a) < 0.0).into()),
    ]);
}

#[test]
#[rustfmt::skip]
fn float_modifiers() {
    check::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("v_add_f32_e64 v8, -|v2|, |v4| clamp", |l| unit(float(l.b).abs() - float(l.a).abs())),
        ("v_mul_f32_e64 v8, v2, 0.5 clamp mul:4", |l| unit(float(l.a) * 0.5 * 4.0)),
        ("v_mul_legacy_f32 v8, v2, 0", |_| 0),
        ("v_fract_f32 v8, 0xa0000000", |_| 1f32.next_down().to_bits()),
        ("v_mov_b32 v2, 0x80000000; v_min_f32 v8, 0, v2", |_| 1 << 31),
        ("v_mov_b32 v2, 0x80000000; v_max_f32 v8, v2, 0", |_| 0),
        ("v_sin_f32 v8, 0x3f400000", |_| (-1f32).to_bits()),
        ("v_cos_f32 v8, 0x3e800000", |_| 0),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; v_mul_f32_e64 v8, |v2|, 0.5 clamp",
            |l| if (float(l.a) * 0.5).is_subnormal() { 0 } else { unit(float(l.a).abs() * 0.5) }),
        ("v_mov_b32 v2, 0x7f000000; v_cvt_pkrtz_f16_f32 v8, v2, -1.0", |_| halves(0x7bff, 0xbc00)),
        ("v_mov_b32 v2, 0x3f803fff; v_cvt_pkrtz_f16_f32 v8, v2, 0", |_| 0x3c01),
        ("v_cvt_pknorm_i16_f32 v8, -4.0, 0.5", |_| halves(-32767i32 as u32, 16384)),
        ("v_cvt_pk_u16_u32 v8, v2, v4", |l| halves(l.a.min(65535), l.b.min(65535))),
        ("v_cvt_f32_ubyte2 v8, v2", |l| (byte(l.a, 2) as f32).to_bits()),
        // 2 × 3 + 1 × 3 + 4
        ("v_mov_b32 v2, 0x3c004000; v_mov_b32 v4, 0x42004200; v_dot2_f32_f16 v8, v2, v4, 4.0", |_| 13f32.to_bits()),
        // 1 × -3 + 2, from a high half, a word and a low half
        ("v_mov_b32 v2, 0x3c004000; v_mov_b32 v4, 3.0; v_fma_mix_f32 v8, v2, -v4, v2 op_sel:[1,0,0] op_sel_hi:[1,0,1]", |_| (-1f32).to_bits()),
        ("v_fma_mixhi_f16 v8, 2.0, 2.0, 1.0", |l| halves(l.d, 0x4500)),
        // (1 + 2^-10)² - (1 + 2^-9) is 2^-20 only if the product is not rounded.
        ("v_mov_b32 v2, 0x40003c01; v_mov_b32 v4, 0x3c003c02; v_pk_fma_f16 v8, v2, v2, v4 neg_lo:[0,0,1]", |_| halves(0x0010, 0x4500)),
    ]);
}

#[test]
#[rustfmt::skip]
fn parts_of_registers() {
    check::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("v_pk_sub_i16 v8, v2, v8 op_sel:[1,1] op_sel_hi:[0,0]", |l| halves((l.a >> 16).wrapping_sub(l.d >> 16), l.a.wrapping_sub(l.d))),
        ("v_pk_add_u16 v8, v2, -1", |l| halves(l.a.wrapping_sub(1), (l.a >> 16).wrapping_sub(1))),
        ("v_pk_add_u16 v8, v2, 1", |l| halves(l.a.wrapping_add(1), l.a >> 16)),
        ("v_mad_u16 v8, v2, v4, v6 op_sel:[0,1,0,1]", |l| halves(l.d, l.a.wrapping_mul(l.b >> 16).wrapping_add(l.c))),
    ]);
    check::<u32>(&[CDNA2, CDNA4], &[
        ("v_add_u16 v8, v2, v4", |l| l.a.wrapping_add(l.b) & 0xffff),
        ("v_add_u32_sdwa v8, sext(v2), v4 src0_sel:BYTE_2 src1_sel:WORD_1", |l| (byte(l.a, 2) as i8 as u32).wrapping_add(l.b >> 16)),
        ("v_or_b32_sdwa v8, v2, s12 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src1_sel:BYTE_3", |l| l.d & !0xff00 | byte(l.a | l.other(0).a >> 24, 0) << 8),
        ("v_mov_b32_sdwa v8, v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", |l| (l.a as i8 as u32) << 8),
        ("v_cmp_lt_u32_sdwa s[20:21], v2, v4 src0_sel:BYTE_0 src1_sel:BYTE_1; v_cndmask_b32 v8, 0, 1, s[20:21]", |l| (byte(l.a, 0) < byte(l.b, 1)).into()),
        ("v_pk_mov_b32 v[8:9], v[2:3], v[4:5] op_sel:[1,0]", |l| (l.wide()[0] >> 32) as u32),
        ("v_pk_mov_b32 v[10:11], v[2:3], v[4:5] op_sel:[1,0]; v_mov_b32 v8, v11", |l| l.b),
    ]);
    check::<u32>(&[RDNA], &[
        ("v_mov_b16 v8.h, v2.l", |l| halves(l.d, l.a)),
        ("v_mov_b16 v8.l, v2.h", |l| halves(l.a >> 16, l.d >> 16)),
        ("v_add_nc_u16 v8.h, v2.h, v4.l", |l| halves(l.d, (l.a >> 16).wrapping_add(l.b))),
        ("v_cmp_lt_u16 vcc_lo, v2.h, v4.h; v_cndmask_b32 v8, 0, 1, vcc_lo", |l| (l.a >> 16 < l.b >> 16).into()),
        ("v_swap_b16 v8.l, v8.h", |l| l.d.rotate_left(16)),
        ("v_dual_mov_b32 v8, v3 :: v_dual_add_nc_u32 v3, 0x1234, v8; v_xor_b32 v8, v8, v3", |l| (l.wide()[0] >> 32) as u32 ^ l.d.wrapping_add(0x1234)),
    ]);
}

/// Bit by bit, with `a` as the high bit of the index.
fn look_up(table: u32, [a, b, c]: [u32; 3]) -> u32 {
    let index = |at: u32| 4 * (a >> at & 1) + 2 * (b >> at & 1) + (c >> at & 1);
    (0..32).map(|at| (table >> index(at) & 1) << at).sum()
}

#[test]
#[rustfmt::skip]
fn additions_of_gfx942_and_gfx950() {
    check::<u64>(&[CDNA3, CDNA4], &[
        ("v_mov_b64 v[8:9], v[2:3]", |l| l.wide()[0]),
        ("v_mov_b64 v[8:9], -2", |_| -2i64 as u64),
        ("v_mov_b64 v[8:9], 0x87654321", |_| 0x8765_4321),
        ("v_mov_b64 v[8:9], 0.5", |_| 0.5f64.to_bits()),
        ("v_mov_b64_dpp v[8:9], v[2:3] row_newbcast:3", |l| l.other(l.index / 16 * 16 + 3).wide()[0]),
        ("v_lshl_add_u64 v[8:9], v[2:3], 3, s[14:15]", |l| (l.wide()[0] << 3).wrapping_add(l.other(0).wide()[1])),
    ]);
    check::<u32>(&[CDNA3, CDNA4], &[
        ("v_cvt_f32_u32 v2, v0; v_fmamk_f32 v8, v2, 0x41200000, v2", |l| (11.0 * l.index as f32).to_bits()),
        ("v_cvt_f32_u32 v2, v0; v_fmaak_f32 v8, v2, v2, 0x41200000", |l| ((l.index * l.index + 10) as f32).to_bits()),
    ]);
    check::<u32>(&[CDNA4], &[
        ("v_bitop3_b32 v8, v2, v4, v6 bitop3:0xca", |l| l.a & l.b | !l.a & l.c),
        ("v_bitop3_b32 v8, v2, v4, v6 bitop3:0xe8", |l| l.a & l.b | l.a & l.c | l.b & l.c),
        ("v_bitop3_b32 v8, v2, s14, 5 bitop3:0x35", |l| look_up(0x35, [l.a, l.other(0).b, 5])),
        ("v_bitop3_b16 v8, v2, v4, v6 bitop3:0x9c op_sel:[0,1,0,1]", |l| halves(l.d, look_up(0x9c, [l.a, l.b >> 16, l.c]))),
        ("v_ashr_pk_i8_i32 v8, v2, v4, 3; v_and_b32 v8, 0xffff, v8",
            |l| u16::from_le_bytes([l.a, l.b].map(|word| (word as i32 >> 3).clamp(-128, 127) as u8)).into()),
        ("v_ashr_pk_u8_i32 v8, v2, v4, 1; v_and_b32 v8, 0xffff, v8",
            |l| u16::from_le_bytes([l.a, l.b].map(|word| (word as i32 >> 1).clamp(0, 255) as u8)).into()),
        ("v_maximum3_f32 v8, v2, v4, v6; v_cmp_u_f32 vcc, v8, v8; v_cndmask_b32 v8, v8, -1, vcc", |l| {
            let all = [l.a, l.b, l.c].map(float);
            if all.iter().any(|value| value.is_nan()) { u32::MAX } else { all.into_iter().max_by(f32::total_cmp).unwrap().to_bits() }
        }),
        ("v_mov_b32 v2, 0x3c004400; v_mov_b32 v4, 0x42004000; v_pk_minimum3_f16 v8, v2, v4, v4", |_| halves(0x4000, 0x3c00)),
        // Both lie halfway between two bf16 values.
        ("v_mov_b32 v2, 0x3f808000; v_mov_b32 v4, 0xbf818000; v_cvt_pk_bf16_f32 v8, v2, v4", |_| halves(0x3f80, 0xbf82)),
        ("v_mov_b32 v2, 0x3f803fff; v_cvt_pk_f16_f32 v8, v2, -1.0", |_| halves(0x3c02, 0xbc00)),
        ("v_mov_b32 v2, 0x40403f80; v_cvt_f32_bf16_sdwa v8, v2 src0_sel:WORD_1", |_| 3f32.to_bits()),
        // 2 × 3 + 1 × 3 + 4
        ("v_mov_b32 v2, 0x3f804000; v_mov_b32 v4, 0x40404040; v_mov_b32 v8, 4.0; v_dot2c_f32_bf16 v8, v2, v4", |_| 13f32.to_bits()),
    ]);
}
