//! Templates: keys that several entries of one family share.

use super::Place;
use super::yaml::Tree;
use crate::fault::suggest;
use indexmap::IndexMap;

/// What belongs to one op, and so cannot be shared.
const OWN_KEYS: &[&str] = &["op", "schema", "also"];

/// The templates of one file that have been read so far.
#[derive(Default)]
pub(super) struct Templates(IndexMap<String, Template>);

struct Template {
    /// With the keys of the template that it uses in turn.
    tree: Tree,
    place: Place,
    /// Its text, after that of the template that it uses.
    text: String,
    is_used: bool,
}

impl Templates {
    /// Gives `tree` the keys of the template that it uses, and returns that template's text.
    /// `None` after a fault.
    pub fn expand(&mut self, tree: &mut Tree, place: &Place) -> Option<String> {
        let Some(name) = tree.text_at("use") else { return Some(String::new()) };
        let Some(template) = self.0.get_mut(name) else {
            let help = suggest(name, self.0.keys(), "define it above, with `- template:`");
            place.at("use").fault(format!("unknown template `{name}`"), help);
            return None;
        };
        template.is_used = true;
        tree.inherit(place, &template.tree, &template.place);
        Some(format!("{}\n\n", template.text))
    }

    pub fn add(&mut self, name: &str, tree: Tree, place: Place, text: String) {
        for key in OWN_KEYS.iter().filter(|key| tree.has(key)) {
            place
                .at(key)
                .key_fault(format!("a template cannot have `{key}`"), "move it to an entry");
        }
        if self.0.contains_key(name) {
            let message = format!("the template `{name}` is defined twice");
            return place.at("template").fault(message, "give this one another name");
        }
        self.0.insert(name.to_owned(), Template { tree, place, text, is_used: false });
    }

    pub fn report_unused(&self) {
        for (name, template) in self.0.iter().filter(|(_, template)| !template.is_used) {
            let help = format!("give an entry below it `use: {name}`, or remove it");
            template.place.at("template").fault(format!("`{name}` is never used"), help);
        }
    }
}
