//! Seeded properties of relocate, encode, decode and merge, and the layout of one worked example.

mod image;

use gpu_pgo_profraw::{Error, Profile, Record, Version, decode};
use image::{Image, Unit};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const BYTE_COUNTERS: u64 = 1 << 60;

fn images() -> impl Strategy<Value = Image> {
    let count = prop_oneof![Just(0), 0..300u64, 0..1u64 << 62];
    let unit = (
        any::<u64>(),
        vec(count, 1..6),
        vec(any::<u8>(), 0..3),
        0..3u16,
    )
        .prop_map(|(name_ref, counts, bitmap, value_sites)| Unit {
            name_ref,
            counts,
            bitmap,
            value_sites,
        });
    let version =
        prop::sample::select(&[9, 9 | 1 << 56, 10, 11, 11 | 1 << 56, 11 | BYTE_COUNTERS][..]);
    // The sections lie in any order, so relative pointers have either sign.
    let addresses = Just([1 << 20, 2 << 20, 3 << 20, 1 << 46]).prop_shuffle();
    (version, vec(unit, 1..8), addresses, vec(any::<u8>(), 0..30)).prop_map(
        |(version, units, addresses, names)| Image {
            version,
            units,
            addresses,
            names,
        },
    )
}

fn only(file: &[u8]) -> Result<Profile<'_>, Error> {
    let profiles: Vec<_> = decode(file).collect::<Result<_, _>>()?;
    assert_eq!(profiles.len(), 1);
    Ok(profiles[0].1.clone())
}

/// Checks that `profile` holds what `runs` runs of `image` make.
fn assert_holds(profile: &Profile, image: &Image, runs: u64) {
    assert_eq!(profile.functions().len(), image.units.len());
    for (function, unit) in profile.functions().zip(&image.units) {
        let each = |value: fn(u64, u64) -> u64| {
            Vec::from_iter(unit.counts.iter().map(|&count| value(count, runs)))
        };
        let counts = match image.version & BYTE_COUNTERS {
            0 => each(|count, runs| count * runs),
            _ => each(|count, _| count.min(1)),
        };
        let uniform = (image.version as u32 == 11).then(|| each(|count, runs| count / 2 * runs));
        assert_eq!(function.name_ref, unit.name_ref);
        assert_eq!(profile.counts(&function), counts);
        assert_eq!(profile.uniform_counts(&function), uniform);
        assert_eq!(profile.bitmap(&function), unit.bitmap);
    }
    assert_eq!(profile.names(), image.names);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_file_holds_what_memory_did(image in images(), build_id in vec(any::<u8>(), 0..24)) {
        let mut profile = image.profile();
        profile.set_build_ids(vec![build_id]);
        let file = profile.encode();
        prop_assert_eq!(file.len() % 8, 0);
        assert_holds(&only(&file)?, &image, 1);
        prop_assert_eq!(only(&file)?, profile);
    }

    #[test]
    fn where_an_image_was_loaded_leaves_no_trace(image in images()) {
        let mut moved = image.clone();
        moved.addresses.rotate_left(1);
        prop_assert_eq!(moved.profile().encode(), image.profile().encode());
    }

    #[test]
    fn merging_adds(image in images()) {
        let mut sum = image.profile();
        for _ in 0..2 {
            sum.merge(&only(&image.profile().encode())?)?;
        }
        assert_holds(&only(&sum.encode())?, &image, 3);
        prop_assert_eq!(sum.fingerprint(), image.profile().fingerprint());
    }

    #[test]
    fn merging_into_an_idle_run_gives_the_other(image in images()) {
        let mut idle = image.clone();
        for unit in &mut idle.units {
            unit.counts.fill(0);
            unit.bitmap.fill(0);
        }
        let mut sum = idle.profile();
        sum.merge(&image.profile())?;
        prop_assert_eq!(sum, image.profile());
    }

    #[test]
    fn other_code_is_refused_and_changes_nothing(image in images(), index: prop::sample::Index) {
        let mut other = image.clone();
        index.get_mut(&mut other.units).name_ref ^= 1;
        let mut profile = image.profile();
        prop_assert_eq!(profile.merge(&other.profile()), Err(Error::Mismatch("function records")));
        prop_assert_ne!(profile.fingerprint(), other.profile().fingerprint());
        prop_assert_eq!(profile, image.profile());
    }

    #[test]
    fn a_converted_profile_is_that_of_the_older_compiler(image in images(), number in 9..=10u32) {
        let flags = image.version >> 32 << 32;
        let older = Image { version: flags | u64::from(number), ..image.clone() };
        prop_assert_eq!(image.profile().converted(number)?, older.profile());
        let newest = older.profile().converted(11)?;
        prop_assert_eq!(newest.converted(number)?, older.profile());
    }

    #[test]
    fn concatenated_profiles_come_apart(first in images(), second in images()) {
        let parts = [first.profile().encode(), vec![0; 8], second.profile().encode()];
        let file = parts.concat();
        let expected = [
            Ok((0..parts[0].len(), first.profile())),
            Ok((parts[0].len() + 8..file.len(), second.profile())),
        ];
        prop_assert_eq!(Vec::from_iter(decode(&file)), expected);
    }

    #[test]
    fn a_file_that_is_cut_short_says_so(image in images(), index: prop::sample::Index) {
        let file = image.profile().encode();
        let cut = &file[..1 + index.index(file.len() - 1)];
        prop_assert!(matches!(only(cut), Err(Error::CutShort(_))));
    }

    #[test]
    fn what_survives_damage_is_still_a_whole_profile(image in images(), index: prop::sample::Index, byte: u8) {
        let mut file = image.profile().encode();
        *index.get_mut(&mut file) = byte;
        for (_, profile) in decode(&file).flatten() {
            let again = profile.encode();
            prop_assert_eq!(only(&again)?, profile);
        }
    }
}

