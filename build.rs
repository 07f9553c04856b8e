//! Tells the library its optimisation level. With the feature `tch`, it also compiles the stream shim,
//! and tells binaries where libtorch is.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let level = std::env::var("OPT_LEVEL").expect("cargo sets it");
    println!("cargo::rustc-env=FOREBAY_OPT_LEVEL={level}");
    #[cfg(feature = "tch")]
    torch::build();
}

#[cfg(feature = "tch")]
mod torch {
    use std::env;
    use std::path::{Path, PathBuf};

    fn var(name: &str) -> Option<String> {
        println!("cargo::rerun-if-env-changed={name}");
        env::var(name).ok()
    }

    pub fn build() {
        // torch-sys names no library when it is built for documentation only.
        let Some(lib) = env::var_os("DEP_TCH_LIBTORCH_LIB")
            .or_else(|| Some(Path::new(&var("LIBTORCH")?).join("lib").into()))
        else {
            return;
        };
        let lib = PathBuf::from(lib);
        let root = var("LIBTORCH_INCLUDE").map_or_else(|| lib.join(".."), PathBuf::from);
        let abi = var("LIBTORCH_CXX11_ABI").unwrap_or_else(|| "1".into());
        let mut build = cc::Build::new();
        build.cpp(true).std("c++20").warnings(false).debug(false).include(root.join("include"));
        build.define("_GLIBCXX_USE_CXX11_ABI", abi.as_str()).define("GLOG_USE_GLOG_EXPORT", None);

        println!("cargo::rerun-if-changed=src/device/torch/shim.cpp");
        build.clone().file("src/device/torch/shim.cpp").compile("forebay_shim");
        if env::var_os("CARGO_FEATURE__SIMULATED_GPU").is_some() {
            // Only the test that names this library links it.
            println!("cargo::rerun-if-changed=tests/cuda/simulated.cpp");
            build.cargo_metadata(false).file("tests/cuda/simulated.cpp").compile("simulated_cuda");
        }

        if env::var_os("CARGO_CFG_UNIX").is_some() {
            println!("cargo::rustc-link-arg=-Wl,-rpath,{}", lib.display());
        }
        // Other crates do not inherit that argument. But `cargo run` and `cargo test` put every
        // search path inside the target folder on the loader's path.
        #[cfg(unix)]
        {
            let link = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("libtorch");
            let _ = std::fs::remove_file(&link);
            if std::os::unix::fs::symlink(&lib, &link).is_ok() {
                println!("cargo::rustc-link-search=native={}", link.display());
            }
        }
    }
}
