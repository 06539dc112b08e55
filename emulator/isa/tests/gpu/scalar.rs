//! Scalar instructions. The operands are `s[12:13]`, `s[14:15]` and `s[16:17]`.

use crate::compile::{CDNA2, CDNA4, RDNA};
use crate::snippets::check_scalar;

#[test]
#[rustfmt::skip]
fn results() {
    check_scalar::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("s_absdiff_i32 s20, s12, s14", |l| (l.a.wrapping_sub(l.b) as i32).unsigned_abs()),
        ("s_lshl3_add_u32 s20, s12, s14", |l| l.a.wrapping_mul(8).wrapping_add(l.b)),
        ("s_pack_lh_b32_b16 s20, s12, s14", |l| l.a % 65536 + l.b / 65536 * 65536),
        ("s_pack_hh_b32_b16 s20, s12, s14", |l| l.a / 65536 + l.b / 65536 * 65536),
        ("s_bfe_u32 s20, s12, 0x50003", |l| l.a / 8 % 32),
        ("s_bfe_i32 s20, s12, 0x80008", |l| (l.a >> 8) as i8 as u32),
        ("s_bfe_i32 s20, s12, 0x8", |_| 0),
        ("s_bfm_b32 s20, 5, s12", |l| 31 << (l.a % 32)),
        ("s_bitset1_b32 s20, s12", |l| l.d | 1 << (l.a % 32)),
        ("s_bitset0_b32 s20, s12", |l| l.d & !(1 << (l.a % 32))),
        ("s_bcnt0_i32_b64 s20, s[12:13]", |l| l.wide()[0].count_zeros()),
        ("s_flbit_i32 s20, s12", |l| (1..32).find(|at| l.a << at >> 31 != l.a >> 31).unwrap_or(u32::MAX)),
        ("s_flbit_i32_b32 s20, 0", |_| u32::MAX),
        ("s_ff1_i32_b64 s20, 0", |_| u32::MAX),
        ("s_wqm_b32 s20, 0x80100002", |_| 0xf0f0_000f),
        ("s_quadmask_b32 s20, 0x80100002", |_| 0b1010_0001),
        ("s_movk_i32 s20, 0x8001", |_| 0xffff_8001),
        ("s_mulk_i32 s20, -3", |l| l.d.wrapping_mul(3).wrapping_neg()),
        ("s_cmp_lt_i32 s12, s14; s_cmovk_i32 s20, 9", |l| if (l.a as i32) < l.b as i32 { 9 } else { l.d }),
        ("s_cmp_ge_u32 s12, s14; s_cmov_b32 s20, s16", |l| if l.a >= l.b { l.c } else { l.d }),
        ("s_mov_b32 s20, 0.15915494", |_| 0x3e22_f983),
        ("s_mov_b32 m0, 2; s_nop 0; s_movrels_b32 s20, s12", |l| l.b),
        ("s_mov_b32 m0, 4; s_nop 0; s_movreld_b32 s16, s12", |l| l.a),
        ("s_getpc_b64 s[22:23]; s_call_b64 s[24:25], 1; s_endpgm; s_sub_u32 s20, s24, s22", |_| 4),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1; s_getreg_b32 s20, hwreg(HW_REG_MODE, 4, 4)", |_| 0b1101),
    ]);
    check_scalar::<u64>(&[CDNA2, CDNA4, RDNA], &[
        ("s_mov_b64 s[20:21], -2", |_| u64::MAX - 1),
        ("s_mov_b64 s[20:21], 0x80000000", |_| 1 << 31),
        ("s_mov_b64 s[20:21], 0.15915494309189532", |_| 0x3fc4_5f30_6dc9_c882),
        ("s_mov_b64 s[20:21], src_shared_base", |_| gpu_pgo_isa::LDS_APERTURE),
        ("s_bfe_i64 s[20:21], s[12:13], 0x200000", |l| l.a as i32 as u64),
        ("s_bitreplicate_b64_b32 s[20:21], 0x80000005", |_| 3 << 62 | 0b11_00_11),
        ("s_nand_b64 s[20:21], s[12:13], s[14:15]", |l| !(l.wide()[0] & l.wide()[1])),
        ("s_mov_b64 exec, s[12:13]; s_andn2_saveexec_b64 s[22:23], s[14:15]; s_add_u32 s20, s22, exec_lo; s_mov_b32 s21, exec_hi; s_mov_b64 exec, -1",
            |l| (l.wide()[1] & !l.wide()[0]) >> 32 << 32 | u64::from(l.a.wrapping_add(l.b & !l.a))),
        ("s_mov_b64 exec, s[12:13]; s_andn1_wrexec_b64 s[20:21], s[14:15]; s_mov_b64 exec, -1", |l| l.wide()[0] & !l.wide()[1]),
    ]);
}

