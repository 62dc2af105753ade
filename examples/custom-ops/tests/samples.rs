//! Every entry gives the recorded answers of its `reference`.

fn main() -> std::process::ExitCode {
    let tables = [opwright::DEFAULT_TABLES, &[custom_ops::OPS]].concat();
    opwright_samples::Suite::new(custom_ops::SAMPLES, &tables).run()
}
