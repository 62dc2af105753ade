//! `cargo ops new`: starts an entry.

use crate::project::Project;
use crate::selection::{full_name, names, short_name};
use crate::{domain, draft};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use opwright_codegen::schema::{Schema, aten};
use opwright_codegen::{Outline, OutlinedEntry, derived_forms, file, suggest};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct NewArgs {
    /// An ATen op, such as `histc`, or a schema of your own: 'mylib::swish(Tensor x) -> Tensor'
    op: String,
    /// The family to put it in, which may be a new one, as `NAME` or `DOMAIN/NAME` [default: that of the most similar entry in the op's domain]
    #[arg(long, value_name = "NAME")]
    family: Option<String>,
}

pub fn execute(project: &Project, NewArgs { op, family }: &NewArgs) -> Result<()> {
    let outline = project.outline()?;
    let schema = if op.contains('(') { stated(op)? } else { dumped(op, &outline)? };
    let name = schema.name.to_string();
    if let Some(entry) = outline.entry_of(&name) {
        bail!(
            "`{name}` has an entry already, at {}",
            project.folder().join(&entry.source).display()
        );
    }
    let neighbours = domain::neighbours(&schema, &outline.entries);
    ensure!(family.is_some() || neighbours.len() < 2, question(&name, &neighbours));
    let similar = neighbours.first().copied();
    let family =
        family.as_ref().or(similar.map(|entry| &entry.family)).or(outline.families.keys().next());
    let neighbour = similar.and_then(|entry| outline.families.get(&entry.family));
    let path = family_file(project, &outline, family.unwrap_or(&schema.name.namespace), neighbour)?;
    let lines = draft::entry(&schema);
    let line = append(&path, &lines).with_context(|| path.display().to_string())?;

    let out = &mut io::stdout();
    describe(out, &schema, &outline)?;
    writeln!(out, "\nStarted at {}:{line}:\n\n{}\n", path.display(), lines.join("\n"))?;
    if outline.is_incomplete {
        writeln!(out, "Some of the registry cannot be read, and may have this op already.")?;
    }
    if let Some(entry) = similar {
        let source = project.folder().join(&entry.source);
        writeln!(
            out,
            "The most similar entry is `{}`, at {}.",
            entry.schema.name,
            source.display()
        )?;
    }
    Ok(writeln!(
        out,
        "Replace each TODO, add samples, and run `cargo ops test {}`.",
        short_name(&name)
    )?)
}

fn question(op: &str, neighbours: &[&OutlinedEntry]) -> String {
    let choices = neighbours.iter().map(|entry| {
        let domain = domain::folder(entry).file_name().unwrap_or_default().display();
        format!("\n  --family {domain}/{}, which has `{}`", entry.family, entry.schema.name)
    });
    format!(
        "which domain is `{op}` of? Give `--family DOMAIN/NAME`, such as:{}",
        choices.format("")
    )
}

fn stated(text: &str) -> Result<Schema> {
    let schema = Schema::parse(text).with_context(|| format!("`{text}` is no schema"))?;
    ensure!(
        !matches!(&*schema.name.namespace, "" | "aten"),
        "give an ATen op by its name alone, or give the schema a namespace, as in `mylib::{}`",
        schema.name.base
    );
    Ok(schema)
}

/// The ATen op whose entry would serve `pasted`: `foo_` and `foo.out` come with `foo`.
fn dumped(pasted: &str, outline: &Outline) -> Result<Schema> {
    let name = full_name(pasted);
    ensure!(
        name.starts_with("aten::"),
        "an op from outside ATen needs its schema, as in '{name}(Tensor x) -> Tensor'"
    );
    let schemas = || aten().iter().map(|op| &op.schema);
    let named = match aten().get(&name) {
        Some(exact) => vec![&exact.schema],
        None => schemas().filter(|schema| names(&name, &schema.name.to_string())).collect(),
    };
    let Some(first) = named.first() else {
        let known = schemas().flat_map(|schema| {
            [short_name(&schema.name.to_string()).to_owned(), schema.name.base.clone()]
        });
        bail!(
            "unknown op `{name}`; {}",
            suggest(short_name(&name), known, "codegen/data/aten.tsv lists them")
        );
    };
    let open = named.iter().filter(|schema| outline.entry_of(&schema.name.to_string()).is_none());
    match open.map(|schema| origin(schema, outline)).unique_by(|schema| &schema.name).collect_vec()
        [..]
    {
        [] => Ok((*first).clone()),
        [only] => Ok(only.clone()),
        ref several => bail!("name one of these overloads:\n  {}", several.iter().join("\n  ")),
    }
}

