fn main() -> Result<(), opwright_codegen::Error> {
    opwright_codegen::Config::new().registry("ops.yaml").compile()
}
