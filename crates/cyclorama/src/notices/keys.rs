//! The keys that work in a show, and what each does.

/// What stands between the keys of one line.
const SEPARATOR: &str = ", ";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct KeyLine {
    pub keys: String,
    pub action: String,
}

/// Lines of keys and their actions, in the order in which they are shown.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct KeyList(pub(super) Vec<KeyLine>);

impl KeyList {
    /// Adds a line. Several keys have a comma and a space between them.
    pub fn add(&mut self, keys: &str, action: &str) {
        let [keys, action] = [keys, action].map(|text| text.replace(char::is_control, " "));
        self.0.push(KeyLine { keys, action });
    }

    /// Adds the lines of `later`, less the keys that this list has taken.
    pub fn add_unless_taken(&mut self, later: &Self) {
        let taken: Vec<String> =
            self.0.iter().flat_map(|line| line.keys.split(SEPARATOR)).map(str::to_lowercase).collect();
        for KeyLine { keys, action } in &later.0 {
            let free: Vec<&str> = keys.split(SEPARATOR).filter(|key| !taken.contains(&key.to_lowercase())).collect();
            if !free.is_empty() {
                self.add(&free.join(SEPARATOR), action);
            }
        }
    }

    /// Adds the library's keys that do not move the view.
    pub fn add_show_keys(&mut self) {
        self.add("B", "Black out, or show again");
        self.add("P", "Show the next test pattern");
        self.add("N", "Show the displays' names");
        self.add("T", "Tint what each node draws");
        self.add("F12", "Save a screenshot");
        self.add("?, F1", "Hide this list");
        self.add("Q, Escape", "Quit");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(lines: &[(&str, &str)]) -> KeyList {
        let mut list = KeyList::default();
        for (keys, action) in lines {
            list.add(keys, action);
        }
        list
    }

    #[test]
    fn a_key_that_the_application_takes_is_left_out_of_the_librarys_lines() {
        let mut keys = list(&[("Space, Right", "Next"), ("t", "Throw")]);
        keys.add_unless_taken(&list(&[("Left, Right", "Turn"), ("T", "Tint"), ("B", "Black out")]));
        assert_eq!(keys, list(&[("Space, Right", "Next"), ("t", "Throw"), ("Left", "Turn"), ("B", "Black out")]));
    }
}
