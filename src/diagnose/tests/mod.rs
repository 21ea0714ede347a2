mod bench;
mod registry;
mod verdicts;
