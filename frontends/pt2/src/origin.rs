//! Where in the user's model a node comes from, for messages.

use crate::schema::ExportedNode;

/// Such as ``resnet.py:88, module `layer1.conv` (Conv2d), node `conv2d_3` ``.
pub(crate) fn describe(node: &ExportedNode) -> String {
    let first_output = || node.outputs.first()?.name();
    let name = node.name.as_deref().or_else(first_output).unwrap_or(&node.target);
    let module = module(node).map(|(path, class)| format!("module `{path}` ({class}), "));
    let line = line(node).map(|line| line + ", ");
    format!("{}{}node `{name}`", line.unwrap_or_default(), module.unwrap_or_default())
}

/// The path and the class of the innermost module, unless that is the model itself.
pub(crate) fn module(node: &ExportedNode) -> Option<(&str, &str)> {
    // The stack is `key,path,class` for each module, joined by semicolons.
    let stack = node.metadata.nn_module_stack.as_deref()?;
    let mut fields = stack.rsplit(';').next()?.rsplitn(3, ',');
    let class = fields.next()?.rsplit('.').next()?;
    let path = fields.next().filter(|path| !path.is_empty())?;
    Some((path, class))
}

/// The last frame of the Python traceback that is not within PyTorch.
pub(crate) fn line(node: &ExportedNode) -> Option<String> {
    node.metadata.stack_trace.as_deref()?.lines().rev().find_map(|frame| {
        let (path, rest) = frame.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
        let parts: Vec<&str> = path.split(['/', '\\']).collect();
        let (file, line) = (parts.last()?, rest.split(',').next()?);
        let in_pytorch =
            parts.windows(2).any(|two| two[0].ends_with("packages") && two[1] == "torch");
        // PyTorch generates the code of a branch or a loop, under a name such as `<eval_with_key>.7`.
        (!in_pytorch && !file.starts_with("<eval_with_key>")).then(|| format!("{file}:{line}"))
    })
}
