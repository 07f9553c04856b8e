//! The files of src/ import one way.

use crate::support::imports::{Graph, graph};
use std::collections::BTreeSet;
use std::path::Path;

/// Each may import only from those before it.
const LAYERS: &str = "error macros simd sync warning parallel rng array stats image plan exec store row \
                      collate dataset record format transform source prior tokens vision named device";

fn graph_of(folder: &str) -> Graph {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    graph(paths.filter_map(|path| {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        (name.ends_with(".rs") && !name.starts_with("bin/"))
            .then(|| (name, std::fs::read_to_string(&path).unwrap()))
    }))
}

/// Each set of modules that all import each other, directly or not.
fn loops(graph: &Graph) -> BTreeSet<Vec<&str>> {
    let reachable = |start: &String| {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&graph[start]));
        while let Some(module) = next.pop() {
            if seen.insert(module.clone()) {
                next.extend(&graph[module]);
            }
        }
        (start.clone(), seen)
    };
    let reach: Graph = graph.keys().map(reachable).collect();
    let around = |one: &String| {
        let is_mutual =
            |other: &&String| reach[one].contains(*other) && reach[*other].contains(one);
        graph.keys().filter(is_mutual).map(String::as_str).collect::<Vec<_>>()
    };
    graph.keys().map(around).filter(|members| !members.is_empty()).collect()
}

#[test]
fn no_folder_imports_from_a_later_layer() {
    let layer = |module: &str| {
        let top = module.split('/').next().unwrap();
        LAYERS.split(' ').position(|layer| layer == top).expect(module)
    };
    let graph = graph_of("src");
    let modules = graph.iter().filter(|(module, _)| !module.is_empty());
    let imports = modules.flat_map(|(module, used)| used.iter().map(move |used| (module, used)));
    // `struct_batch!` expands in the user's crate, which can name only the root.
    let imports = imports.filter(|&(module, used)| module != "collate/structs" || !used.is_empty());
    let (upward, downward): (Vec<_>, Vec<_>) =
        imports.partition(|(module, used)| used.is_empty() || layer(used) > layer(module));
    assert!(upward.is_empty(), "{upward:#?}");
    assert!(downward.len() > 1000, "only {} imports were found", downward.len());
}

#[test]
fn no_files_import_each_other_in_a_loop() {
    for graph in ["src", "src/bin/forebay"].map(graph_of) {
        assert!(loops(&graph).is_empty(), "{:#?}", loops(&graph));
    }
}

#[test]
fn a_loop_is_seen_through_re_exports_and_inline_paths_but_not_in_tests() {
    let files = [
        ("lib.rs", "mod a; mod b; mod c; pub use a::{One as Renamed};"),
        ("a/mod.rs", "mod one; pub(crate) use one::One;"),
        ("a/one.rs", "pub struct One(crate::b::Two);"),
        ("b.rs", "use super::{Renamed, c}; #[cfg(test)] mod tests { use crate::c::Three; }"),
        ("c.rs", "use crate::b::*;"),
    ];
    let graph = graph(files.map(|(name, text)| (name.to_owned(), text.to_owned())));
    assert_eq!(Vec::from_iter(loops(&graph)), [["a/one", "b"]]);
    assert_eq!(Vec::from_iter(&graph["c"]), ["b"]);
}
