//! `opwright new`: starts a crate with a registry, a library, a command and a Python package.

mod source;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;
use source::Source;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Arguments {
    /// The folder to make. Its name is that of the crate, the package and the ops' namespace
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// Take opwright from this repository [default: where this command was installed from]
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// The commit or tag to take from that repository
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// Take opwright from this checkout
    #[arg(long, value_name = "FOLDER")]
    path: Option<PathBuf>,
}

/// `{{name}}` is the crate's name, and `{{module}}` the same as an identifier.
const FILES: &[(&str, &str)] = &[
    (".gitignore", "/target\n/dist\n__pycache__/\n*.so\n"),
    ("Cargo.toml", include_str!("template/Cargo.toml.in")),
    ("README.md", include_str!("template/README.md.in")),
    ("build.rs", include_str!("template/build.rs.in")),
    ("ops.yaml", "version: 1\nfamilies: [ops/*.yaml]\n"),
    ("ops/{{module}}.yaml", include_str!("template/entries.yaml.in")),
    ("pyproject.toml", include_str!("template/pyproject.toml.in")),
    ("python/{{module}}/__init__.py", include_str!("template/package.py.in")),
    ("python/{{module}}_core/__init__.py", include_str!("template/core.py.in")),
    ("src/lib.rs", include_str!("template/lib.rs.in")),
    ("src/main.rs", include_str!("template/main.rs.in")),
    ("tests/ops.rs", include_str!("template/ops.rs.in")),
    ("tests/samples.rs", include_str!("template/samples.rs.in")),
];

/// The keywords of Rust and of Python.
const KEYWORDS: &str = "abstract and as assert async await become box break class const continue \
    crate def del do dyn elif else enum except extern false final finally fn for from gen global if \
    impl import in is lambda let loop macro match mod move mut nonlocal not or override pass priv \
    pub raise ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while with yield";

/// The names that Cargo, the crate's dependencies or PyTorch have a use for, and the likely ones among
/// Python's own modules, which would hide the package.
const TAKEN: &str = "alloc array aten build c10d cmath code copy core decimal deps examples \
    fractions higher_order incremental io json math name numbers numpy operator opwright os prim \
    prims proc_macro profile pyo3 quantized quantized_decomposed queue random select signal \
    statistics std string sys test time token torch torchvision trace types wave";

pub fn execute(arguments: &Arguments, direct_url: Option<&str>) -> Result<()> {
    let Arguments { folder, git, rev, path } = arguments;
    let name = checked_name(folder)?;
    let source = match (git, path) {
        (Some(url), _) => Source::git(url, rev.as_deref())?,
        (_, Some(path)) => Source::checkout(path)?,
        _ => Source::of_this_command(direct_url)?,
    };
    let dependencies = [
        ("{{opwright}}", source.dependency("frontends/opwright")),
        ("{{python}}", source.dependency("frontends/python")),
        ("{{codegen}}", source.dependency("codegen")),
        ("{{samples}}", source.dependency("samples")),
    ];
    let filled = |template: &str| {
        let text =
            template.replace("{{name}}", name).replace("{{module}}", &name.replace('-', "_"));
        let text = text.replace("{{version}}", env!("CARGO_PKG_VERSION"));
        dependencies.iter().fold(text, |text, (key, value)| text.replace(key, value))
    };
    write(folder, FILES.iter().map(|(path, text)| (filled(path), filled(text))))?;
    let (shown, mut out) = (folder.display(), io::stdout());
    Ok(writeln!(
        out,
        "Started {shown}, with opwright from {source}. Its README.md has the next steps."
    )?)
}

fn checked_name(folder: &Path) -> Result<&str> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    ensure!(
        name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split(['-', '_']).all(is_word),
        "{}: this cannot name a crate. Start with a letter, and use lowercase letters and digits, \
         with `-` or `_` between words.",
        folder.display()
    );
    let module = name.replace('-', "_");
    let is_in = |words: &str| words.split_whitespace().any(|word| word == module);
    if is_in(KEYWORDS) || is_in(TAKEN) || module.starts_with("opwright_") {
        bail!("Rust, Python, PyTorch or opwright has a use for the name `{name}`. Choose another.");
    }
    Ok(name)
}

/// Makes the folder with all the files, or leaves nothing.
fn write(folder: &Path, mut files: impl Iterator<Item = (String, String)>) -> Result<()> {
    let failed = |error: io::Error| match error.kind() {
        ErrorKind::AlreadyExists => {
            anyhow!("{} exists already. Choose another name.", folder.display())
        }
        _ => anyhow!("{}: cannot make the crate: {error}", folder.display()),
    };
    fs::create_dir(folder).map_err(failed)?;
    let written = files.try_for_each(|(path, text)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    });
    written.inspect_err(|_| _ = fs::remove_dir_all(folder)).map_err(failed)
}
