//! The subcommands and their flags, which are kept for good.

use crate::folder::Folder;
use std::process::Command;

#[test]
fn the_help_is_as_in_the_snapshot() {
    let folder = Folder::new();
    let overview = folder.succeeds(&["-h"]);
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let pages = names.filter(|&name| name != "help").map(|name| folder.succeeds(&[name, "-h"]));
    insta::assert_snapshot!(pages.fold(overview.clone(), |all, page| all + "\n" + &page));
}

#[test]
fn bash_completes_a_subcommand_and_a_value() {
    let script = Folder::new().succeeds(&["completions", "bash"]);
    let completed = |words: &str| {
        let ask = r#"COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _opwright opwright "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let program = format!("{script}\nCOMP_WORDS=(opwright {words})\n{ask}");
        String::from_utf8(Command::new("bash").args(["-c", &program]).output().unwrap().stdout)
    };
    assert_eq!(completed("cov").unwrap(), "coverage\n");
    assert_eq!(completed("coverage --format ma").unwrap(), "markdown\n");
}
