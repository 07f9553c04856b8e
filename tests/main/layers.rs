//! The modules of src/ import one way.

use std::path::Path;

/// Each may use only those before it.
const LAYERS: &str = "error macros simd sync rng array stats plan exec store row collate dataset image \
                      record source transform prior tokens vision device";

#[test]
fn no_module_imports_from_a_later_layer() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layer = |name: &str| LAYERS.split(' ').position(|layer| layer == name);
    let mut imports = 0;
    for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap_or_default();
        let top = top.to_str().unwrap().trim_end_matches(".rs");
        if file.extension().is_none_or(|extension| extension != "rs")
            || ["lib", "bin"].contains(&top)
        {
            continue;
        }
        let (own, text) = (layer(top).expect(top), std::fs::read_to_string(&file).unwrap());
        let lines = text.lines().take_while(|&line| line != "#[cfg(test)]");
        for line in lines.filter(|line| !line.trim_start().starts_with("//")) {
            for path in line.split("crate::").skip(1) {
                let used = layer(path.split(|c: char| !c.is_alphabetic()).next().unwrap());
                assert!(used.is_some_and(|used| used <= own), "{}: {line}", file.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 500, "{imports}");
}
