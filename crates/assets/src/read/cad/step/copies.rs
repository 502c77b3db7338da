//! The copies of a STEP file and of its parts' files that the converter reads.
//!
//! An assembly may name other files, and Open CASCADE would open them wherever they are. So each string that could be a
//! path is replaced by a plain word, and a part's file in an allowed folder is copied under that word. The words become
//! names again after the conversion, which also spares the converter every question of encoding.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::read::cad::converter::Input;
use crate::read::cad::exchange::{self, Token};
use crate::read::cad::part_name;
use crate::read::error::{Cause, Result, invalid};
use crate::read::files::SideFiles;

const MAIN_NAME: &str = "model.step";
/// With a number, this stands for a string.
const PLACEHOLDER: &str = "cyclorama-string-";
const MOST_NESTED_FILES: usize = 64;
/// No name or path is longer. The rest of a string is dropped.
const MOST_STRING_BYTES: usize = 4096;
/// The entities that name other files begin so.
const REFERENCES: [&str; 2] = ["DOCUMENT", "APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT"];

struct FileCopy {
    name: String,
    text: String,
}

#[derive(Default)]
pub(super) struct Copies {
    /// The main file is the last.
    files: Vec<FileCopy>,
    /// What each placeholder stands for.
    strings: Vec<String>,
    /// The index of each of `strings`.
    numbers: HashMap<String, usize>,
    /// The name of the copy of each part's file.
    parts: HashMap<PathBuf, String>,
    /// The files that are being copied, each of which names the next.
    ancestors: Vec<PathBuf>,
    left_out: HashSet<String>,
    pub warnings: Vec<String>,
}

impl Copies {
    pub fn of(path: &Path, text: Vec<u8>, files: &mut SideFiles) -> Result<Self> {
        let mut copies = Self { ancestors: vec![path.canonicalize()?], ..Self::default() };
        let text = copies.rewrite(&text, "", files)?;
        copies.files.push(FileCopy { name: MAIN_NAME.into(), text });
        Ok(copies)
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        self.files.iter().map(|file| Input { name: &file.name, bytes: file.text.as_bytes() })
    }

    /// The main file's copy. It has one statement to a line, and no white space outside strings.
    pub fn main(&self) -> &str {
        self.files.last().map_or("", |file| &file.text)
    }

    /// What the file calls a part that the converter calls `name`.
    pub fn original_name(&self, name: &str) -> String {
        // Open CASCADE calls the shapes within a part by their types.
        if ["COMPOUND", "SOLID", "SHELL", "FACE"].contains(&name) {
            return String::new();
        }
        let original =
            name.strip_prefix(PLACEHOLDER).and_then(|number| self.strings.get(number.parse::<usize>().ok()?));
        part_name(original.map_or(name, String::as_str))
    }

    /// `folder` is that of the file, relative to the main file's. It is empty or ends in a slash.
    fn rewrite(&mut self, text: &[u8], folder: &str, files: &mut SideFiles) -> Result<String> {
        let mut copy = String::new();
        let mut statement_start = 0;
        exchange::scan(text, |token| {
            match token {
                Token::Code(code) => push(&mut copy, &String::from_utf8_lossy(code))?,
                Token::String(string) => {
                    let string = exchange::decode(&string[..string.len().min(MOST_STRING_BYTES)]);
                    let replacement = match names_part(&copy[statement_start..], &string) {
                        true => self.copy_or_leave_out(&format!("{folder}{}", string.trim()), files)?,
                        false => self.make_plain(string),
                    };
                    push(&mut copy, &format!("'{replacement}'"))?;
                }
                Token::End => {
                    push(&mut copy, ";\n")?;
                    statement_start = copy.len();
                }
            }
            Ok(())
        })?;
        Ok(copy)
    }

