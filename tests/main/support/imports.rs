//! Finds out which files of a crate import from which, by reading their tokens.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};

/// A module's path below the crate root, or the segments of a path as it is written.
type Path = Vec<String>;

/// For each module, such as `plan/order`, the modules that define what it names.
pub type Graph = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct Module {
    /// The name that each `use` binds, or `*`, with its path and whether it is a re-export.
    uses: Vec<(String, Path, bool)>,
    /// The paths and the single names outside `use` items.
    paths: Vec<Path>,
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

fn ends_item(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
        || is(Some(token), ";")
}

impl Module {
    /// `nesting` counts the inline modules around the tokens, whose `super` stays in the file.
    fn read(&mut self, tokens: TokenStream, nesting: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut at, mut is_public) = (0, false);
        while let Some(token) = tokens.get(at) {
            let rest = &tokens[at + 1..];
            let item_len = || rest.iter().position(ends_item).map_or(rest.len(), |end| end + 1);
            at += 1;
            match token {
                TokenTree::Group(group) if group.to_string().replace(' ', "") == "[cfg(test)]" => {
                    at += item_len();
                }
                TokenTree::Group(group) => self.read(group.stream(), nesting),
                TokenTree::Ident(word) if word == "pub" => {
                    at += usize::from(matches!(rest.first(), Some(TokenTree::Group(_))));
                    is_public = true;
                    continue;
                }
                TokenTree::Ident(word) if word == "mod" => {
                    if let Some(TokenTree::Group(body)) = rest.get(1) {
                        self.read(body.stream(), nesting + 1);
                    }
                    at += 2;
                }
                TokenTree::Ident(word) if word == "use" && !is(rest.first(), "<") => {
                    let len = rest.iter().position(|token| is(Some(token), ";")).unwrap();
                    self.read_use(&rest[..len], vec![], is_public, nesting);
                    at += len;
                }
                TokenTree::Ident(word) => {
                    let mut path = vec![word.to_string()];
                    while is(tokens.get(at), ":") && is(tokens.get(at + 1), ":") {
                        let Some(TokenTree::Ident(next)) = tokens.get(at + 2) else { break };
                        path.push(next.to_string());
                        at += 3;
                    }
                    self.paths.push(within_file(path, nesting));
                }
                _ => {}
            }
            is_public = false;
        }
    }

    fn read_use(&mut self, tree: &[TokenTree], mut path: Path, is_public: bool, nesting: usize) {
        let mut alias = None;
        for (at, token) in tree.iter().enumerate() {
            match token {
                TokenTree::Group(list) => {
                    let list: Vec<_> = list.stream().into_iter().collect();
                    let branches = list.split(|token| is(Some(token), ","));
                    for branch in branches.filter(|branch| !branch.is_empty()) {
                        self.read_use(branch, path.clone(), is_public, nesting);
                    }
                    return;
                }
                _ if is(Some(token), "as") => {
                    alias = Some(tree[at + 1].to_string());
                    break;
                }
                _ if is(Some(token), "*") => alias = Some("*".into()),
                TokenTree::Ident(word) if word != "self" => path.push(word.to_string()),
                _ => {}
            }
        }
        let name = alias.or(path.last().cloned()).unwrap();
        self.uses.push((name, within_file(path, nesting), is_public));
    }
}

fn within_file(mut path: Path, nesting: usize) -> Path {
    let inner = path.iter().take(nesting).take_while(|&segment| segment == "super").count();
    path.drain(..inner);
    path
}

/// The module that defines what `path` names in the module `from`.
fn resolve(modules: &BTreeMap<Path, Module>, from: &Path, path: &[String]) -> Path {
    let Some((first, rest)) = path.split_first().filter(|split| split.0 != "*") else {
        return from.clone();
    };
    let child = [&from[..], std::slice::from_ref(first)].concat();
    match first.as_str() {
        "crate" => resolve(modules, &vec![], rest),
        "super" => resolve(modules, &from[..from.len() - 1].to_vec(), rest),
        "self" => resolve(modules, from, rest),
        _ if modules.contains_key(&child) && !rest.is_empty() => resolve(modules, &child, rest),
        _ => match modules[from].uses.iter().find(|used| used.0 == *first && used.1[0] != *first) {
            Some(used) => resolve(modules, from, &[&used.1, rest].concat()),
            None => from.clone(),
        },
    }
}

/// `files` has each file's path below the crate root, and its text.
pub fn graph(files: impl IntoIterator<Item = (String, String)>) -> Graph {
    let mut modules = BTreeMap::new();
    for (name, text) in files {
        let parts = name.trim_end_matches(".rs").split('/').map(str::to_owned);
        let path: Path = parts.filter(|part| !["mod", "lib", "main"].contains(&&**part)).collect();
        let module: &mut Module = modules.entry(path).or_default();
        module.read(text.parse().expect(&name), 0);
    }
    let imports = |(own, module): (&Path, &Module)| {
        let is_module = |path: &[String]| {
            let (last, above) = path.split_last().unwrap();
            let parent = resolve(&modules, own, &[above, &["*".into()]].concat());
            modules.contains_key(&[&parent[..], std::slice::from_ref(last)].concat())
        };
        // A re-export is a table of contents, and no import unless the file uses the name itself.
        // What is used of an imported module shows in the paths that lead through it.
        let private = module.uses.iter().filter(|used| !used.2);
        let private = private.filter_map(|(name, path, _)| match name.as_str() {
            "*" => Some([&path[..], std::slice::from_ref(name)].concat()),
            _ if is_module(path) => None,
            _ => Some(path.clone()),
        });
        let written = module.paths.iter().filter(|path| match &path[..] {
            [name] => module.uses.iter().any(|used| used.0 == *name && !is_module(&used.1)),
            _ => true,
        });
        let paths = private.chain(written.cloned());
        let defining = paths.map(|path| resolve(&modules, own, &path));
        (
            own.join("/"),
            defining.filter(|other| other != own).map(|other| other.join("/")).collect(),
        )
    };
    modules.iter().map(imports).collect()
}
