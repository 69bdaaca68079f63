extern "C" {
    fn seed() -> u64;
}

fn main() {
    let first = unsafe { seed() };
    let steps: u64 = (first..first + 20_000).map(engine::steps).sum();
    println!("{steps} {}", engine::flavour());
}
