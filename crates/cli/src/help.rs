//! `completions` and `man`: the command's help in the forms that shells and `man` read.

use std::fs::File;
use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;
use cyclorama::Error;
use cyclorama_files::OutputKind;

use crate::output;
use crate::print::print;

#[derive(Args)]
#[command(after_help = "Example, for ~/.bashrc:\n  source <(cyclorama completions bash)")]
pub struct Completions {
    /// Whose script to print
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: clap::Command) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "cyclorama", &mut script);
        print(String::from_utf8(script)?.trim_end())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  cyclorama man ~/.local/share/man/man1")]
pub struct Man {
    /// Where to write them
    folder: PathBuf,
    /// Replace files even if this command did not write them
    #[arg(long)]
    force: bool,
}

const MAN_PAGE: OutputKind =
    OutputKind { earlier: "an earlier man page", recognise: is_man_page, force_option: "--force" };

impl Man {
    pub fn run(self, program: clap::Command) -> Result<(), Error> {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        let mut pages = Vec::new();
        self.render(&program, &mut pages)?;
        for (path, _) in &pages {
            output::check(path, &MAN_PAGE, self.force)?;
        }
        std::fs::create_dir_all(&self.folder)
            .map_err(|cause| format!("cannot write to {}: {cause}", self.folder.display()))?;
        for (path, page) in &pages {
            output::write(path, &MAN_PAGE, self.force, page)?;
        }
        Ok(())
    }

    /// Adds the page of a command and those of its subcommands, each with its path.
    fn render(&self, command: &clap::Command, pages: &mut Vec<(PathBuf, Vec<u8>)>) -> Result<(), Error> {
        let man = clap_mangen::Man::new(command.clone());
        let mut page = Vec::new();
        man.render(&mut page)?;
        pages.push((self.folder.join(man.get_filename()), page));
        for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
            self.render(subcommand, pages)?;
        }
        Ok(())
    }
}

/// The generator begins each page with two lines that define an apostrophe, and then its title.
fn is_man_page(file: File) -> std::io::Result<bool> {
    let text = output::beginning(file)?;
    Ok(text.starts_with(".ie \\n(.g .ds Aq")
        && text.lines().nth(2).is_some_and(|line| line.starts_with(".TH cyclorama")))
}
