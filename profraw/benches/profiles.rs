//! The steps of a drain that need no GPU, at three sizes.

#[path = "../tests/image/mod.rs"]
mod image;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use gpu_pgo_profraw::{Profile, decode};
use image::{Image, Unit};

fn steps(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("profile");
    for functions in [1_000, 10_000, 100_000] {
        let unit = |name_ref| Unit {
            name_ref,
            counts: vec![name_ref; 4],
            bitmap: vec![],
            value_sites: 0,
        };
        let image = Image {
            version: 11,
            units: (0..functions).map(unit).collect(),
            addresses: [1 << 30, 2 << 30, 3 << 30, 4 << 30],
            names: vec![b'n'; 10 * functions as usize],
        };
        let (sections, mut profile) = (image.sections(), image.profile());
        let (version, file) = (profile.version(), profile.encode());
        let id = |step| BenchmarkId::new(step, functions);
        group.throughput(Throughput::Elements(functions));
        group.bench_function(id("relocate"), |bencher| {
            let relocate = |sections| Profile::from_memory(version, sections);
            bencher.iter_batched(|| sections.clone(), relocate, BatchSize::LargeInput);
        });
        group.bench_function(id("encode"), |bencher| bencher.iter(|| profile.encode()));
        group.bench_function(id("decode and merge"), |bencher| {
            bencher.iter(|| decode(&file).try_for_each(|earlier| profile.merge(&earlier?.1)));
        });
    }
}

criterion_group!(benches, steps);
criterion_main!(benches);
