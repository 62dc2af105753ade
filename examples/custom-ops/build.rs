fn main() -> Result<(), opwright_codegen::Error> {
    let config = opwright_codegen::Config::new().registry("ops.yaml");
    config.require_lowered(["mylib::feed_forward"]).compile()
}