#[test]
#[rustfmt::skip]
fn condition_code() {
    check_scalar::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("s_add_u32 s22, s12, s14; s_cselect_b32 s20, 1, 0", |l| (u64::from(l.a) + u64::from(l.b) > 0xffff_ffff).into()),
        ("s_sub_i32 s22, s12, s14; s_cselect_b32 s20, 1, 0", |l| (l.a as i32).checked_sub(l.b as i32).is_none().into()),
        ("s_cmp_eq_u32 0, 0; s_subb_u32 s22, s12, s12; s_cselect_b32 s20, 1, 0", |_| 1),
        ("s_cmp_eq_u32 0, 0; s_addc_u32 s22, s12, -1; s_cselect_b32 s20, 1, 0", |_| 1),
        ("s_cmp_eq_u32 0, 0; s_mul_i32 s22, s12, 0; s_mov_b32 s20, src_scc", |_| 1),
        ("s_lshl_b32 s22, s12, 31; s_cselect_b32 s20, 1, 0", |l| l.a % 2),
        ("s_min_u32 s22, s12, s14; s_cselect_b32 s20, 1, 0", |l| (l.a < l.b).into()),
        ("s_bitcmp0_b64 s[12:13], s14; s_cselect_b32 s20, 1, 0", |l| (!l.wide()[0] >> (l.b % 64)) as u32 % 2),
        ("s_cmpk_lt_u32 s12, 0xffff; s_cselect_b32 s20, 1, 0", |l| (l.a < 0xffff).into()),
        ("s_cmpk_lt_i32 s12, 0xffff; s_cselect_b32 s20, 1, 0", |l| ((l.a as i32) < -1).into()),
    ]);
}

#[test]
#[rustfmt::skip]
fn memory_and_clocks() {
    check_scalar::<u32>(&[CDNA2, CDNA4, RDNA], &[
        ("s_mov_b32 s22, 32; s_load_dword s20, s[4:5], s22 offset:-24", |l| l.b),
        ("s_mov_b32 s22, 48; s_load_dword s20, s[4:5], s22", |l| l.other(1).c),
        ("s_mov_b64 s[24:25], s[4:5]; s_mov_b64 s[26:27], 16; s_buffer_load_dword s20, s[24:27], 8", |l| l.b),
        ("s_mov_b64 s[24:25], s[4:5]; s_mov_b64 s[26:27], 16; s_buffer_load_dword s20, s[24:27], 16", |_| 0),
    ]);
    check_scalar::<u32>(&[CDNA2, CDNA4], &[
        ("s_store_dword s14, s[4:5], 0; s_dcache_wb; s_load_dword s20, s[4:5], 0", |l| l.b),
        ("s_memtime s[22:23]; again: s_memtime s[24:25]; s_sub_u32 s20, s24, s22; s_cbranch_scc1 1; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 again; s_min_u32 s20, s20, 1", |_| 1),
    ]);
    check_scalar::<u32>(&[RDNA], &[
        ("s_sendmsg_rtn_b64 s[22:23], sendmsg(MSG_RTN_GET_REALTIME); s_cmp_lg_u64 s[22:23], 0; s_cselect_b32 s20, 1, 0", |_| 1),
        ("s_add_u32 null, s12, s14; s_mov_b32 s20, null", |_| 0),
    ]);
}
