//! A film's file as one host has it, and how FFmpeg is given that and nothing else.
//!
//! FFmpeg is told a descriptor's path, and may use no protocol that leads off this machine. It may read only the formats
//! below, none of which refers to other files, as playlists do. QuickTime's references are off unless they are asked for.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cyclorama_files::JoinedFiles;
use cyclorama_platform::descriptor_path;

use super::FileFacts;
use crate::Error;
use crate::ffmpeg::Arguments;

const FORMATS: &str = "mov,matroska,mpegts,mpeg,avi,asf,flv,live_flv,mxf,gxf,nut,ogg,ivf,dv,rm,wtv,bink,smk,yuv4mpegpipe,\
    h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,vc1,dnxhd,dirac,mjpeg,gif,apng,\
    wav,w64,aiff,au,caf,flac,mp3,aac,loas,ac3,eac3,dts,truehd,wv,ape,tta";

/// Where a host keeps its copy of a file.
#[derive(Debug, Clone)]
pub struct CopyPaths {
    /// Once all of it has come.
    pub whole: PathBuf,
    /// Until then. It grows from its start.
    pub arriving: PathBuf,
}

#[derive(Debug)]
pub(super) struct FilmFile {
    pub original: JoinedFiles,
    pub bytes: u64,
    copy: Option<CopyPaths>,
    /// The whole file stays open, so that moving or replacing it does not disturb the show.
    opened: OnceLock<Arc<File>>,
}

/// The arguments by which FFmpeg reads a file. Keep this until FFmpeg has ended.
pub(crate) struct Input {
    pub arguments: Arguments,
    pub is_whole: bool,
    pub arrived_bytes: u64,
    _files: Vec<Arc<File>>,
}

impl Input {
    /// A whole file, whose format FFmpeg is to find out.
    pub(super) fn of_unknown(file: File) -> io::Result<Self> {
        let arguments = Arguments::default().words("-protocol_whitelist file").option("-format_whitelist", FORMATS);
        let arguments = arguments.option("-i", format!("file:{}", descriptor_path(&file)));
        Ok(Self { arguments, is_whole: true, arrived_bytes: file.metadata()?.len(), _files: vec![file.into()] })
    }
}

/// The options that make FFmpeg's timestamps the same whenever it reads a file of that format.
pub(super) fn format_options(container: &str) -> Arguments {
    // An MPEG program stream has timestamps for only some of its frames.
    Arguments::default().words(if container == "mpeg" { "-fflags +genpts" } else { "" }).option("-f", container)
}

impl FilmFile {
    pub fn new(files: &[FileFacts], copy: Option<CopyPaths>) -> Self {
        Self {
            original: JoinedFiles::new(files.iter().map(|file| (file.path.clone().into(), file.bytes))),
            bytes: files.iter().map(|file| file.bytes).sum(),
            copy,
            opened: OnceLock::new(),
        }
    }

    pub fn arrived_bytes(&self) -> u64 {
        match &self.copy {
            Some(copy) if self.opened.get().is_none() => {
                // In this order, a copy that is renamed meanwhile is found under one name or the other.
                let [arriving, whole] =
                    [&copy.arriving, &copy.whole].map(|path| path.metadata().map_or(0, |found| found.len()));
                arriving.max(whole).min(self.bytes)
            }
            _ => self.bytes,
        }
    }

    /// The one file that holds all the bytes, or as many as have arrived.
    fn open(&self) -> Result<Arc<File>, Error> {
        if let Some(file) = self.opened.get() {
            return Ok(file.clone());
        }
        let file = match &self.copy {
            Some(copy) => match File::open(&copy.arriving) {
                Ok(arriving) if !copy.whole.exists() => return Ok(arriving.into()),
                _ => File::open(&copy.whole)?,
            },
            None => cyclorama_files::open(self.original.path_at(0))?,
        };
        if file.metadata()?.len() != self.bytes {
            return Err(Error::Unsuitable("its file has changed since the show read it".into()));
        }
        Ok(self.opened.get_or_init(|| file.into()).clone())
    }

    /// Reads from that byte on.
    pub fn reader(&self, offset: u64) -> Result<Box<dyn Read + Send>, Error> {
        if self.copy.is_none() {
            return Ok(Box::new(self.original.reader(offset)));
        }
        // A descriptor of its own has a position of its own.
        let mut file = File::open(descriptor_path(&*self.open()?))?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }

    /// While the file arrives, FFmpeg is given its `tail` at the right place. What it reads in between is not to be trusted.
    pub fn input(&self, container: &str, tail: &[u8]) -> Result<Input, Error> {
        let file = self.open()?;
        let arrived_bytes = file.metadata()?.len();
        let is_whole = arrived_bytes >= self.bytes || self.opened.get().is_some();
        let mut protocols = "file";
        let mut address = format!("file:{}", descriptor_path(&file));
        let mut files = vec![file];
        if !is_whole && !tail.is_empty() {
            let mut tail_file = cyclorama_platform::memory_file("tail")?;
            tail_file.write_all(tail)?;
            let body_bytes = self.bytes - tail.len() as u64;
            protocols = "concat,subfile,file";
            address =
                format!("concat:subfile,,start,0,end,{body_bytes},,:{address}|file:{}", descriptor_path(&tail_file));
            files.push(tail_file.into());
        }
        let arguments = format_options(container).option("-protocol_whitelist", protocols);
        let arguments = arguments.option("-format_whitelist", FORMATS).option("-i", address);
        Ok(Input { arguments, is_whole, arrived_bytes, _files: files })
    }
}
