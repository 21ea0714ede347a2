mod bench;
mod hosts;
mod machine;
mod registry;
mod signs;
mod verdicts;
