// Compiles C, as the crates that wrap a library do.
use std::{env, process::Command};

fn main() {
    let object = env::var("OUT_DIR").unwrap() + "/seed.o";
    let mut compile = Command::new("cc");
    compile.args(["-O2", "-fPIC", "-c", "seed.c", "-o", &object]);
    assert!(compile.status().unwrap().success());
    println!("cargo:rustc-link-arg={object}");
    println!("cargo:rerun-if-changed=seed.c");
}
