// SPDX-License-Identifier: MIT
//! Tells the linker where pkg-config finds the library.

use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    println!("cargo:rustc-link-lib=pmutrace");

    let wanted = concat!(
        "pmutrace >= ",
        env!("CARGO_PKG_VERSION_MAJOR"),
        ".",
        env!("CARGO_PKG_VERSION_MINOR")
    );
    let asked = Command::new("pkg-config")
        .args(["--libs-only-L", wanted])
        .output();
    match asked {
        Ok(answer) if answer.status.success() => {
            // Each directory has "-L" before it, and a backslash before any space in it.
            let flags = format!(" {}", String::from_utf8_lossy(&answer.stdout).trim());
            for directory in flags.split(" -L").skip(1) {
                println!(
                    "cargo:rustc-link-search=native={}",
                    directory.replace('\\', "")
                );
            }
        }
        // Only a warning, since `cargo check` and `cargo doc` link nothing.
        _ => println!(
            "cargo:warning=pkg-config does not find {wanted}: \
             install libpmutrace-dev, or set PKG_CONFIG_PATH"
        ),
    }
}
