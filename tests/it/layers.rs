//! The table of layers in docs/architecture.md is true, and `domain/` is as plain as that page says.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex::Regex;

const PAGE: &str = include_str!("../../docs/architecture.md");

type Uses = BTreeMap<String, BTreeSet<String>>;

/// Spells out `a::{b, c::{d}}` as `a::b` and `a::c::d`. Returns the text after the path.
fn expand<'t>(prefix: &str, text: &'t str, paths: &mut Vec<String>) -> &'t str {
    let text = text.trim_start();
    let (name, mut rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_:*".contains(c)).unwrap());
    let path = format!("{prefix}{name}");
    if !(path.ends_with("::") && rest.starts_with('{')) {
        paths.push(path);
        return rest;
    }
    while !rest.starts_with('}') {
        rest = expand(&path, &rest[1..], paths);
        rest = &rest[rest.find([',', '}']).unwrap()..];
    }
    &rest[1..]
}

/// Each source file's module, as `["domain", "ticket", "decide"]`, and its code without its tests.
fn sources() -> Vec<(Vec<String>, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(src.to_str().unwrap()))).unwrap();
    let read = |file: &Path| {
        let relative = file.strip_prefix(&src).unwrap().with_extension("");
        let module = relative.iter().map(|part| part.to_str().unwrap().to_owned()).filter(|part| part != "mod");
        let code = fs::read_to_string(file).unwrap();
        (module.collect(), code.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    files.map(|file| read(&file.unwrap())).collect()
}

/// For each module directly under `parent`, the others there that it names.
fn uses_under(parent: &[&str]) -> Uses {
    let child = |path: &[String]| path.get(parent.len()).filter(|_| path[..parent.len()] == *parent).cloned();
    let (start, mut uses) = (Regex::new(r"[^:\w](crate|super)::").unwrap(), Uses::new());
    for (module, code) in sources() {
        let Some(own) = child(&module) else { continue };
        let mut paths = Vec::new();
        start.captures_iter(&code).for_each(|found| _ = expand("", &code[found.get(1).unwrap().start()..], &mut paths));
        let absolute = |path: &String| {
            path.split("::").fold(module.clone(), |mut so_far, part| {
                match part {
                    "crate" => so_far.clear(),
                    "super" => _ = so_far.pop(),
                    name => so_far.push(name.into()),
                }
                so_far
            })
        };
        let used = paths.iter().filter_map(|path| child(&absolute(path))).filter(|name| *name != own);
        uses.entry(own.clone()).or_default().extend(used);
    }
    let modules: BTreeSet<_> = uses.keys().cloned().collect();
    uses.values_mut().for_each(|used| used.retain(|name| modules.contains(name)));
    uses
}

#[test]
fn each_layer_uses_exactly_the_modules_that_the_table_names() {
    let row = Regex::new(r"(?m)^\| `(\w+)/` \|.*\| ([^|]+) \|$").unwrap();
    let names = |list: &str| list.split(", ").filter(|name| *name != "nothing").map(String::from).collect();
    let rows = row.captures_iter(PAGE).map(|row| row.extract());
    let tabled: Uses = rows.map(|(_, [layer, used])| (layer.into(), names(used))).collect();
    let mut layers = uses_under(&[]);
    layers.retain(|name, _| Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name).is_dir());
    assert_eq!(layers, tabled);
}

#[test]
fn the_modules_of_the_domain_import_each_other_in_no_circle() {
    let mut left = uses_under(&["domain"]);
    assert!(left["view"].contains("ticket") && left["ticket"].contains("desk"), "{left:?}");
    while let Some(leaf) = left.iter().find(|(_, used)| used.iter().all(|name| !left.contains_key(name))) {
        left.remove(&leaf.0.clone());
    }
    assert_eq!(left, Uses::new());
}

#[test]
fn the_domain_reads_no_clock() {
    let clock = Regex::new(r"::now\b|::now_v7\b").unwrap();
    let readers: Vec<_> = sources().into_iter().filter(|(_, code)| clock.is_match(code)).map(|(it, _)| it).collect();
    assert!(readers.iter().any(|module| module[0] == "store"));
    assert!(readers.iter().all(|module| module[0] != "domain"), "{readers:?}");
}
