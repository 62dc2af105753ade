//! Says what a file is, when it is no archive.

use crate::Cause;
use crate::container::MARKER;

const HOW_TO_EXPORT: &str = "Build the model in PyTorch, and write it with \
    `torch.export.save(torch.export.export(model, example_inputs), \"model.pt2\")`.";

/// Tells from its entries' names what a zip file with no marker holds.
pub(crate) fn explain_zip(names: &[String]) -> String {
    let holds = |ending: &str| names.iter().find(|name| name.ends_with(ending));
    if holds("constants.pkl").is_some() {
        format!("it is a TorchScript file. {HOW_TO_EXPORT}")
    } else if holds("data.pkl").is_some() {
        format!("it is a state dict or another pickle from `torch.save`. {HOW_TO_EXPORT}")
    } else if holds("serialized_exported_program.json").is_some() {
        "it has an older PyTorch's layout. Export it again with PyTorch 2.9 or later.".into()
    } else if let Some(inner) = holds(".pt2") {
        format!("it is a zip file that holds `{inner}`. Unzip it, and name that file.")
    } else {
        format!("it is a zip file with no `{MARKER}` in it. {HOW_TO_EXPORT}")
    }
}

/// Tells from a file's first bytes why it did not open as a zip file.
pub(crate) fn explain_bytes(head: &[u8], error: &zip::result::ZipError) -> Cause {
    let reason = match head {
        [b'P', b'K', 3, 4, ..] => {
            return Cause::Damaged(format!("it seems to be truncated ({error})"));
        }
        [] => "it is empty.".into(),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            format!("it is a safetensors file, which holds no graph. {HOW_TO_EXPORT}")
        }
        [0x80, 2..=5, ..] => format!("it is a state dict or another pickle. {HOW_TO_EXPORT}"),
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer. Fetch the file itself with `git lfs pull`.".into()
        }
        _ => format!("it is not a zip file. {HOW_TO_EXPORT}"),
    };
    Cause::NotAnArchive(reason)
}
