//! Which columns of a table hold what.

#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub position: [usize; 3],
    pub normal: Option<[usize; 3]>,
    pub color: Option<[usize; 3]>,
}

impl Columns {
    /// How many columns of a row are used.
    pub fn needed(&self) -> usize {
        let used = [Some(self.position), self.normal, self.color].into_iter().flatten().flatten();
        used.max().map_or(0, |last| last + 1)
    }

    /// Whether a row of that many cells has a position, and no part of a colour or a normal without the rest.
    pub fn are_whole_in(&self, cells: usize) -> bool {
        let present = |columns: [usize; 3]| columns.iter().filter(|&&column| column < cells).count();
        present(self.position) == 3 && [self.normal, self.color].into_iter().flatten().all(|it| present(it) % 3 == 0)
    }

    /// The warning that these columns are a guess.
    pub fn guess_warning(&self) -> String {
        let mut taken = format!("columns {} are taken for x, y and z", list(self.position));
        taken.extend(self.color.map(|color| format!("; {} for the colour", list(color))));
        taken.extend(self.normal.map(|normal| format!("; {} for the normal", list(normal))));
        format!("{taken}. If that is wrong, name the columns in a line above the points, such as \"id x y z r g b\"")
    }
}

/// Counted from 1, as a message gives them.
pub(super) fn list(columns: [usize; 3]) -> String {
    let [first, second, third] = columns.map(|column| column + 1);
    format!("{first}, {second} and {third}")
}