fn two_functions() -> Image {
    let unit = |name_ref, counts: &[u64]| Unit {
        name_ref,
        counts: counts.to_vec(),
        bitmap: vec![],
        value_sites: 0,
    };
    Image {
        version: 11,
        units: vec![unit(1, &[4, 2]), unit(2, &[6, 0, 8])],
        addresses: [0x3000, 0x1000, 0, 0x2000],
        names: vec![b'n'; 9],
    }
}

#[test]
fn the_layout_is_compiler_rts() {
    let mut profile = two_functions().profile();
    profile.set_build_ids(vec![vec![0xab; 20]]);
    let file = profile.encode();
    let word = |offset: usize| u64::from_le_bytes(file[offset..][..8].try_into().unwrap());
    let (header, ids, records, counters) = (152, 8 + 24, 2 * 72, 5 * 8);
    assert_eq!(file.len(), header + ids + records + 2 * counters + 16);
    assert_eq!([word(104), word(88)], [144, 144 + 40]);
    let pointers = |record: usize| [16, 24].map(|field| word(header + ids + 72 * record + field));
    assert_eq!(pointers(0), [144, 184]);
    assert_eq!(pointers(1), [144 + 16 - 72, 184 + 16 - 72]);
}

/// The offsets are those of each release's `InstrProfData.inc`.
#[test]
fn each_version_has_its_own_record_and_header() {
    let record = Record {
        name_ref: 1,
        hash: 2,
        counter_pointer: 3,
        uniform_counter_pointer: 4,
        bitmap_pointer: 5,
        counter_count: 6,
        value_sites: [7, 8, 9],
        wave_size: 10,
        bitmap_size: 11,
    };
    let words =
        |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let sites = 6 | 7 << 32 | 8 << 48;
    for (number, fields, header_words, last_value_kind) in [
        (9, &[1, 2, 3, 5, 0, 0, sites, 11][..], 14, 1),
        (10, &[1, 2, 3, 5, 0, 0, sites, 9 | 11 << 32], 16, 2),
        (
            11,
            &[1, 2, 3, 4, 5, 0, 0, sites, 9 | 10 << 16 | 11 << 32],
            19,
            2,
        ),
    ] {
        assert_eq!(words(&record.encode(Version::new(number).unwrap())), fields);
        let image = Image {
            version: number,
            ..two_functions()
        };
        let file = words(&image.profile().encode());
        let first_name = image.units[0].name_ref;
        assert_eq!(
            file[header_words - 1..][..3],
            [last_value_kind, first_name, !first_name]
        );
    }
}

#[test]
fn a_second_record_for_the_same_counters_is_dropped() {
    let image = two_functions();
    let mut sections = image.sections();
    let mut repeat = sections.records.bytes[..72].to_vec();
    for pointer in &mut repeat.as_chunks_mut().0[2..4] {
        *pointer = (i64::from_le_bytes(*pointer) - 144).to_le_bytes();
    }
    sections.records.bytes.to_mut().extend(repeat);
    let profile = Profile::from_memory(Version::new(11).unwrap(), sections);
    assert_eq!(profile, Ok(image.profile()));
}

#[test]
fn an_unknown_version_is_named() {
    let mut file = two_functions().profile().encode();
    file[8] = 12;
    let message = only(&file).unwrap_err().to_string();
    assert!(
        message.starts_with("raw profile version 12 is not supported"),
        "{message}"
    );
}
