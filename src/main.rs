fn main() -> std::process::ExitCode {
    lessor::main()
}
