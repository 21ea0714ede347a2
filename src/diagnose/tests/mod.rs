mod bench;
mod hosts;
mod machine;
mod registry;
mod verdicts;
