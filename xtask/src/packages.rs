//! The system packages that building, running and testing need.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::run;

enum Evidence {
    Program(&'static str),
    Library(&'static str),
    File(&'static str),
    PythonModule(&'static str),
    VulkanDriver,
    ValidationLayer,
}

/// A package by its name on Debian and Ubuntu, what it is, and how to tell that it is there.
pub struct Package(&'static str, &'static str, Evidence);

pub const TO_RUN: [Package; 9] = [
    Package("ffmpeg", "FFmpeg", Evidence::Program("ffprobe")),
    Package("g++", "a C++ compiler", Evidence::Program("c++")),
    Package("libudev1", "libudev", Evidence::Library("libudev.so.1")),
    Package("libvulkan1", "the Vulkan loader", Evidence::Library("libvulkan.so.1")),
    Package("mesa-vulkan-drivers", "a Vulkan driver", Evidence::VulkanDriver),
    Package("libx11-xcb1", "libX11-xcb", Evidence::Library("libX11-xcb.so.1")),
    Package("libxcursor1", "libXcursor", Evidence::Library("libXcursor.so.1")),
    Package("libxi6", "libXi", Evidence::Library("libXi.so.6")),
    Package("libxkbcommon-x11-0", "libxkbcommon-x11", Evidence::Library("libxkbcommon-x11.so.0")),
];

pub const FOR_WINDOWS: [Package; 2] =
    [Package("xvfb", "Xvfb", Evidence::Program("Xvfb")), Package("xdotool", "xdotool", Evidence::Program("xdotool"))];

pub const TO_TEST: [Package; 15] = [
    Package("chromium", "Chromium", Evidence::Program("chromium")),
    Package("chromium-driver", "ChromeDriver", Evidence::Program("chromedriver")),
    Package("fonts-droid-fallback", "a font for Chinese", Evidence::File("/usr/share/fonts/truetype/droid")),
    Package("iproute2", "ip and tc", Evidence::Program("ip")),
    Package(
        "libasound2-plugins",
        "ALSA's way to PulseAudio",
        Evidence::File("/usr/share/alsa/alsa.conf.d/50-pulseaudio.conf"),
    ),
    Package(
        "libocct-draw-dev",
        "the links to Open CASCADE's plug-ins",
        Evidence::File("/usr/share/doc/libocct-draw-dev"),
    ),
    Package("libvips-tools", "libvips", Evidence::Program("vips")),
    Package("occt-draw", "Open CASCADE's DRAW", Evidence::Program("occt-draw")),
    Package("poppler-utils", "poppler", Evidence::Program("pdftoppm")),
    Package("procps", "kill", Evidence::Program("kill")),
    Package("pulseaudio", "PulseAudio", Evidence::Program("pulseaudio")),
    Package("util-linux", "prlimit", Evidence::Program("prlimit")),
    Package("openbox", "Openbox", Evidence::Program("openbox")),
    Package("weston", "Weston", Evidence::Program("weston")),
    Package("vulkan-validationlayers", "the Vulkan validation layers", Evidence::ValidationLayer),
];

pub const TO_PACKAGE: [Package; 2] = [
    Package("dpkg-dev", "dpkg-deb and dpkg-shlibdeps", Evidence::Program("dpkg-shlibdeps")),
    Package("zip", "zip", Evidence::Program("zip")),
];

pub const FOR_JAVASCRIPT: [Package; 2] = [
    Package("nodejs", "Node.js 18.18 or later", Evidence::Program("node")),
    Package("npm", "npm", Evidence::Program("npm")),
];

pub const FOR_PYTHON: [Package; 1] =
    [Package("python3-venv", "Python 3.11 or later, with venv", Evidence::PythonModule("ensurepip"))];

pub const MINGW_64: Package =
    Package("gcc-mingw-w64-x86-64-win32", "MinGW-w64 for x86_64", Evidence::Program("x86_64-w64-mingw32-gcc"));
pub const MINGW_32: Package =
    Package("gcc-mingw-w64-i686-win32", "MinGW-w64 for i686", Evidence::Program("i686-w64-mingw32-gcc"));

pub const TO_RUN_WINE: [Package; 5] = [
    Package("wine", "Wine", Evidence::Program("wine")),
    Package("wine64", "Wine for 64-bit programs", Evidence::Program("wine")),
    Package("libgl1", "OpenGL", Evidence::Library("libGL.so.1")),
    Package("libglx-mesa0", "Mesa's OpenGL", Evidence::Library("libGLX_mesa.so.0")),
    Package("xvfb", "Xvfb", Evidence::Program("Xvfb")),
];

/// A library that both architectures have is told by its path.
pub const TO_RUN_WINE_32: [Package; 3] = [
    Package("wine32:i386", "Wine for 32-bit programs", Evidence::File("/usr/lib/i386-linux-gnu/wine")),
    Package("libgl1:i386", "32-bit OpenGL", Evidence::Library("i386-linux-gnu/libGL.so.1")),
    Package("libglx-mesa0:i386", "Mesa's 32-bit OpenGL", Evidence::Library("i386-linux-gnu/libGLX_mesa.so.0")),
];

pub fn has_program(name: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).exists())
}

pub fn is_root() -> Result<bool> {
    Ok(Command::new("id").arg("-u").output()?.stdout == b"0\n")
}

/// Installs those that are missing where there is apt, and names them elsewhere.
pub fn provide<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Result<()> {
    let libraries = Command::new("/sbin/ldconfig").arg("-p").output().map(|output| output.stdout).unwrap_or_default();
    let libraries = String::from_utf8_lossy(&libraries);
    let has_driver =
        |folder| Path::new(folder).join("vulkan/icd.d").read_dir().is_ok_and(|mut files| files.next().is_some());
    let is_missing = |package: &&Package| match package.2 {
        Evidence::Program(name) => !has_program(name),
        Evidence::Library(name) => !libraries.contains(name),
        Evidence::File(path) => !Path::new(path).exists(),
        Evidence::PythonModule(name) => !Command::new("python3")
            .args(["-c", &format!("import {name}")])
            .output()
            .is_ok_and(|it| it.status.success()),
        Evidence::VulkanDriver => !["/usr/share", "/usr/local/share", "/etc"].into_iter().any(has_driver),
        Evidence::ValidationLayer => !cyclorama_testbed::gpu::has_validation_layer(),
    };
    let (names, descriptions): (Vec<&str>, Vec<&str>) =
        packages.into_iter().filter(is_missing).map(|p| (p.0, p.1)).unzip();
    if names.is_empty() {
        return Ok(());
    }
    let is_root = is_root()?;
    if !has_program("apt-get") || !(is_root || has_program("sudo")) {
        bail!("please install {} (on Debian: {})", descriptions.join(", "), names.join(" "));
    }
    eprintln!("Installing with apt: {}", names.join(" "));
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]);
        command
    };
    if names.iter().any(|name| name.ends_with(":i386")) {
        run(Command::new(if is_root { "env" } else { "sudo" }).args(["dpkg", "--add-architecture", "i386"]))?;
    }
    run(apt().arg("update"))?;
    run(apt().args(["install", "--no-install-recommends"]).args(names))
}

/// Installs IfcOpenShell as users are told to, unless a Python that the command would try has it.
pub fn provide_ifc_converter() -> Result<()> {
    let in_home = || Some(std::env::home_dir()?.join(".local/share"));
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute()).or_else(in_home);
    let environment = data.context("there is no home folder")?.join("cyclorama/ifcopenshell");
    let python = environment.join("bin/python");
    let has_converter = |python: &Path| {
        Command::new(python).args(["-c", "import ifcopenshell.geom"]).output().is_ok_and(|it| it.status.success())
    };
    if has_converter(&python) || has_converter(Path::new("python3")) {
        return Ok(());
    }
    provide(&FOR_PYTHON)?;
    eprintln!("Installing IfcOpenShell into {}", environment.display());
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    run(Command::new(python).args(["-m", "pip", "install", "--quiet", "ifcopenshell"]))
}
