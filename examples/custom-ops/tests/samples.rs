//! Every entry gives the recorded answers of its `reference`.

fn main() -> std::process::ExitCode {
    let [aten, vision] = opwright::TABLES;
    opwright_samples::Suite::new(custom_ops::SAMPLES, &[aten, vision, custom_ops::OPS]).run()
}
