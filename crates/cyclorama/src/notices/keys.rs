//! The keys that work in a show, and what each does.

/// Lines of keys and their actions, in the order in which they are shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct KeyList(Vec<(String, String)>);

impl KeyList {
    /// Adds a line. Several keys have a comma and a space between them.
    pub fn add(&mut self, keys: &str, action: &str) {
        self.0.push((keys.to_owned(), action.to_owned()));
    }
}
