//! What users install: a Debian package, the Python wheel, and a zip of the Direct3D drop-in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::{build_command, d3d9, licences, output, packages, python, run, target};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What the command loads as it runs, and so `dpkg-shlibdeps` cannot see.
const LOADED: &str =
    "libvulkan1, mesa-vulkan-drivers | vulkan-icd, libx11-xcb1, libxcursor1, libxi6, libxkbcommon-x11-0";

/// Fills an empty folder, and packs it into the other.
type Part = (&'static str, fn(&Path, &Path) -> Result<PathBuf>);

const PARTS: [Part; 3] = [("deb", debian), ("wheel", wheel), ("d3d9", drop_in)];

/// Builds the named parts, or all, into target/dist.
pub fn build(names: &[String]) -> Result<()> {
    if names.iter().any(|name| PARTS.iter().all(|part| part.0 != name)) {
        bail!("usage: cargo xtask dist [deb] [wheel] [d3d9]");
    }
    licences::check()?;
    packages::provide(packages::TO_RUN.iter().chain(&packages::TO_PACKAGE))?;
    let (dist, work) = (std::path::absolute(target().join("dist"))?, std::path::absolute(target().join("packing"))?);
    fs::create_dir_all(&dist)?;
    for (_, part) in PARTS.iter().filter(|part| names.is_empty() || names.iter().any(|name| name == part.0)) {
        fs::remove_dir_all(&work).ok();
        fs::create_dir(&work)?;
        println!("{}", part(&work, &dist)?.display());
    }
    Ok(fs::remove_dir_all(&work)?)
}

fn put(path: PathBuf, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))
}

fn debian(work: &Path, dist: &Path) -> Result<PathBuf> {
    let (root, program) = (work.join("root"), work.join("root/usr/bin/cyclorama"));
    put(program.clone(), fs::read(build_command()?)?)?;
    run(Command::new("strip").arg(&program))?;
    run(Command::new("chmod").arg("+x").arg(&program))?;
    for (from, to) in [
        ("systemd/cyclorama-hub.service", "usr/lib/systemd/system/cyclorama-hub.service"),
        ("systemd/cyclorama-daemon.service", "usr/lib/systemd/user/cyclorama-daemon.service"),
        ("systemd/cyclorama-show.service", "usr/lib/systemd/user/cyclorama-show.service"),
        ("systemd/sysusers.conf", "usr/lib/sysusers.d/cyclorama.conf"),
        ("debian/postinst", "DEBIAN/postinst"),
        ("debian/prerm", "DEBIAN/prerm"),
    ] {
        put(root.join(to), fs::read(Path::new("packaging").join(from))?)?;
    }
    document(&program, &root.join("usr/share"))?;
    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    put(root.join("DEBIAN/control"), control(work, &program, architecture.trim())?)?;
    // Whatever the umask.
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&root))?;
    run(Command::new("chmod").args(["755", "DEBIAN/postinst", "DEBIAN/prerm"]).current_dir(&root))?;

    let package = dist.join(format!("cyclorama_{VERSION}_{}.deb", architecture.trim()));
    output(Command::new("dpkg-deb").args(["--root-owner-group", "-Zgzip", "--build"]).args([&root, &package]))?;
    try_out(&package, work).map(|()| package)
}

fn document(program: &Path, share: &Path) -> Result<()> {
    for (shell, path) in [
        ("bash", "bash-completion/completions/cyclorama"),
        ("zsh", "zsh/vendor-completions/_cyclorama"),
        ("fish", "fish/vendor_completions.d/cyclorama.fish"),
    ] {
        put(share.join(path), output(Command::new(program).args(["completions", shell]))?)?;
    }
    run(Command::new(program).arg("man").arg(share.join("man/man1")))?;
    run(Command::new("gzip").args(["-9n", "--recursive"]).arg(share.join("man")))?;
    put(share.join("doc/cyclorama/copyright"), licences::COMMAND.notices()?)?;
    run(Command::new("cp").args(["-r", "README.md", "docs"]).arg(share.join("doc/cyclorama")))
}

fn control(work: &Path, program: &Path, architecture: &str) -> Result<String> {
    // It insists on a source package's folder.
    put(work.join("debian/control"), "")?;
    let linked = output(Command::new("dpkg-shlibdeps").arg("-O").arg(program).current_dir(work))?;
    let linked = linked.trim().strip_prefix("shlibs:Depends=").context("dpkg-shlibdeps named no library")?;
    let size = output(Command::new("du").args(["-sk", "--apparent-size"]).arg(work.join("root/usr")))?;
    Ok(fs::read_to_string("packaging/debian/control")?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@SIZE@", size.split('\t').next().unwrap_or_default())
        .replace("@DEPENDS@", &format!("{linked}, {LOADED}")))
}

/// The unpacked command must draw the demo with nothing of the checkout.
fn try_out(package: &Path, work: &Path) -> Result<()> {
    let unpacked = work.join("unpacked");
    run(Command::new("dpkg-deb").arg("--extract").args([package, &unpacked]))?;
    let mut render = Command::new(unpacked.join("usr/bin/cyclorama"));
    run(render.args(["render", "--scale", "0.25", "--out", "demo"]).current_dir(&unpacked))?;
    let [left, right] = ["left", "right"].map(|display| fs::read(unpacked.join(format!("demo/{display}/00000.png"))));
    ensure!(left? != right?, "the packaged command drew nothing");
    Ok(())
}

fn wheel(_: &Path, dist: &Path) -> Result<PathBuf> {
    let name = format!("cyclorama-{VERSION}-py3-none-any.whl");
    let copied = fs::copy(python::wheel()?.join(&name), dist.join(&name));
    copied.map(|_| dist.join(name)).context("python/pyproject.toml must have the workspace's version")
}

fn drop_in(work: &Path, dist: &Path) -> Result<PathBuf> {
    d3d9::run(&[])?;
    for path in ["x86_64/d3d9.dll", "i686/d3d9.dll"] {
        put(work.join(path), fs::read(target().join("d3d9").join(path))?)?;
    }
    for page in ["direct3d.md", "site-file.md"] {
        put(work.join(page), fs::read(Path::new("docs").join(page))?)?;
    }
    put(work.join("LICENSES.txt"), licences::DROP_IN.notices()?)?;
    let zip = dist.join(format!("cyclorama-d3d9-{VERSION}.zip"));
    // It would add to an old one.
    fs::remove_file(&zip).ok();
    run(Command::new("zip").args(["--quiet", "-r9X"]).arg(&zip).arg(".").current_dir(work)).map(|()| zip)
}
