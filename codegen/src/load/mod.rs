//! The first phase: from YAML files to what they say, with the place of every part.

mod extent;
mod place;
mod positions;
mod source_file;
mod template;
mod text;
mod written;
mod yaml;

pub(crate) use place::{Faults, Place};
pub(crate) use source_file::SourceFile;
pub(crate) use text::Text;
pub use written::Compare;
pub(crate) use written::*;

use crate::Error;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use template::Templates;

/// The newest format of ops.yaml that this generator reads.
const FORMAT_VERSION: u64 = 1;

/// A registry's files, as far as they could be read.
pub(crate) struct Loaded {
    pub root: Root,
    pub root_place: Place,
    pub families: BTreeMap<String, PathBuf>,
    pub entries: Vec<LoadedEntry>,
    /// Whether a family could not be read, so that any op might have an entry.
    pub is_incomplete: bool,
    /// The files and folders on which the result depends.
    pub inputs: Vec<PathBuf>,
}

pub(crate) struct LoadedEntry {
    pub written: WrittenEntry,
    pub place: Place,
    pub family: String,
    /// As it is written, after the templates that it uses.
    pub text: String,
    /// Whether some of its keys could not be read, and are left out.
    pub is_incomplete: bool,
}

pub(crate) fn load(path: &Path, faults: &Faults) -> Result<Loaded, Error> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let root_place = Place::root(SourceFile::read(path, folder)?, faults);
    let (root, is_incomplete) = match yaml::parse(&root_place) {
        Some(tree) => read_root(tree, &root_place),
        None => (Root::default(), true),
    };
    let mut loaded = Loaded {
        root,
        root_place,
        families: BTreeMap::new(),
        entries: Vec::new(),
        is_incomplete,
        inputs: vec![path.to_owned()],
    };
    for file in loaded.family_files(folder) {
        let family = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        loaded.add_family(&Place::root(SourceFile::read(&file, folder)?, faults), &family);
        loaded.inputs.extend(file.parent().filter(|parent| *parent != folder).map(Path::to_owned));
        loaded.inputs.push(file.clone());
        loaded.families.insert(family, file);
    }
    Ok(loaded)
}

fn read_root(tree: yaml::Tree, place: &Place) -> (Root, bool) {
    if tree.is_list() {
        place.fault(
            "this is a family of entries, not a registry's root",
            "give the ops.yaml that lists it under `families`",
        );
        return (Root::default(), true);
    }
    // Another format may have any keys, so nothing else is said of it.
    if let Some(version) = tree.integer_at("version").filter(|&version| version != FORMAT_VERSION) {
        let message = format!(
            "the registry has format {version}, and this opwright reads format {FORMAT_VERSION}"
        );
        place.at("version").fault(message, "use the opwright for which it was written");
        return (Root::default(), true);
    }
    let (root, is_incomplete) = tree.read_keys::<Root>(place);
    if root.version.is_none() && !is_incomplete {
        place.fault("the registry states no `version`", format!("add `version: {FORMAT_VERSION}`"));
    }
    (root, is_incomplete)
}

impl Loaded {
    fn family_files(&mut self, folder: &Path) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = Vec::new();
        let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
        // Editors and archivers leave hidden files beside the real ones.
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for (pattern, place) in self.root_place.at("families").items(&self.root.families) {
            let matches = glob::glob_with(&escaped.join(&**pattern).to_string_lossy(), options);
            let found: Vec<PathBuf> = matches.into_iter().flatten().flatten().collect();
            if found.is_empty() {
                place.fault(
                    format!("no file matches `{pattern}`"),
                    "a pattern counts from the folder of this file",
                );
                self.is_incomplete = true;
            }
            for file in found {
                match files.iter().find(|other| other.file_stem() == file.file_stem()) {
                    None => files.push(file),
                    Some(other) if *other == file => {}
                    Some(other) => place.fault(
                        format!("{} has the name of {}", file.display(), other.display()),
                        "a family is known by its file's name, so rename one of them",
                    ),
                }
            }
        }
        files
    }

    fn add_family(&mut self, place: &Place, family: &str) {
        let Some(items) = yaml::parse(place).and_then(|tree| tree.into_items(place)) else {
            self.is_incomplete = true;
            return;
        };
        let (mut templates, texts) = (Templates::default(), place.item_texts(items.len()));
        for (index, (mut tree, text)) in items.into_iter().zip(texts).enumerate() {
            let place = place.at(index);
            let shared = templates.expand(&mut tree, &place);
            let lacks_template = shared.is_none();
            let text = shared.unwrap_or_default() + &text;
            if let Some(name) = tree.text_at("template").map(str::to_owned) {
                templates.add(&name, tree, place, text);
                continue;
            }
            let (written, lacks_keys) = tree.read_keys(&place);
            let (family, is_incomplete) = (family.to_owned(), lacks_keys || lacks_template);
            self.entries.push(LoadedEntry { written, place, family, text, is_incomplete });
        }
        templates.report_unused();
    }
}
