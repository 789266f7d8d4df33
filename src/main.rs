//! The `poolsim` command.

fn main() -> std::process::ExitCode {
    poolsim::main()
}