    /// The converter needs some strings as they are, such as the names of units and colours. Those are all plain.
    fn make_plain(&mut self, string: String) -> String {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" _-".contains(&byte);
        if string.bytes().all(is_plain) && !string.contains(PLACEHOLDER) {
            return string;
        }
        let number = self.numbers.entry(string).or_insert_with_key(|string| {
            self.strings.push(string.clone());
            self.strings.len() - 1
        });
        format!("{PLACEHOLDER}{number}")
    }

    /// Returns the name of the part's copy, or an empty one if its file cannot be had.
    fn copy_or_leave_out(&mut self, name: &str, files: &mut SideFiles) -> Result<String> {
        let name = name.replace('\\', "/");
        let found = files.locate_or_beside(&name).and_then(|path| match self.ancestors.contains(&path) {
            true => Err(invalid!("it would contain itself")),
            false => Ok(path),
        });
        match found {
            Ok(path) => self.copy_part(&name, path, files).map_err(|cause| cause.at(part_name(&name))),
            Err(cause) => {
                if self.left_out.insert(name.clone()) {
                    self.warnings.push(format!("the part {} is left out: {cause}", part_name(&name)));
                }
                Ok(String::new())
            }
        }
    }

    fn copy_part(&mut self, name: &str, path: PathBuf, files: &mut SideFiles) -> Result<String> {
        if let Some(copy_name) = self.parts.get(&path) {
            return Ok(copy_name.clone());
        }
        if self.ancestors.len() == MOST_NESTED_FILES {
            return Err(invalid!("more than {MOST_NESTED_FILES} files are nested"));
        }
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        self.ancestors.push(path.clone());
        let text = self.rewrite(&exchange::load(&path)?, folder, files)?;
        self.ancestors.pop();

        // No string of a copy can name this file by chance, since only a placeholder holds that word.
        let copy_name = format!("{PLACEHOLDER}file-{}", self.files.len());
        self.files.push(FileCopy { name: copy_name.clone(), text });
        self.parts.insert(path, copy_name.clone());
        Ok(copy_name)
    }
}

/// Whether a string names a part's file, given its statement so far.
fn names_part(statement: &str, string: &str) -> bool {
    let is_step = |extension: &str| ["stp", "step", "stpz"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    let start = statement.get(..64).unwrap_or(statement);
    let entity = start.split_once('=').map_or("", |(_, entity)| entity.trim_start_matches('('));
    REFERENCES.iter().any(|keyword| entity.starts_with(keyword))
        && string.trim().rsplit_once('.').is_some_and(|(_, extension)| is_step(extension))
}

fn push(copy: &mut String, more: &str) -> Result<()> {
    copy.try_reserve(more.len()).map_err(|_| Cause::Memory(2 * copy.len() as u64))?;
    copy.push_str(more);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::ReadOptions;
    use crate::read::cad::step::units;

    const TEXT: &str = r"ISO-10303-21; /* a/b */ DATA;
        #1=DOCUMENT_FILE('/a/b.stp','..\\c','\X2\002F\X0\\X\2F\S\a\X4\0000002F\X0\','it''s $HOME');
        #2=(CONVERSION_BASED_UNIT('FOOT',#3)); #3=LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(2.),#4);
        #4=(SI_UNIT(.CENTI.,.METRE.)); #5=(GLOBAL_UNIT_ASSIGNED_CONTEXT((#2)));
        ENDSEC; END-ISO-10303-21;";

    #[test]
    fn no_damage_leaves_a_path_in_a_copy() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let copy = |text| Copies::of(file.path(), text, &mut SideFiles::of(file.path(), &ReadOptions::default())?);
        assert_eq!(units::of(copy(TEXT.into()).unwrap().main()), Some(0.02));
        let mut accepted = 0;
        for copies in cyclorama_testbed::damaged(TEXT.as_bytes()).take(3000).filter_map(|text| copy(text).ok()) {
            assert!(!copies.main().contains(['/', '\\']), "{}", copies.main());
            assert!(units::of(copies.main()).is_none_or(f64::is_normal));
            accepted += 1;
        }
        assert!(accepted > 0);
    }
}