/// The op with no entry from which `schema` derives, or else `schema` itself.
fn origin<'a>(schema: &'a Schema, outline: &Outline) -> &'a Schema {
    let is_parent = |other: &&Schema| {
        schema.name.base.contains(other.name.base.trim_matches('_'))
            && outline.entry_of(&other.name.to_string()).is_none()
            && derived_forms(other).iter().any(|form| form.name == schema.name)
    };
    let parent = aten().iter().map(|op| &op.schema).find(is_parent);
    parent.map_or(schema, |parent| origin(parent, outline))
}

/// The file of the family `given`, which may start with its domain, as in `nn/conv`. A new family
/// with no domain goes beside the file `neighbour`.
fn family_file(
    project: &Project,
    outline: &Outline,
    given: &str,
    neighbour: Option<&PathBuf>,
) -> Result<PathBuf> {
    let (domain, family) = given.split_once('/').map_or((None, given), |(a, b)| (Some(a), b));
    let is_in_domain = |path: &PathBuf| {
        domain.is_none_or(|domain| path.parent().is_some_and(|folder| folder.ends_with(domain)))
    };
    if let Some(path) = outline.families.get(family) {
        ensure!(is_in_domain(path), "the family `{family}` is {} already", path.display());
        return Ok(path.clone());
    }
    let is_name =
        !family.is_empty() && family.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    ensure!(is_name, "give a family as `NAME` or `DOMAIN/NAME`, with no extension");
    let patterns = outline.patterns.iter().filter(|pattern| pattern.matches('*').count() == 1);
    let paths = patterns.map(|pattern| project.folder().join(pattern.replace('*', family)));
    let is_apart = |path: &PathBuf| neighbour.is_none_or(|file| file.parent() != path.parent());
    let advice =
        || format!("create the family `{given}`, and list it in {}", project.root.display());
    paths.filter(is_in_domain).min_by_key(is_apart).with_context(advice)
}

/// Adds an entry to a family, with the file's own line ends and indentation. Gives its line.
fn append(path: &Path, lines: &[String]) -> Result<usize> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let text = if path.exists() { fs::read(path)? } else { Vec::new() };
    let text = String::from_utf8(text).context("it is not UTF-8; save it so")?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indent = indentation(text.trim_start_matches('\u{feff}'))?;
    let breaks = text[text.trim_end().len()..].matches('\n').count();
    let gap = if text.is_empty() { 0 } else { 2_usize.saturating_sub(breaks) };
    let entry = lines.iter().map(|line| format!("{indent}{line}{newline}")).join("");
    file::replace(path, format!("{text}{}{entry}", newline.repeat(gap)))?;
    Ok(text.matches('\n').count() + gap + 1)
}

/// The indentation of a family's entries. It fails if no entry can be appended to the file.
fn indentation(family: &str) -> Result<&str> {
    let is_marker = |line: &&str| line.starts_with("---") || line.starts_with("...");
    let is_blank = |line: &&str| matches!(line.trim_start().chars().next(), None | Some('#' | '%'));
    let mut content = family.lines().filter(|line| !is_blank(line)).skip_while(is_marker);
    let first = content.next().unwrap_or_default();
    ensure!(!first.trim_start().starts_with('['), "its list is in brackets; remove them");
    if let Some(marker) = content.find(is_marker) {
        bail!("its list of entries is ended by `{marker}`; remove that line");
    }
    Ok(&first[..first.len() - first.trim_start().len()])
}

fn describe(out: &mut impl Write, schema: &Schema, outline: &Outline) -> io::Result<()> {
    writeln!(out, "{schema}")?;
    let Some(op) = aten().get(&schema.name.to_string()) else {
        return writeln!(
            out,
            "  Unless a Python package registers it, its entry needs a `reference`."
        );
    };
    if op.composite {
        writeln!(
            out,
            "  It is composite: PyTorch expands it for a device, but an archive keeps it."
        )?;
    } else if !op.has_cpu_kernel {
        writeln!(out, "  It has no CPU kernel, so its entry needs a `reference`.")?;
    }
    let is_open = |other: &&Schema| outline.entry_of(&other.name.to_string()).is_none();
    let forms =
        derived_forms(schema).iter().filter(is_open).map(|form| form.name.clone()).collect_vec();
    if !forms.is_empty() {
        writeln!(out, "  Its entry also serves {}.", forms.iter().join(", "))?;
    }
    let overloads =
        aten().iter().map(|op| &op.schema).filter(|other| other.name.base == schema.name.base);
    for other in overloads
        .filter(is_open)
        .filter(|other| *other != schema && origin(other, outline) == *other)
    {
        writeln!(out, "  Another overload, for `also` or an entry of its own: {other}")?;
    }
    Ok(())
}
